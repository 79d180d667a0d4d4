//! Finds and opens GPUs, and gives each to the runtime as a `Backend`.

use std::ops::Range;
use std::sync::{Arc, LazyLock};
use std::thread::JoinHandle;

use model::backend::{
    Backend, Command, DeviceInfo, DeviceModule, Direction, Fft, FftPlan, Graph, Memory, MemoryInfo, Queue,
};
use model::collective::{Communicator, Membership};
use model::texture::{DeviceTexture, TextureFormat};
use model::{Address, Error, Image, Limit, Result};

use super::capture::capture;
use super::device::Gpu;
use super::driver::{call, get};
use super::fill::Fills;
use super::host_memory::HostMemory;
use super::module::GpuModule;
use super::queue::GpuQueue;
use super::staging::Staging;
use super::texture::{GpuTexture, SpareTextures};
use super::{driver, exit, fft, info, memory, nccl, staging};

const OLDEST_DRIVER: u32 = 12000;

/// How many GPUs there are. Fails with `CUDA_ERROR_NO_DEVICE` where there is no GPU, no driver or one that is
/// too old, and with another code where the driver is broken.
pub fn count() -> Result<usize> {
    let none = |reason: String| Err(Error::cuda("CUDA_ERROR_NO_DEVICE", reason));
    if driver::library().is_none() {
        return none(format!("no NVIDIA driver is installed ({} was not found)", driver::LIBRARY_NAME));
    }
    if let Some(version @ ..OLDEST_DRIVER) = info::driver_version() {
        let (major, minor) = (version / 1000, version % 1000 / 10);
        return none(format!(
            "the NVIDIA driver serves only CUDA {major}.{minor} (update it to 525 or later)"
        ));
    }
    // SAFETY: these take no handles.
    match unsafe { call!(cuInit(0)).and_then(|()| get!(cuDeviceGetCount())) } {
        Ok(count @ 1..) => Ok(count as usize),
        Err(error) if !error.has_code("CUDA_ERROR_NO_DEVICE") => {
            Err(error.during("the NVIDIA driver failed"))
        }
        _ => none("the NVIDIA driver reports no device".into()),
    }
}

/// The first call starts the driver on a thread, which takes tens of milliseconds or more. A failure is left for
/// `count` to report.
pub fn is_starting() -> bool {
    static START: LazyLock<Option<JoinHandle<()>>> = LazyLock::new(|| {
        driver::library()?;
        let start = || {
            let _running = exit::hold_off();
            drop(count());
        };
        std::thread::Builder::new().name("cuda-start".into()).spawn(start).ok()
    });
    START.as_ref().is_some_and(|thread| !thread.is_finished())
}

/// Describes a GPU without making a context on it, which would take time and memory.
pub fn describe(index: usize) -> Result<DeviceInfo> {
    // SAFETY: the driver checks the index.
    info::query(unsafe { get!(cuDeviceGet(index as i32)) }?)
}

pub fn open(index: usize) -> Result<Arc<dyn Backend>> {
    // SAFETY: the driver checks the index.
    let device = unsafe { get!(cuDeviceGet(index as i32)) }?;
    let gpu = Gpu::open(index as i32, device)?;
    let backend: &'static GpuBackend = Box::leak(Box::new(GpuBackend {
        gpu,
        staging: Staging::default(),
        fills: Fills::new(gpu),
        spare_textures: SpareTextures::default(),
    }));
    Ok(Arc::new(backend))
}

/// A GPU, with the state that is built from its memory and modules.
struct GpuBackend {
    gpu: &'static Gpu,
    staging: Staging,
    fills: Fills,
    spare_textures: SpareTextures,
}

impl Backend for &'static GpuBackend {
    fn info(&self) -> &DeviceInfo {
        &self.gpu.info
    }

    fn memory_info(&self) -> Result<MemoryInfo> {
        let MemoryInfo { free, spare } = self.gpu.pool.memory_info()?;
        Ok(MemoryInfo { free, spare: spare + self.gpu.slabs.spare_bytes() + self.spare_textures.bytes() })
    }

    fn allocate(&self, bytes: u64) -> Result<Box<dyn Memory>> {
        memory::allocate(self.gpu, bytes)
    }

    fn allocate_host(&self, bytes: usize) -> Result<(Box<dyn Memory>, *mut u8)> {
        let memory = HostMemory::allocate(self.gpu, bytes)?;
        let host = memory.host();
        Ok((Box::new(memory), host))
    }

    unsafe fn pin(&self, host: *mut u8, bytes: usize) -> Result<Box<dyn Memory>> {
        // SAFETY: the caller keeps the range valid.
        Ok(Box::new(unsafe { HostMemory::register(self.gpu, host, bytes) }?))
    }

    fn trim(&self) {
        self.spare_textures.clear();
        self.gpu.releases.finish();
        self.gpu.pool.trim();
    }

    unsafe fn upload(&self, to: Address, from: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for the range.
        unsafe { self.staging.upload(self.gpu, to, from) }
    }

    unsafe fn download(&self, from: Address, to: &mut [u8]) -> Result<()> {
        // SAFETY: the caller vouches for the range.
        unsafe { self.staging.download(self.gpu, from, to) }
    }

    fn copy_on_host(&self, to: &mut [u8], from: &[u8], direction: Direction) {
        staging::copy_on_host(to, from, direction);
    }

    fn create_texture(&self, format: &TextureFormat) -> Result<Arc<dyn DeviceTexture>> {
        Ok(Arc::new(GpuTexture::new(self.gpu, &self.spare_textures, format)?))
    }

    fn limit(&self, limit: Limit) -> Result<u64> {
        self.gpu.read_limit(limit)
    }

    fn set_limit(&self, limit: Limit, bytes: u64) -> Result<()> {
        self.gpu.write_limit(limit, bytes)
    }

    fn create_queue(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(GpuQueue::new(self.gpu, &self.fills)))
    }

    fn load(&self, image: &Image) -> Result<Arc<dyn DeviceModule>> {
        Ok(GpuModule::load(self.gpu, image)?)
    }

    fn load_in_background(&self, image: Image) -> Result<Arc<dyn DeviceModule>> {
        Ok(GpuModule::load_in_background(self.gpu, image))
    }

    fn build_graph(&self, commands: &[Command]) -> Result<Arc<dyn Graph>> {
        Ok(Arc::new(capture(self.gpu, &self.fills, commands)?))
    }

    fn plan_fft(&self, transform: &Fft) -> Result<Arc<dyn FftPlan>> {
        fft::plan(self.gpu, transform)
    }

    fn foreign_allocation(&self, address: Address) -> Result<Range<Address>> {
        self.gpu.foreign_allocation(address)
    }

    fn join(&self, membership: Membership) -> Result<Arc<dyn Communicator>> {
        nccl::join(self.gpu, membership)
    }
}
