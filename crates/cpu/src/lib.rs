//! A device that executes PTX on the host, and checks every access.
//!
//! `decode` turns a kernel's syntax tree into the data of `instruction`, `passes` improves that, `handlers`
//! gives each instruction the function that carries it out, and `exec` runs those a warp at a time.

#[macro_use]
mod handlers;

mod check;
mod code;
mod commands;
mod decode;
mod engine;
mod errors;
mod event;
mod exec;
mod fft;
mod fragment;
mod heap;
mod info;
mod instruction;
mod limits;
mod malloc;
mod module;
mod origins;
mod passes;
mod program;
mod queue;
mod slot;
mod texture;
mod texture_table;
mod windows;
mod written;

use std::sync::Arc;

use self::commands::CpuGraph;
use self::engine::Engine;
use self::errors::cannot_start_thread;
use self::heap::{Heap, Role};
use model::backend::{
    Backend, Command, DeviceInfo, DeviceModule, Fft, FftPlan, Graph, Memory, MemoryInfo, Queue,
};
use model::texture::{DeviceTexture, TextureFormat};
use model::{Address, Image, Limit, Result};

struct Cpu {
    info: DeviceInfo,
    engine: Arc<Engine>,
}

pub fn open() -> Result<Arc<dyn Backend>> {
    let info = info::describe();
    let helpers = (info.multiprocessors > 1).then(|| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(info.multiprocessors as usize - 1)
            .thread_name(|_| "cuda-cpu-blocks".into())
            .build()
    });
    let helpers = helpers.transpose().map_err(cannot_start_thread)?;
    let engine = Arc::new(Engine { heap: Heap::new(info.total_memory), state: Arc::default(), helpers });
    Ok(Arc::new(Cpu { info, engine }))
}

impl Backend for Cpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn memory_info(&self) -> Result<MemoryInfo> {
        Ok(MemoryInfo { free: self.engine.heap.free_bytes(), spare: 0 })
    }

    fn allocate(&self, bytes: u64) -> Result<Box<dyn Memory>> {
        Ok(Box::new(self.engine.heap.allocate(bytes, Role::Array)?))
    }

    fn allocate_host(&self, bytes: usize) -> Result<(Box<dyn Memory>, *mut u8)> {
        let lease = self.engine.heap.allocate(bytes as u64, Role::Host)?;
        let host = lease.allocation.host();
        Ok((Box::new(lease), host))
    }

    unsafe fn pin(&self, host: *mut u8, bytes: usize) -> Result<Box<dyn Memory>> {
        // SAFETY: the caller keeps the range valid until the result is dropped.
        Ok(Box::new(unsafe { self.engine.heap.pin(host, bytes as u64) }?))
    }

    unsafe fn upload(&self, to: Address, from: &[u8]) -> Result<()> {
        let to = self.engine.heap.span_to_overwrite(to, from.len() as u64)?;
        // SAFETY: the span is checked and alive, and the caller keeps queued work off it.
        unsafe { std::ptr::copy(from.as_ptr(), to.host, from.len()) };
        Ok(())
    }

    unsafe fn download(&self, from: Address, to: &mut [u8]) -> Result<()> {
        let from = self.engine.heap.span(from, to.len() as u64)?;
        // SAFETY: the span is checked and alive, and the caller keeps queued writes off it.
        unsafe { std::ptr::copy(from.host, to.as_mut_ptr(), to.len()) };
        Ok(())
    }

    fn create_texture(&self, format: &TextureFormat) -> Result<Arc<dyn DeviceTexture>> {
        Ok(Arc::new(texture::CpuTexture::new(&self.engine, format)?))
    }

    fn limit(&self, limit: Limit) -> Result<u64> {
        Ok(self.engine.state.limits.get(limit))
    }

    fn set_limit(&self, limit: Limit, bytes: u64) -> Result<()> {
        self.engine.state.limits.set(limit, bytes);
        Ok(())
    }

    fn create_queue(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(queue::CpuQueue::new(self.engine.clone())))
    }

    fn load(&self, image: &Image) -> Result<Arc<dyn DeviceModule>> {
        Ok(Arc::new(program::CpuProgram::load(&self.engine.heap, image)?))
    }

    fn build_graph(&self, commands: &[Command]) -> Result<Arc<dyn Graph>> {
        Ok(Arc::new(CpuGraph(commands.iter().map(Command::to_owned).collect())))
    }

    fn plan_fft(&self, transform: &Fft) -> Result<Arc<dyn FftPlan>> {
        Ok(fft::plan(&self.engine.heap, transform))
    }
}
