//! Kernels, and giving a launch of one to the driver.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, LazyLock};

use cudarc::driver::sys::CUfunction_attribute::*;
use cudarc::driver::sys::{
    CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT, CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT, CU_LAUNCH_PARAM_END_AS_INT,
    CUDA_KERNEL_NODE_PARAMS, CUfunction, CUlaunchAttribute, CUlaunchAttributeID, CUlaunchConfig,
};
use model::backend::{Kernel, KernelAttributes, Launch};
use model::{Dim3, Error, KernelInfo, Result};
use smallvec::SmallVec;

use super::driver::{Shared, call, get, raw};
use super::module::GpuModule;
use super::stream::DriverStream;
use super::{Gpu, own};

/// A kernel as the runtime holds it. Its module may still be loading.
pub struct GpuKernel {
    pub module: Arc<GpuModule>,
    pub index: usize,
}

impl GpuKernel {
    fn function(&self) -> Result<&DriverFunction> {
        self.module.loaded.wait()?.functions[self.index].as_ref().map_err(Clone::clone)
    }
}

impl Kernel for GpuKernel {
    fn is_loaded(&self) -> bool {
        self.module.loaded.get().is_some()
    }

    fn attributes(&self) -> &KernelAttributes {
        static OF_A_FAILED_LOAD: LazyLock<KernelAttributes> = LazyLock::new(KernelAttributes::default);
        self.function().map_or(&OF_A_FAILED_LOAD, |function| &function.attributes)
    }

    fn best_block_size(&self, shared_bytes: u32) -> Result<u32> {
        let function = self.function()?;
        let _current = function.gpu.context.enter();
        function.allow_shared(shared_bytes)?;
        let (handle, shared, mut block) = (function.handle.0, shared_bytes as usize, 0);
        // SAFETY: the function is loaded.
        unsafe { call!(cuOccupancyMaxPotentialBlockSize(&mut 0, &mut block, handle, None, shared, 0)) }?;
        Ok(block as u32)
    }

    fn resident_blocks(&self, threads: u32, shared_bytes: u32) -> Result<u32> {
        let function = self.function()?;
        let _current = function.gpu.context.enter();
        function.allow_shared(shared_bytes)?;
        let (handle, threads, shared) = (function.handle.0, threads as i32, shared_bytes as usize);
        // SAFETY: the function is loaded.
        let blocks = unsafe { get!(cuOccupancyMaxActiveBlocksPerMultiprocessor(handle, threads, shared)) }?;
        Ok(blocks as u32)
    }
}

/// A kernel that has loaded.
pub struct DriverFunction {
    gpu: &'static Gpu,
    handle: Shared<CUfunction>,
    number: u64,
    offsets: Vec<usize>,
    /// Whether the packed parameters can go to the driver as they are.
    takes_buffer: bool,
    attributes: KernelAttributes,
    allowed_shared_bytes: AtomicU32,
    /// The driver sets up stacks and the `printf` buffer at the first launch, and may wait for the device.
    needs_setting_up: AtomicBool,
}

impl DriverFunction {
    /// The context must be current.
    pub fn new(
        gpu: &'static Gpu,
        handle: Shared<CUfunction>,
        kernel: &KernelInfo,
        number: u64,
        may_print: bool,
    ) -> Result<Self> {
        // SAFETY: the function is loaded.
        let attribute = |name| unsafe { get!(cuFuncGetAttribute(name, handle.0)) }.map(|value| value as u32);
        let attributes = KernelAttributes {
            max_threads_per_block: attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            shared_size_bytes: attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?,
            const_size_bytes: attribute(CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES)?,
            local_size_bytes: attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?,
            num_regs: attribute(CU_FUNC_ATTRIBUTE_NUM_REGS)?,
        };
        if gpu.info.compute_capability.0 >= 9 {
            // Clusters of more than 8 blocks must be asked for. If that fails, so does a launch of one.
            // SAFETY: the function is loaded.
            unsafe {
                raw!(cuFuncSetAttribute(handle.0, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1))
            };
        }
        Ok(Self {
            gpu,
            handle,
            number,
            offsets: kernel.params.iter().map(|param| param.offset).collect(),
            takes_buffer: check_layout(handle.0, kernel)? && !kernel.params.is_empty(),
            allowed_shared_bytes: attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)?.into(),
            needs_setting_up: (may_print || attributes.local_size_bytes > 0).into(),
            attributes,
        })
    }

    /// Dynamic shared memory past 48 KiB must be asked for. Asking for all that there is leaves two threads
    /// nothing to disagree about.
    #[inline]
    fn allow_shared(&self, bytes: u32) -> Result<()> {
        if bytes > self.allowed_shared_bytes.load(Ordering::Acquire) {
            let most = self.gpu.info.max_shared_per_block.saturating_sub(self.attributes.shared_size_bytes);
            let attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function is loaded.
            unsafe { call!(cuFuncSetAttribute(self.handle.0, attribute, most as i32)) }?;
            self.allowed_shared_bytes.store(most, Ordering::Release);
        }
        Ok(())
    }

    fn pointers_into(&self, params: &[u8]) -> SmallVec<[*mut c_void; 32]> {
        self.offsets.iter().map(|&offset| params[offset..].as_ptr() as *mut c_void).collect()
    }
}

