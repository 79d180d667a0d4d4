//! The context's limits. The driver changes one only on an idle device.

use std::sync::atomic::Ordering::Relaxed;

use cudarc::driver::sys::CUlimit;
use model::{Error, Limit, Result};

use super::device::Gpu;
use super::driver::{call, get, raw};
use super::submission::Sender;

fn in_driver(limit: Limit) -> CUlimit {
    match limit {
        Limit::Stack => CUlimit::CU_LIMIT_STACK_SIZE,
        Limit::Heap => CUlimit::CU_LIMIT_MALLOC_HEAP_SIZE,
        Limit::Printf => CUlimit::CU_LIMIT_PRINTF_FIFO_SIZE,
    }
}

impl Gpu {
    pub fn read_limit(&self, limit: Limit) -> Result<u64> {
        let _current = self.context.enter();
        // SAFETY: this takes no handles.
        let bytes = unsafe { get!(cuCtxGetLimit(in_driver(limit))) }? as u64;
        let is_pending = limit == Limit::Printf && !self.is_printf_buffer_sized.load(Relaxed);
        Ok(if is_pending { bytes.max(limit.default_bytes()) } else { bytes })
    }

    pub fn write_limit(&'static self, limit: Limit, bytes: u64) -> Result<()> {
        let write = |sender: &mut Sender| {
            // Cached graphs were built for the old sizes.
            sender.forget_kernels(0..u64::MAX);
            // SAFETY: this takes no handles.
            unsafe { call!(cuCtxSetLimit(in_driver(limit), bytes as usize)) }?;
            self.is_printf_buffer_sized.fetch_or(limit == Limit::Printf, Relaxed);
            Ok(())
        };
        self.when_idle(|| true, write).map_err(|error: Error| {
            let cause = match limit {
                _ if !error.has_code("CUDA_ERROR_INVALID_VALUE") => "",
                Limit::Stack => ", which is more than this GPU allows",
                Limit::Heap => ": it is fixed once a kernel that calls malloc has run",
                Limit::Printf => ": it is fixed once a kernel that calls printf has run",
            };
            Error::new(error.kind().clone(), format!("cannot be set to {bytes} bytes{cause}; {error}"))
        })
    }

    /// Comes before the load of code that prints, with the context current and the device idle.
    pub fn size_printf_buffer(&self) {
        if !self.is_printf_buffer_sized.load(Relaxed)
            && let Ok(bytes) = self.read_limit(Limit::Printf)
        {
            // SAFETY: this takes no handles. The driver refuses once another library's kernel has printed.
            unsafe { raw!(cuCtxSetLimit(in_driver(Limit::Printf), bytes as usize)) };
            self.is_printf_buffer_sized.store(true, Relaxed);
        }
    }
}
