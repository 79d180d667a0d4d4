//! Modules. All their kernels and variables are fetched as they load, since the driver would otherwise load
//! each at its first use, and wait for the device then.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_void};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use cudarc::driver::sys::{CUjit_option, CUmodule};
use model::backend::{DeviceModule, Kernel, KernelAttributes};
use model::{Address, Error, Image, Result};

use super::device::Gpu;
use super::driver::{Shared, call, get, raw};
use super::function::DriverFunction;
use super::kernels::{DriverModule, Kernels};
use super::launch::{KernelLaunch, Setup};
use super::printf;

pub struct GpuModule {
    gpu: &'static Gpu,
    kernels: Kernels,
    /// A load in the background that fails is tried again at the next launch.
    image: Option<Arc<Image>>,
}

/// It has the driver's handle of a module, which it unloads when it is dropped.
struct Unloader {
    gpu: &'static Gpu,
    handle: Shared<CUmodule>,
    /// These are the kernels' numbers, which are never used again.
    numbers: Range<u64>,
    globals_bytes: u64,
}

impl GpuModule {
    pub fn load(gpu: &'static Gpu, image: &Image) -> Result<Arc<Self>> {
        let kernels = Kernels::new(image, Some(load_module(gpu, image)?));
        Ok(Arc::new(Self { gpu, kernels, image: None }))
    }

    pub fn load_in_background(gpu: &'static Gpu, image: Image) -> Arc<Self> {
        let module = Self { gpu, kernels: Kernels::new(&image, None), image: Some(image.into()) };
        module.keep_loading();
        Arc::new(module)
    }

    #[inline]
    fn keep_loading(&self) {
        if let (None, Some(image)) = (self.kernels.loaded.get(), &self.image) {
            let (gpu, image) = (self.gpu, image.clone());
            self.kernels.loaded.start(&gpu.preparer, &gpu.activity, move || load_module(gpu, &image));
        }
    }

    /// # Safety
    /// The module, and the memory that the parameters point to, must live until the launch is done.
    #[inline(always)]
    pub unsafe fn launch(&self, index: usize, setup: Setup) -> KernelLaunch {
        self.keep_loading();
        // SAFETY: the caller's promise is passed on.
        unsafe { KernelLaunch::new(&self.kernels, index, setup) }
    }
}

impl DeviceModule for GpuModule {
    fn kernel(self: Arc<Self>, symbol: &str) -> Result<Arc<dyn Kernel>> {
        let index =
            self.kernels.names.iter().position(|names| names.1 == symbol).expect("a kernel of this image");
        if let Some(DriverModule { functions, .. }) = self.kernels.loaded.get() {
            functions[index].as_ref().map_err(Clone::clone)?;
        }
        Ok(Arc::new(GpuKernel { module: self, index }))
    }

    fn global(&self, symbol: &str) -> Result<(Address, u64)> {
        self.kernels.loaded.wait()?.globals[symbol].clone()
    }
}

/// A kernel as the runtime holds it. Its module may still be loading.
pub struct GpuKernel {
    pub module: Arc<GpuModule>,
    pub index: usize,
}

impl GpuKernel {
    fn function(&self) -> Result<&DriverFunction> {
        self.module.kernels.loaded.wait()?.functions[self.index].as_ref().map_err(Clone::clone)
    }
}

impl Kernel for GpuKernel {
    fn is_loaded(&self) -> bool {
        self.module.kernels.loaded.get().is_some()
    }

    fn attributes(&self) -> &KernelAttributes {
        static OF_A_FAILED_LOAD: LazyLock<KernelAttributes> = LazyLock::new(KernelAttributes::default);
        self.function().map_or(&OF_A_FAILED_LOAD, |function| &function.attributes)
    }

    fn best_block_size(&self, shared_bytes: u32) -> Result<u32> {
        let function = self.function()?;
        let _current = function.context.enter();
        function.allow_shared(shared_bytes)?;
        let (handle, shared, mut block) = (function.handle.0, shared_bytes as usize, 0);
        // SAFETY: the function is loaded.
        unsafe { call!(cuOccupancyMaxPotentialBlockSize(&mut 0, &mut block, handle, None, shared, 0)) }?;
        Ok(block as u32)
    }