/// The driver reads each argument at its own idea of the size, so the two must agree. Returns whether the
/// offsets are known to agree too. A driver before 12.4 cannot say.
fn check_layout(function: CUfunction, kernel: &KernelInfo) -> Result<bool> {
    let mut offsets_agree = true;
    for (index, param) in kernel.params.iter().enumerate() {
        let (mut offset, mut size) = (0, 0);
        // SAFETY: the function is loaded.
        match unsafe { call!(cuFuncGetParamInfo(function, index, &mut offset, &mut size)) } {
            Err(error) if error.has_code("CUDA_ERROR_NOT_SUPPORTED") => return Ok(false),
            Err(error) if error.is_fatal() => return Err(error),
            Ok(()) if size == param.size => offsets_agree &= offset == param.offset,
            _ => {
                let (symbol, said) = (&kernel.symbol, param.size);
                let message =
                    format!("parameter {index} of {symbol} has {size} bytes, but its signature says {said}");
                return Err(Error::cuda("CUDA_ERROR_INVALID_IMAGE", message));
            }
        }
    }
    Ok(offsets_agree)
}

/// All of a launch but its kernel.
#[derive(Clone, PartialEq)]
pub struct Setup {
    pub grid: Dim3,
    pub block: Dim3,
    pub shared_bytes: u32,
    pub cooperative: bool,
    /// Bytes hold any cluster, and keep a launch small.
    pub cluster: Option<[u8; 3]>,
    pub params: SmallVec<[u8; 64]>,
}

impl Setup {
    /// Whether `cuLaunchKernel` and a graph's node can say all of it.
    #[inline(always)]
    fn is_plain(&self) -> bool {
        !self.cooperative && self.cluster.is_none()
    }
}

pub struct KernelLaunch {
    /// It is not counted, since two threads would fight over the count at each launch.
    module: Shared<*mut GpuModule>,
    index: u32,
    pub setup: Setup,
}

impl KernelLaunch {
    /// # Safety
    /// The module, and the memory that the parameters point to, must live until the launch is done.
    #[inline(always)]
    pub unsafe fn new(module: &Arc<GpuModule>, index: usize, setup: Setup) -> Self {
        module.keep_loading();
        Self { module: Shared(Arc::as_ptr(module).cast_mut()), index: index as u32, setup }
    }

    /// # Safety
    /// As `new`.
    #[inline(always)]
    pub unsafe fn of(launch: &Launch) -> Self {
        let &Launch { grid, block, shared_bytes, cooperative, .. } = launch;
        let GpuKernel { module, index } = own(&**launch.kernel);
        let cluster = launch.cluster.map(|cluster| cluster.map(|blocks| blocks as u8));
        let setup = Setup {
            grid,
            block,
            shared_bytes,
            cooperative,
            cluster,
            params: SmallVec::from_slice(&launch.params),
        };
        // SAFETY: the caller's promise is passed on.
        unsafe { Self::new(module, *index, setup) }
    }

    #[inline(always)]
    fn module(&self) -> &GpuModule {
        // SAFETY: the maker keeps the module until the launch is done, and only an unsent launch looks at it.
        unsafe { &*self.module.0 }
    }

    #[inline(always)]
    fn function(&self) -> Result<&DriverFunction> {
        self.module().loaded.outcome()?.functions[self.index as usize].as_ref().map_err(Clone::clone)
    }

    pub fn kernel_name(&self) -> &str {
        self.module().kernel_name(self.index as usize)
    }

    #[inline]
    pub fn is_ready(&self) -> bool {
        self.module().loaded.is_settled()
    }

    /// The function, if a launch of it is known not to block.
    #[inline(always)]
    fn routine_function(&self) -> Option<&DriverFunction> {
        let function = self.module().loaded.get()?.functions[self.index as usize].as_ref().ok()?;
        (!function.needs_setting_up.load(Ordering::Relaxed)).then_some(function)
    }

