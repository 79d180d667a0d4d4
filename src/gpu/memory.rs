//! Allocating device memory, and giving it back when it is dropped.

use std::sync::atomic::Ordering::Relaxed;

use model::backend::Memory;
use model::{Address, Result};

use super::device::Gpu;
use super::pool::DriverPool;
use super::slab;

/// The driver returns what is past the reserve only at a wait, which is worth making after this much.
const RELEASED_BETWEEN_WAITS: u64 = 64 << 20;

/// Small requests are cut from slabs.
pub fn allocate(gpu: &'static Gpu, bytes: u64) -> Result<Box<dyn Memory>> {
    if bytes > slab::LARGEST_PIECE || gpu.info.checks_accesses {
        return DeviceMemory::allocate(gpu, bytes);
    }
    gpu.slabs.allocate(bytes, |slab_bytes| DeviceMemory::allocate(gpu, slab_bytes))
}

struct DeviceMemory {
    gpu: &'static Gpu,
    address: Address,
    bytes: u64,
}

impl DeviceMemory {
    fn allocate(gpu: &'static Gpu, bytes: u64) -> Result<Box<dyn Memory>> {
        let (pool, _current) = (&gpu.pool, gpu.context.enter());
        let address = pool.allocate_on(pool.stream.handle(), bytes)?;
        pool.used.fetch_add(bytes, Relaxed);
        let memory = Box::new(Self { gpu, address, bytes });
        pool.stream.synchronize()?;
        Ok(memory)
    }
}

impl Memory for DeviceMemory {
    fn address(&self) -> Address {
        self.address
    }
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        let (pool, address) = (&self.gpu.pool, self.address);
        let DriverPool { context, handle, stream, used, released_since_wait, .. } = pool;
        used.fetch_sub(self.bytes, Relaxed);
        // SAFETY: no work uses the memory.
        let free = move || unsafe { pool.free_on(stream.handle(), address) };
        if handle.is_none() {
            // Without a pool, the driver waits for every running kernel before it frees.
            self.gpu.release_later(self.bytes, move |_| free());
            return;
        }
        let _current = context.enter();
        free();
        if released_since_wait.fetch_add(self.bytes, Relaxed) + self.bytes >= RELEASED_BETWEEN_WAITS {
            released_since_wait.store(0, Relaxed);
            let _ = stream.synchronize();
        }
    }
}
