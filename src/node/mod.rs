//! The addon's exports, and the only code that names napi. Each takes its arguments in a `Frame`, decodes them
//! and calls the runtime. lib/native.d.ts has their types.

pub mod array;
pub mod communicator;
mod compile_options;
mod decode;
pub mod device;
pub mod frame;
pub mod function;
mod handles;
mod host;
pub mod instance;
pub mod interop;
pub mod job;
mod job_state;
pub mod limits;
pub mod loading;
pub mod module;
mod reference;
pub mod stream;
pub mod test_hooks;
pub mod texture;
pub mod toolchain;
pub mod transfer;
pub mod wait;
