//! Turns a kernel, and the functions that it may call, into `Code`.
//!
//! `dispatch` hands each PTX instruction to the file of its family. The steps there take the modifiers that they
//! understand and emit `Instruction`s. An instruction with a modifier that no step has taken is refused.

mod async_copy;
mod bindings;
mod bits;
mod compare;
mod control;
mod convert;
mod decoder;
mod dispatch;
mod float;
mod integer;
mod kernel;
mod linker;
mod matrix;
mod memory;
mod narrow;
mod operands;
mod precision;
mod scopes;
mod special;
mod sync;
mod texture;
mod types;
mod words;

pub use kernel::kernel;
