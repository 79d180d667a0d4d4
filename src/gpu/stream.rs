//! The driver's streams, and asking whether work has ended.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

use cudarc::driver::sys::{CUstream, CUstream_flags};
use model::{Address, Error, Result};

use super::driver::{NOT_READY, PrimaryContext, Shared, call, check, get, raw};
use super::printf;

/// A failure of queued work. The driver never recovers from one.
pub static FAULT: OnceLock<Error> = OnceLock::new();

/// The driver promises to write what kernels printed, and failed assertions, only in a call that waits.
pub fn has_ended(query: u32, wait: impl FnOnce() -> u32) -> bool {
    if query == NOT_READY {
        return false;
    }
    if query != 0 || printf::is_used() {
        wait();
        printf::flush();
    }
    if let Err(fault) = check(query, "queued work") {
        FAULT.get_or_init(|| fault.into_fatal());
    }
    true
}

/// Work on a stream that is being captured does not run, so it sets nothing up for later work.
///
/// # Safety
/// The stream must be alive.
pub unsafe fn is_captured(stream: CUstream) -> bool {
    let mut status = 0u32;
    // SAFETY: the caller vouches for the stream, and the status is an enum of 32 bits whose 0 means no capture.
    unsafe { raw!(cuStreamIsCapturing(stream, (&raw mut status).cast())) };
    status != 0
}

/// It is independent of the legacy default stream, which other libraries in the process may use.
pub struct DriverStream {
    pub context: PrimaryContext,
    handle: Shared<CUstream>,
    pub is_lent: AtomicBool,
}

impl DriverStream {
    pub fn new(context: PrimaryContext) -> Result<Self> {
        let _current = context.enter();
        // SAFETY: the context is current.
        let handle = unsafe { get!(cuStreamCreate(CUstream_flags::CU_STREAM_NON_BLOCKING as u32)) }?;
        Ok(Self { context, handle: Shared(handle), is_lent: false.into() })
    }

    #[inline]
    pub fn handle(&self) -> CUstream {
        self.handle.0
    }

    pub fn synchronize(&self) -> Result<()> {
        let _current = self.context.enter();
        // SAFETY: the stream is alive.
        unsafe { call!(cuStreamSynchronize(self.handle())) }
    }

    pub fn is_idle(&self) -> bool {
        let _current = self.context.enter();
        // SAFETY: the stream is alive.
        unsafe { has_ended(raw!(cuStreamQuery(self.handle())), || raw!(cuStreamSynchronize(self.handle()))) }
    }

    /// # Safety
    /// Both ranges must stay valid until the copy is done, and the context must be current.
    pub unsafe fn copy(&self, to: Address, from: Address, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for the ranges.
        unsafe { call!(cuMemcpyAsync(to, from, bytes, self.handle())) }
    }
}

impl Drop for DriverStream {
    fn drop(&mut self) {
        let _current = self.context.enter();
        // SAFETY: nothing uses the handle again. The driver lets queued work finish.
        unsafe { raw!(cuStreamDestroy_v2(self.handle())) };
    }
}
