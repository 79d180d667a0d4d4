use std::sync::Arc;

use super::driver::Context;
use super::queue::Stream;
use crate::backend::{Fft, FftPlan};
use crate::model::{Address, Error, Result};

pub fn plan(_context: Context, _transform: &Fft) -> Result<Arc<dyn FftPlan>> {
    Err(Error::cuda("CUDA_ERROR_NOT_SUPPORTED", "this build has no FFT"))
}

/// # Safety
/// As `Queue::submit`.
pub unsafe fn run(
    _plan: &dyn FftPlan,
    _stream: &Stream,
    _input: Address,
    _output: Address,
    _workspace: Address,
) -> Result<()> {
    Err(Error::cuda("CUDA_ERROR_NOT_SUPPORTED", "this build has no FFT"))
}
