//! The driver's pool of device memory.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use cudarc::driver::sys::{self, CUmemPool_attribute, CUmemoryPool, CUstream};
use model::backend::MemoryInfo;
use model::{Address, Result};

use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::driver::{PrimaryContext, Shared, call, get, raw};
use super::stream::DriverStream;

/// The pool keeps up to this share of the card in reserve. Mapping memory anew costs 100 times a reuse.
const RESERVE_SHARE: u64 = 16;

pub struct DriverPool {
    pub context: PrimaryContext,
    /// It is ours alone, so that other libraries keep their settings. Some virtual GPUs give none.
    pub handle: Option<Shared<CUmemoryPool>>,
    /// Without a pool, only this list tells our allocations from other libraries'.
    unpooled: Mutex<FxHashSet<Address>>,
    /// It never has work, so that what is allocated in its order is ready at once.
    pub stream: DriverStream,
    pub used: AtomicU64,
    pub released_since_wait: AtomicU64,
}

impl DriverPool {
    pub fn new(context: PrimaryContext, device: sys::CUdevice, total_memory: u64) -> Result<Self> {
        let (stream, _current) = (DriverStream::new(context)?, context.enter());
        let handle = create_pool(device, total_memory / RESERVE_SHARE).ok();
        Ok(Self {
            context,
            handle,
            unpooled: Mutex::default(),
            stream,
            used: 0.into(),
            released_since_wait: 0.into(),
        })
    }

    /// Lends memory to the work that `queue` puts on `stream`. The context must be current.
    pub fn lend(
        &self,
        stream: CUstream,
        bytes: u64,
        queue: impl FnOnce(Address) -> Result<()>,
    ) -> Result<()> {
        let address = self.allocate_on(stream, bytes)?;
        let queued = queue(address);
        // SAFETY: only the work on this stream uses the memory.
        unsafe { self.free_on(stream, address) };
        queued
    }

    pub fn allocate_on(&self, stream: CUstream, bytes: u64) -> Result<Address> {
        // SAFETY: the pool and the stream are alive.
        unsafe {
            match self.handle {
                Some(pool) => get!(cuMemAllocFromPoolAsync(bytes as usize, pool.0, stream)),
                None => get!(cuMemAlloc_v2(bytes as usize)).inspect(|&start| {
                    self.unpooled.lock().insert(start);
                }),
            }
        }
    }

    /// This fails only after a fault, which is reported elsewhere.
    ///
    /// # Safety
    /// Only work that is already on `stream` may use the memory.
    pub unsafe fn free_on(&self, stream: CUstream, address: Address) {
        // SAFETY: both calls let the stream's work finish first.
        unsafe {
            match self.handle {
                Some(_) => raw!(cuMemFreeAsync(address, stream)),
                None => {
                    self.unpooled.lock().remove(&address);
                    raw!(cuMemFree_v2(address))
                }
            }
        };
    }

    /// Whether the allocation that starts there, and is from that pool or from none, is ours.
    pub fn owns(&self, start: Address, pool: CUmemoryPool) -> bool {
        self.handle.map_or_else(|| self.unpooled.lock().contains(&start), |own| own.0 == pool)
    }

    pub fn memory_info(&self) -> Result<MemoryInfo> {
        let _current = self.context.enter();
        let mut reserved = 0u64;
        if let Some(pool) = self.handle {
            let attribute = CUmemPool_attribute::CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT;
            // SAFETY: the figure is a 64-bit integer.
            unsafe { call!(cuMemPoolGetAttribute(pool.0, attribute, (&raw mut reserved).cast())) }?;
        }
        // SAFETY: both results have somewhere to go.
        let free = unsafe { get!(cuMemGetInfo_v2(&mut 0)) }?;
        Ok(MemoryInfo { free: free as u64, spare: reserved.saturating_sub(self.used.load(Relaxed)) })
    }

    pub fn trim(&self) {
        let _current = self.context.enter();
        if let (Some(pool), Ok(())) = (self.handle, self.stream.synchronize()) {
            // SAFETY: the pool is alive, and keeps what is in use.
            unsafe { raw!(cuMemPoolTrimTo(pool.0, 0)) };
        }
    }
}

fn create_pool(device: sys::CUdevice, mut reserve: u64) -> Result<Shared<CUmemoryPool>> {
    use CUmemPool_attribute::{
        CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES,
    };
    // SAFETY: zero is the default of every property, and each attribute has the type that it is given.
    unsafe {
        let mut properties: sys::CUmemPoolProps = std::mem::zeroed();
        properties.allocType = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
        properties.location.type_ = sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
        properties.location.id = device;
        let handle = get!(cuMemPoolCreate(&properties))?;
        call!(cuMemPoolSetAttribute(handle, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, (&raw mut reserve).cast()))?;
        // An allocation would otherwise wait for a busy stream that memory has been lent to.
        let (dependencies, mut allowed) = (CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES, 0i32);
        call!(cuMemPoolSetAttribute(handle, dependencies, (&raw mut allowed).cast()))?;
        Ok(Shared(handle))
    }
}
