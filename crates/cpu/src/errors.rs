//! The errors that several parts of the CPU device make.

use model::{Error, Result};
use std::panic::{AssertUnwindSafe, catch_unwind};

pub fn cannot_start_thread(cause: impl std::fmt::Display) -> Error {
    Error::cuda("CUDA_ERROR_OPERATING_SYSTEM", format!("the CPU device cannot start a thread: {cause}"))
}

/// Turns a panic into a fault, so that the thread lives on and nobody waits for it for ever.
pub fn without_panic(work: impl FnOnce() -> Result<()>) -> Result<()> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let cause = text.or(panic.downcast_ref().copied()).unwrap_or("a panic");
        Err(Error::cuda("CUDA_ERROR_UNKNOWN", format!("a bug in the CPU device: {cause}")))
    })
}

pub fn unsupported(message: impl Into<String>) -> Error {
    Error::cuda("UNSUPPORTED_PTX", message)
}
