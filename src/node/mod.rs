//! The addon's exports, and the only code that names napi. Each takes its arguments in a `Frame`.

pub mod array;
pub mod call;
pub mod device;
pub mod fft;
pub mod frame;
pub mod function;
mod host;
pub mod module;
pub mod stream;
pub mod toolchain;
