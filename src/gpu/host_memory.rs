//! Page-locked host memory.

use std::sync::Arc;

use cudarc::driver::sys;
use model::backend::{Event, Memory};
use model::{Address, Result};

use super::device::Gpu;
use super::driver::{Shared, call, get, raw};

pub const HUGE_PAGE: usize = 2 << 20;

/// New memory has no pages yet, and taking them 4 KiB at a time is several times slower.
pub fn ask_for_huge_pages(memory: *mut u8, bytes: usize) {
    let skipped = memory.align_offset(HUGE_PAGE).min(bytes);
    let whole_pages = (bytes - skipped) / HUGE_PAGE * HUGE_PAGE;
    if whole_pages > 0 {
        #[cfg(target_os = "linux")]
        // SAFETY: the advice changes no contents, and the kernel checks the range.
        unsafe {
            libc::madvise(memory.wrapping_add(skipped).cast(), whole_pages, libc::MADV_HUGEPAGE)
        };
    }
}

pub struct HostMemory {
    gpu: &'static Gpu,
    host: Shared<*mut u8>,
    address: Address,
    bytes: usize,
    /// It is taken when the memory is given back.
    origin: Option<Origin>,
}

enum Origin {
    Allocated,
    Registered,
}

impl HostMemory {
    pub fn allocate(gpu: &'static Gpu, bytes: usize) -> Result<Self> {
        let _current = gpu.context.enter();
        // SAFETY: the driver allocates.
        let host = unsafe { get!(cuMemHostAlloc(bytes, sys::CU_MEMHOSTALLOC_DEVICEMAP)) }?;
        Self::mapped(gpu, host.cast(), bytes, Origin::Allocated)
    }

    /// # Safety
    /// The range must stay valid until the result has been released.
    pub unsafe fn register(gpu: &'static Gpu, host: *mut u8, bytes: usize) -> Result<Self> {
        ask_for_huge_pages(host, bytes);
        let _current = gpu.context.enter();
        // SAFETY: the caller keeps the range valid.
        let register =
            || unsafe { call!(cuMemHostRegister_v2(host.cast(), bytes, sys::CU_MEMHOSTREGISTER_DEVICEMAP)) };
        match register() {
            // A worker that ended on a busy device had these addresses, and they have yet to be unpinned.
            Err(error) if error.has_code("CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED") => {
                gpu.releases.finish();
                register()
            }
            outcome => outcome,
        }?;
        Self::mapped(gpu, host, bytes, Origin::Registered)
    }

    fn mapped(gpu: &'static Gpu, host: *mut u8, bytes: usize, origin: Origin) -> Result<Self> {
        let mut memory = Self { gpu, host: Shared(host), address: 0, bytes, origin: Some(origin) };
        // SAFETY: the memory was just page-locked.
        memory.address = unsafe { get!(cuMemHostGetDevicePointer_v2(host.cast(), 0)) }?;
        Ok(memory)
    }

    pub fn host(&self) -> *mut u8 {
        self.host.0
    }

    fn give_back(&mut self) -> Option<Arc<dyn Event>> {
        let (origin, host) = (self.origin.take()?, self.host);
        Some(self.gpu.release_later(self.bytes as u64, move |_| {
            // SAFETY: no work uses the memory, and it is released the way it was made.
            unsafe {
                match origin {
                    Origin::Allocated => raw!(cuMemFreeHost(host.get().cast())),
                    Origin::Registered => raw!(cuMemHostUnregister(host.get().cast())),
                }
            };
        }))
    }
}

impl Memory for HostMemory {
    fn address(&self) -> Address {
        self.address
    }

    fn release(mut self: Box<Self>) -> Option<Arc<dyn Event>> {
        self.give_back()
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        self.give_back();
    }
}
