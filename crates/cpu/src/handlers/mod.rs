//! The functions that carry out instructions, and the choice of one for each.
//!
//! Every `unsafe fn` here that takes a machine and an op has the one contract of `Handler`.
#![allow(unsafe_op_in_unsafe_fn, reason = "a handler's whole body rests on that contract")]

#[macro_use]
pub mod macros;

mod address;
mod async_copy;
mod atomics;
mod bind;
mod collectives;
mod filtering;
mod formula;
mod integer;
mod matrix;
pub mod mbarrier;
mod printf;
pub mod rounding;
mod system;
mod tensor_core;
mod texture;
mod transfers;

pub use bind::bind_code;
pub use formula::Formula;
