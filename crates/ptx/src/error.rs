//! The error for PTX that breaks the language's rules.

use model::Error;

pub fn invalid(line: u32, problem: impl std::fmt::Display) -> Error {
    Error::cuda("CUDA_ERROR_INVALID_PTX", format!("PTX line {line}: {problem}"))
}
