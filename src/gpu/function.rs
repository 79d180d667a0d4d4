//! A kernel that the driver has loaded: its handle, its attributes and the layout of its parameters.

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use cudarc::driver::sys::CUfunction;
use model::backend::{DeviceInfo, KernelAttributes};
use model::{Error, KernelInfo, Result};
use smallvec::SmallVec;

use super::driver::{PrimaryContext, Shared, call, get, raw};

use cudarc::driver::sys::CUfunction_attribute::*;

pub struct DriverFunction {
    pub context: PrimaryContext,
    pub handle: Shared<CUfunction>,
    pub number: u64,
    offsets: Vec<usize>,
    /// Whether the packed parameters can go to the driver as they are.
    pub takes_buffer: bool,
    pub attributes: KernelAttributes,
    /// This is the device's limit on static and dynamic shared memory together.
    max_shared_bytes: u32,
    pub allowed_shared_bytes: AtomicU32,
    /// The driver sets up stacks and the `printf` buffer at the first launch, and may wait for the device.
    pub needs_setting_up: AtomicBool,
}

impl DriverFunction {
    /// The context must be current.
    pub fn new(
        context: PrimaryContext,
        device: &DeviceInfo,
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
        if device.compute_capability.0 >= 9 {
            // Clusters of more than 8 blocks must be asked for. If that fails, so does a launch of one.
            // SAFETY: the function is loaded.
            unsafe {
                raw!(cuFuncSetAttribute(handle.0, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1))
            };
        }
        Ok(Self {
            context,
            max_shared_bytes: device.max_shared_per_block,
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
    pub fn allow_shared(&self, bytes: u32) -> Result<()> {
        if bytes > self.allowed_shared_bytes.load(Ordering::Acquire) {
            let most = self.max_shared_bytes.saturating_sub(self.attributes.shared_size_bytes);
            let attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function is loaded.
            unsafe { call!(cuFuncSetAttribute(self.handle.0, attribute, most as i32)) }?;
            self.allowed_shared_bytes.store(most, Ordering::Release);
        }
        Ok(())
    }

    pub fn pointers_into(&self, params: &[u8]) -> SmallVec<[*mut c_void; 32]> {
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
