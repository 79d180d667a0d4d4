//! Fourier transforms on the host.

use std::sync::Arc;

use super::heap::Heap;
use crate::backend::{Fft, FftPlan};
use crate::model::{Address, Error, Result};

pub fn plan(_transform: &Fft) -> Result<Arc<dyn FftPlan>> {
    Err(Error::cuda("CUDA_ERROR_NOT_SUPPORTED", "the CPU device has no Fourier transform"))
}

pub fn run(_heap: &Heap, _plan: &dyn FftPlan, _input: Address, _output: Address) -> Result<()> {
    Err(Error::cuda("CUDA_ERROR_NOT_SUPPORTED", "the CPU device has no Fourier transform"))
}
