//! Calls into the CUDA driver, with cudarc's signatures and types.
//!
//! cudarc's own loader panics on a missing library or symbol, prefers a toolkit's stub to the driver, and
//! returns codes as a closed enum that a newer driver overflows. So symbols are looked up here.

use std::ffi::{CStr, c_char, c_void};
use std::sync::OnceLock;

use cudarc::driver::sys::{self, CUcontext, CUresult, CUstreamCaptureMode};
use libloading::Library;

use model::{Error, ErrorKind, Result};

pub const LIBRARY_NAME: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

pub const NOT_READY: u32 = CUresult::CUDA_ERROR_NOT_READY as u32;

/// After one of these the driver fails every call, until the process ends.
const FATAL: [CUresult; 15] = [
    CUresult::CUDA_ERROR_ECC_UNCORRECTABLE,
    CUresult::CUDA_ERROR_ILLEGAL_ADDRESS,
    CUresult::CUDA_ERROR_LAUNCH_TIMEOUT,
    CUresult::CUDA_ERROR_ASSERT,
    CUresult::CUDA_ERROR_HARDWARE_STACK_ERROR,
    CUresult::CUDA_ERROR_ILLEGAL_INSTRUCTION,
    CUresult::CUDA_ERROR_MISALIGNED_ADDRESS,
    CUresult::CUDA_ERROR_INVALID_ADDRESS_SPACE,
    CUresult::CUDA_ERROR_INVALID_PC,
    CUresult::CUDA_ERROR_LAUNCH_FAILED,
    CUresult::CUDA_ERROR_TENSOR_MEMORY_LEAK,
    CUresult::CUDA_ERROR_CONTAINED,
    CUresult::CUDA_ERROR_MPS_CLIENT_TERMINATED,
    CUresult::CUDA_ERROR_EXTERNAL_DEVICE,
    CUresult::CUDA_ERROR_UNKNOWN,
];

pub fn library() -> Option<&'static Library> {
    static LIBRARY: OnceLock<Option<Library>> = OnceLock::new();
    // SAFETY: the driver's initialisers are safe to run, and it is never unloaded.
    LIBRARY.get_or_init(|| unsafe { Library::new(LIBRARY_NAME) }.ok()).as_ref()
}

fn symbol(name: &str) -> Option<usize> {
    // SAFETY: the symbol is only taken as an address.
    unsafe { library()?.get::<*const c_void>(name) }.ok().map(|symbol| *symbol as usize)
}

/// A function of the driver's, which is looked up at its first call.
pub struct LazySymbol {
    name: &'static str,
    address: OnceLock<Option<usize>>,
}

impl LazySymbol {
    pub const fn new(name: &'static str) -> Self {
        Self { name, address: OnceLock::new() }
    }

    #[inline]
    pub fn address(&self) -> Option<usize> {
        *self.address.get_or_init(|| symbol(self.name))
    }
}

/// Relates one of cudarc's wrappers to the C function behind it.
pub trait Wrapper: Sized {
    type Function: Copy;

    /// # Safety
    /// `address` must be that of the function that `self` wraps.
    #[inline(always)]
    unsafe fn at(self, address: usize) -> Self::Function {
        // SAFETY: the caller gives a function of this type.
        unsafe { std::mem::transmute_copy(&address) }
    }
}

macro_rules! wrappers {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first, $($rest),*> Wrapper for unsafe fn($first, $($rest),*) -> CUresult {
            type Function = unsafe extern "C" fn($first, $($rest),*) -> u32;
        }
        wrappers!($($rest)*);
    };
}
wrappers!(A B C D E F G H I J K);

/// Calls the driver and gives its code. A function that this driver lacks is not supported.
macro_rules! raw {
    (@infer $argument:expr) => { _ };
    ($name:ident($($argument:expr),* $(,)?)) => {{
        static SYMBOL: $crate::gpu::driver::LazySymbol = $crate::gpu::driver::LazySymbol::new(stringify!($name));
        let wrapper: unsafe fn($($crate::gpu::driver::raw!(@infer $argument)),*) -> _ = cudarc::driver::sys::$name;
        match SYMBOL.address() {
            Some(address) => $crate::gpu::driver::Wrapper::at(wrapper, address)($($argument),*),
            None => cudarc::driver::sys::CUresult::CUDA_ERROR_NOT_SUPPORTED as u32,
        }
    }};
}

/// Calls the driver and gives a `Result`.
macro_rules! call {
    ($name:ident $arguments:tt) => {
        $crate::gpu::driver::check($crate::gpu::driver::raw!($name $arguments), stringify!($name))
    };
}

/// Calls the driver and gives what it wrote through its first parameter.
macro_rules! get {
    ($name:ident($($argument:expr),*)) => {{
        let mut result = std::mem::zeroed();
        $crate::gpu::driver::call!($name(&raw mut result $(, $argument)*)).map(|()| result)
    }};
}
pub(super) use {call, get, raw};

#[inline]
pub fn check(code: u32, function: &str) -> Result<()> {
    if code == 0 { Ok(()) } else { Err(failure(code, function)) }
}

#[cold]
fn failure(code: u32, function: &str) -> Error {
    let text = |getter| {
        let mut text = std::ptr::null();
        // SAFETY: both getters have this type, and give a static string where they succeed.
        unsafe {
            let getter: unsafe extern "C" fn(u32, *mut *const c_char) -> u32 =
                std::mem::transmute(symbol(getter)?);
            (getter(code, &mut text) == 0).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
        }
    };
    let name = text("cuGetErrorName").unwrap_or_else(|| "CUDA_ERROR_UNKNOWN".into());
    let meaning = text("cuGetErrorString").unwrap_or_else(|| format!("driver error {code}"));
    let fatal = FATAL.iter().any(|&fatal| fatal as u32 == code);
    // A fault surfaces in whichever call comes next, so that call's name would mislead.
    let message =
        if fatal { format!("{meaning} ({name})") } else { format!("{meaning} ({name} from {function})") };
    Error::new(ErrorKind::Cuda { code: name.into(), fatal }, message)
}

/// A handle of the driver's. They are all safe to use from any thread.
#[derive(Clone, Copy)]
pub struct Shared<T>(pub T);

impl<T> Shared<T> {
    /// A closure that named the field would capture the bare handle.
    pub fn get(self) -> T {
        self.0
    }
}

// SAFETY: the driver synchronises access to the objects behind its handles.
unsafe impl<T> Send for Shared<*mut T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Shared<*mut T> {}

/// A device's primary context, which is retained for the life of the process.
#[derive(Clone, Copy)]
pub struct PrimaryContext(Shared<CUcontext>);

impl PrimaryContext {
    pub fn retain(device: sys::CUdevice) -> Result<Self> {
        // SAFETY: the driver checks the device.
        unsafe { get!(cuDevicePrimaryCtxRetain(device)) }.map(|context| Self(Shared(context)))
    }

    /// Comes before every use, since another library or device may have had the thread.
    #[inline]
    pub fn enter(self) -> Current {
        let mut mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the context is never released. A failure shows in the call that follows.
        unsafe {
            raw!(cuCtxSetCurrent(self.0.0));
            raw!(cuThreadExchangeStreamCaptureMode(&mut mode));
        }
        Current(mode)
    }
}

/// While another library captures a stream, the driver refuses queries and allocations, and spoils the capture,
/// unless the calling thread is in the relaxed mode. This gives the thread its own mode back.
#[must_use]
pub struct Current(CUstreamCaptureMode);

impl Drop for Current {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this takes no handles.
        unsafe { raw!(cuThreadExchangeStreamCaptureMode(&mut self.0)) };
    }
}