    fn resident_blocks(&self, threads: u32, shared_bytes: u32) -> Result<u32> {
        let function = self.function()?;
        let _current = function.context.enter();
        function.allow_shared(shared_bytes)?;
        let (handle, threads, shared) = (function.handle.0, threads as i32, shared_bytes as usize);
        // SAFETY: the function is loaded.
        let blocks = unsafe { get!(cuOccupancyMaxActiveBlocksPerMultiprocessor(handle, threads, shared)) }?;
        Ok(blocks as u32)
    }
}

fn load_module(gpu: &'static Gpu, image: &Image) -> Result<DriverModule> {
    static KERNELS_LOADED: AtomicU64 = AtomicU64::new(0);
    let count = image.kernels.len() as u64;
    let first = KERNELS_LOADED.fetch_add(count, Relaxed);
    let may_print = printf::is_in(image);
    let load = |_: &mut _| {
        if may_print {
            gpu.size_printf_buffer();
            printf::prepare();
        }
        let handle = load_code(&image.code)?;
        let function = |(kernel, number): (&model::KernelInfo, u64)| {
            // SAFETY: the module is loaded.
            let function = unsafe { get!(cuModuleGetFunction(handle.0, c_string(&kernel.symbol).as_ptr())) }?;
            DriverFunction::new(gpu.context, &gpu.info, Shared(function), kernel, number, may_print)
        };
        let functions = image.kernels.iter().zip(first..).map(function).collect();
        let globals: HashMap<_, _> = image
            .globals
            .iter()
            .map(|global| (global.symbol.clone(), find_global(handle, &global.symbol)))
            .collect();
        let globals_bytes = globals.values().flatten().map(|global| global.1).sum();
        let unloader = Unloader { gpu, handle, numbers: first..first + count, globals_bytes };
        Ok(DriverModule { functions, globals, _unloader: Box::new(unloader) })
    };
    let module: DriverModule = gpu.when_idle(|| true, load)?;
    // The caller may be able to make room, so this failure is the whole module's.
    let failures = module.functions.iter().filter_map(|function| function.as_ref().err());
    let mut failures = failures.chain(module.globals.values().filter_map(|global| global.as_ref().err()));
    let failure = failures.find(|error| error.has_code("CUDA_ERROR_OUT_OF_MEMORY")).cloned();
    failure.map_or(Ok(module), Err)
}

/// The context must be current.
fn load_code(code: &[u8]) -> Result<Shared<CUmodule>> {
    // PTX must end in a zero, and ELF headers must be aligned.
    let mut aligned = vec![0u64; code.len() / 8 + 1];
    let mut log = [0u8; 4096];
    let mut options =
        [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values = [log.as_mut_ptr().cast(), log.len() as *mut c_void];
    // SAFETY: the copy fits, the code was checked to be whole, and the log has the length that is given.
    let loaded = unsafe {
        std::ptr::copy_nonoverlapping(code.as_ptr(), aligned.as_mut_ptr().cast(), code.len());
        get!(cuModuleLoadDataEx(aligned.as_ptr().cast(), 2, options.as_mut_ptr(), values.as_mut_ptr()))
    };
    let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
    loaded.map(Shared).map_err(|error| Error::new(error.kind().clone(), format!("{error}\n{log}").trim_end()))
}

fn find_global(module: Shared<CUmodule>, symbol: &str) -> Result<(Address, u64)> {
    let mut bytes = 0;
    // SAFETY: the module is loaded.
    let address = unsafe { get!(cuModuleGetGlobal_v2(&mut bytes, module.0, c_string(symbol).as_ptr())) }?;
    Ok((address, bytes as u64))
}

fn c_string(symbol: &str) -> CString {
    CString::new(symbol).unwrap_or_default()
}

impl Drop for Unloader {
    fn drop(&mut self) {
        let (handle, numbers) = (self.handle, self.numbers.clone());
        self.gpu.release_later(self.globals_bytes, move |sender| {
            sender.forget_kernels(numbers);
            // SAFETY: no work uses the module, and nothing uses the handle again.
            unsafe { raw!(cuModuleUnload(handle.get())) };
        });
    }
}
