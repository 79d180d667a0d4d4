//! Turns a kernel, and the functions that it may call, into `Code`.
//!
//! Each family of PTX instructions has a file, to which `dispatch` hands them. Its steps take the modifiers that they understand and emit
//! `Instruction`s. An instruction with a modifier that no step has taken is refused.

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
