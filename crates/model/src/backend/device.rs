//! The trait that a backend implements, with the memory and the modules that it gives out.

use std::ops::Range;
use std::sync::Arc;

use super::command::{Command, Graph, Kernel};
use super::info::DeviceInfo;
use super::library::{Fft, FftPlan};
use super::queue::{Event, Queue};
use crate::collective::{Communicator, Membership};
use crate::texture::{DeviceTexture, TextureFormat};
use crate::{Address, Image, Limit, Result};

/// One device, shared by all threads of the process.
pub trait Backend: Send + Sync {
    fn info(&self) -> &DeviceInfo;

    fn memory_info(&self) -> Result<MemoryInfo>;

    /// At least one byte, aligned to 256 and usable on any queue at once. Never waits for queued work.
    /// Fails with `CUDA_ERROR_OUT_OF_MEMORY`.
    fn allocate(&self, bytes: u64) -> Result<Box<dyn Memory>>;

    /// Host memory that queued commands can use too, with its host address.
    fn allocate_host(&self, bytes: usize) -> Result<(Box<dyn Memory>, *mut u8)>;

    /// Lets queued commands use the caller's host memory.
    ///
    /// # Safety
    /// The range must stay valid until the result is dropped.
    unsafe fn pin(&self, host: *mut u8, bytes: usize) -> Result<Box<dyn Memory>>;

    /// Returns `MemoryInfo::spare` to the system, and finishes releasing what has been dropped.
    fn trim(&self) {}

    /// Copies outside all queues, and returns when the bytes have arrived.
    ///
    /// # Safety
    /// The range must lie in live memory that no queued work uses.
    unsafe fn upload(&self, to: Address, from: &[u8]) -> Result<()>;

    /// # Safety
    /// The range must lie in live memory that no queued work writes.
    unsafe fn download(&self, from: Address, to: &mut [u8]) -> Result<()>;

    /// Copies to or from the memory of `allocate_host`, on several threads where that helps.
    fn copy_on_host(&self, to: &mut [u8], from: &[u8], _direction: Direction) {
        to.copy_from_slice(from);
    }

    /// Its texels are undefined until they are copied in. Fails with `CUDA_ERROR_OUT_OF_MEMORY`.
    fn create_texture(&self, format: &TextureFormat) -> Result<Arc<dyn DeviceTexture>>;

    /// Gives the limit in bytes.
    fn limit(&self, limit: Limit) -> Result<u64>;

    /// May wait for all running work.
    fn set_limit(&self, limit: Limit, bytes: u64) -> Result<()>;

    /// Queues run side by side: a kernel that spins in one does not stop another.
    fn create_queue(&self) -> Result<Box<dyn Queue>>;

    /// May wait for all running work.
    fn load(&self, image: &Image) -> Result<Arc<dyn DeviceModule>>;

    /// Returns at once. Launches of the module's kernels wait in their queues, and fail there if it does.
    fn load_in_background(&self, image: Image) -> Result<Arc<dyn DeviceModule>> {
        self.load(&image)
    }

    /// Prepares the commands to run in order, any number of times.
    fn build_graph(&self, commands: &[Command]) -> Result<Arc<dyn Graph>>;

    /// The plan may still be in the making. Commands that use it then wait in their queues.
    fn plan_fft(&self, transform: &Fft) -> Result<Arc<dyn FftPlan>>;

    /// The allocation of another library's that holds the address. Only a GPU is asked.
    fn foreign_allocation(&self, _address: Address) -> Result<Range<Address>> {
        unimplemented!("only a GPU has other libraries")
    }

    /// Blocks until all ranks have joined. Only a GPU is asked.
    fn join(&self, _membership: Membership) -> Result<Arc<dyn Communicator>> {
        unimplemented!("only a GPU has communicators")
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    ToDevice,
    ToHost,
}

pub struct MemoryInfo {
    pub free: u64,
    /// Released by the runtime, but kept by the backend for the next allocation.
    pub spare: u64,
}

/// Released on drop, which the runtime does only when no queued work uses it.
pub trait Memory: Send {
    fn address(&self) -> Address;

    /// Drops it. Where that goes on in the background, the event tells when it is over.
    fn release(self: Box<Self>) -> Option<Arc<dyn Event>> {
        None
    }
}

/// A loaded module, with its own copy of its globals.
pub trait DeviceModule: Send + Sync {
    /// The kernel keeps its module loaded.
    fn kernel(self: Arc<Self>, symbol: &str) -> Result<Arc<dyn Kernel>>;

    /// The address and size of a `__device__` or `__constant__` variable, good for copies and kernels.
    fn global(&self, symbol: &str) -> Result<(Address, u64)>;
}