    #[inline]
    pub fn may_block(&self) -> bool {
        self.routine_function().is_none()
    }

    /// The kernel's number, if this launch can be a node of a graph.
    pub fn number_in_a_graph(&self) -> Option<u64> {
        self.routine_function().filter(|_| self.setup.is_plain()).map(|function| function.number)
    }

    /// The context must be current.
    pub fn as_node<T>(&self, with: impl FnOnce(&CUDA_KERNEL_NODE_PARAMS) -> Result<T>) -> Result<T> {
        let (function, Setup { grid, block, shared_bytes, params, .. }) = (self.function()?, &self.setup);
        function.allow_shared(*shared_bytes)?;
        let mut pointers = function.pointers_into(params);
        with(&CUDA_KERNEL_NODE_PARAMS {
            func: function.handle.0,
            gridDimX: grid[0],
            gridDimY: grid[1],
            gridDimZ: grid[2],
            blockDimX: block[0],
            blockDimY: block[1],
            blockDimZ: block[2],
            sharedMemBytes: *shared_bytes,
            kernelParams: pointers.as_mut_ptr(),
            extra: null_mut(),
            kern: null_mut(),
            ctx: null_mut(),
        })
    }

    #[inline(always)]
    pub fn send(&self, stream: &DriverStream) -> Result<()> {
        let Setup { grid: [gx, gy, gz], block: [bx, by, bz], shared_bytes: shared, ref params, .. } =
            self.setup;
        if let Some(function) = self.routine_function()
            && function.takes_buffer
            && self.setup.is_plain()
            && shared <= function.allowed_shared_bytes.load(Ordering::Acquire)
        {
            let size = params.len();
            let mut extra = [
                CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT as *mut c_void,
                params.as_ptr() as *mut c_void,
                CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT as *mut c_void,
                &raw const size as *mut c_void,
                CU_LAUNCH_PARAM_END_AS_INT as *mut c_void,
            ];
            let (function, stream, extra) = (function.handle.0, stream.handle(), extra.as_mut_ptr());
            // The context is nearly always current already. If not, the driver takes the stream's, or refuses.
            // SAFETY: the buffer has the kernel's layout, and the driver copies it before it returns.
            if unsafe {
                raw!(cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared, stream, null_mut(), extra))
            } == 0
            {
                return Ok(());
            }
        }
        self.send_in_full(stream)
    }

    #[inline(never)]
    fn send_in_full(&self, stream: &DriverStream) -> Result<()> {
        let Setup {
            grid: [gx, gy, gz],
            block: [bx, by, bz],
            shared_bytes: shared,
            cooperative,
            ref params,
            ..
        } = self.setup;
        let (function, _current) = (self.function()?, stream.context.enter());
        function.allow_shared(shared)?;
        let mut pointers = function.pointers_into(params);
        let (handle, stream, params) = (function.handle.0, stream.handle(), pointers.as_mut_ptr());
        // SAFETY: there is a pointer to each parameter, which the driver copies before it returns.
        unsafe {
            if let Some(cluster) = self.setup.cluster {
                let mut attributes = cluster_attributes(cluster, cooperative);
                let config = CUlaunchConfig {
                    gridDimX: gx,
                    gridDimY: gy,
                    gridDimZ: gz,
                    blockDimX: bx,
                    blockDimY: by,
                    blockDimZ: bz,
                    sharedMemBytes: shared,
                    hStream: stream,
                    attrs: attributes.as_mut_ptr(),
                    numAttrs: attributes.len() as u32,
                };
                call!(cuLaunchKernelEx(&config, handle, params, null_mut()))
            } else if cooperative {
                call!(cuLaunchCooperativeKernel(handle, gx, gy, gz, bx, by, bz, shared, stream, params))
            } else {
                call!(cuLaunchKernel(handle, gx, gy, gz, bx, by, bz, shared, stream, params, null_mut()))
            }
        }?;
        function.needs_setting_up.store(false, Ordering::Relaxed);
        Ok(())
    }
}

fn cluster_attributes([x, y, z]: [u8; 3], cooperative: bool) -> [CUlaunchAttribute; 2] {
    // SAFETY: zeros are valid for every field.
    let [mut size, mut cooperation]: [CUlaunchAttribute; 2] = unsafe { std::mem::zeroed() };
    size.id = CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    (size.value.clusterDim.x, size.value.clusterDim.y, size.value.clusterDim.z) =
        (x.into(), y.into(), z.into());
    cooperation.id = CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
    cooperation.value.cooperative = cooperative.into();
    [size, cooperation]
}
