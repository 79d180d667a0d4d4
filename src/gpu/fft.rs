//! Fourier transforms by cuFFT, which is loaded on first use.
//!
//! cudarc's loader for it takes no path and panics without it, so its few functions are declared here.

use std::ffi::{c_int, c_void};
use std::path::Path;
use std::ptr::null;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use compile::toolkit::{CUFFT, Target, find_library};
use cudarc::driver::sys::CUstream;
use model::backend::{Fft, FftPlan, Footprint, LibraryCall};
use model::{Address, DType, Error, Result};
use parking_lot::Mutex;

use super::background::Background;
use super::device::Gpu;
use super::exit;
use super::stream::is_captured;

/// cuFFT is many times this size. A smaller file loads at once, so the call that needs it can say what is wrong.
const LOADED_IN_BACKGROUND_FROM_BYTES: u64 = 16 << 20;

/// A failure is not remembered, so that installing the library helps a running program.
static LIBRARY: OnceLock<Cufft> = OnceLock::new();

type PlanHandle = c_int;
type Code = c_int;

/// The plan; the rank and lengths; the layout, stride and distance of each side; the type; the batch; and
/// where the workspace's size goes.
type MakePlan = unsafe extern "C" fn(
    PlanHandle,
    c_int,
    *mut i64,
    *const i64,
    i64,
    i64,
    *const i64,
    i64,
    i64,
    c_int,
    i64,
    *mut usize,
) -> Code;

struct Cufft {
    create: unsafe extern "C" fn(*mut PlanHandle) -> Code,
    set_auto_allocation: unsafe extern "C" fn(PlanHandle, c_int) -> Code,
    make_plan: MakePlan,
    set_stream: unsafe extern "C" fn(PlanHandle, CUstream) -> Code,
    set_work_area: unsafe extern "C" fn(PlanHandle, *mut c_void) -> Code,
    execute: unsafe extern "C" fn(PlanHandle, *mut c_void, *mut c_void, c_int) -> Code,
    destroy: unsafe extern "C" fn(PlanHandle) -> Code,
}

impl Cufft {
    fn load(path: &Path) -> Result<()> {
        let _running = exit::hold_off();
        if LIBRARY.get().is_none() {
            let library = Box::leak(Box::new(CUFFT.load(path)?));
            let cufft = Self::bind(library).map_err(|cause| CUFFT.unusable(path, cause))?;
            exit::precede_teardown();
            LIBRARY.get_or_init(|| cufft);
        }
        Ok(())
    }

    fn bind(library: &'static libloading::Library) -> std::result::Result<Self, libloading::Error> {
        // SAFETY: the fields have the types that cufft.h and cufftXt.h give, and the library stays loaded.
        unsafe {
            Ok(Self {
                create: *library.get("cufftCreate")?,
                set_auto_allocation: *library.get("cufftSetAutoAllocation")?,
                make_plan: *library.get("cufftMakePlanMany64")?,
                set_stream: *library.get("cufftSetStream")?,
                set_work_area: *library.get("cufftSetWorkArea")?,
                execute: *library.get("cufftXtExec")?,
                destroy: *library.get("cufftDestroy")?,
            })
        }
    }
}

fn check(code: Code, what: &str) -> Result<()> {
    let name = match code {
        0 => return Ok(()),
        // The runtime answers this name by reclaiming memory.
        2 => "CUDA_ERROR_OUT_OF_MEMORY",
        4 => "CUFFT_INVALID_VALUE",
        6 => "CUFFT_EXEC_FAILED",
        7 => "CUFFT_SETUP_FAILED",
        8 => "CUFFT_INVALID_SIZE",
        16 => "CUFFT_NOT_SUPPORTED",
        _ => "CUFFT_INTERNAL_ERROR",
    };
    Err(Error::cuda(name, format!("cuFFT could not {what} the transform ({name}, result {code})")))
}

/// The `cufftType`.
fn kind(transform: &Fft) -> c_int {
    match (transform.input, transform.output) {
        (DType::Float32, _) => 0x2a,
        (DType::Float64, _) => 0x6a,
        (_, DType::Float32) => 0x2c,
        (_, DType::Float64) => 0x6c,
        (_, DType::Complex64) => 0x29,
        _ => 0x69,
    }
}

/// Planning takes up to 700 ms and loads code, so it goes on in the background.
pub fn plan(gpu: &'static Gpu, transform: &Fft) -> Result<Arc<dyn FftPlan>> {
    let path = LIBRARY.get().is_none().then(|| find_library(&CUFFT, &Target::of(&gpu.info))).transpose()?;
    let is_small =
        |path: &&Path| path.metadata().is_ok_and(|file| file.len() < LOADED_IN_BACKGROUND_FROM_BYTES);
    path.as_deref().filter(is_small).map_or(Ok(()), Cufft::load)?;
    let (plan, transform) = (Background::new(None), transform.clone());
    plan.start(&gpu.preparer, &gpu.activity, move || {
        path.as_deref().map_or(Ok(()), Cufft::load)?;
        gpu.when_idle(|| true, |_| CufftPlan::new(gpu, &transform))
    });
    Ok(plan)
}

struct CufftPlan {
    gpu: &'static Gpu,
    cufft: &'static Cufft,
    /// A run sets the plan's stream and workspace first, so one thread has it at a time.
    handle: Mutex<PlanHandle>,
    direction: c_int,
    footprint: Footprint,
    has_run: AtomicBool,
}

impl CufftPlan {
    /// The context must be current.
    fn new(gpu: &'static Gpu, transform: &Fft) -> Result<Self> {
        let cufft = LIBRARY.get().expect("the library has loaded");
        let mut lengths: Vec<_> = transform.lengths.iter().map(|&length| length as i64).collect();
        let (rank, batch) = (lengths.len() as c_int, transform.batch as i64);
        let (direction, free_before) = (if transform.inverse { 1 } else { -1 }, gpu.pool.memory_info()?.free);
        let (mut handle, mut workspace_bytes) = (0, 0);
        // SAFETY: the context is current, there are `rank` lengths, and null layouts mean contiguous data.
        let mut plan = unsafe {
            check((cufft.create)(&mut handle), "plan")?;
            let footprint = Footprint::default();
            let plan =
                Self { gpu, cufft, handle: handle.into(), direction, footprint, has_run: false.into() };
            check((cufft.set_auto_allocation)(handle, 0), "plan")?;
            let (lengths, kind, size) = (lengths.as_mut_ptr(), kind(transform), &mut workspace_bytes);
            check(
                (cufft.make_plan)(handle, rank, lengths, null(), 1, 0, null(), 1, 0, kind, batch, size),
                "plan",
            )?;
            plan
        };
        // cuFFT does not say what its tables take, and others allocate too. Bluestein's method needs the most.
        let points: u64 = transform.lengths.iter().sum();
        let most = 8 * points * 2 * transform.input.scalar().size() as u64 + (2 << 20);
        let table_bytes = free_before.saturating_sub(gpu.pool.memory_info()?.free).min(most);
        plan.footprint = Footprint { table_bytes, workspace_bytes: workspace_bytes as u64 };
        Ok(plan)
    }
}

impl Drop for CufftPlan {
    fn drop(&mut self) {
        let (cufft, handle) = (self.cufft, *self.handle.get_mut());
        self.gpu.release_later(self.footprint.table_bytes, move |_| {
            // SAFETY: nothing uses the handle again, and the runtime keeps a plan until its work is done.
            unsafe { (cufft.destroy)(handle) };
        });
    }
}

impl FftPlan for Background<CufftPlan> {
    fn footprint(&self) -> Option<Footprint> {
        self.get().map(|plan| plan.footprint)
    }

    fn finish(&self) -> Result<()> {
        self.wait().map(drop)
    }
}

impl LibraryCall for Background<CufftPlan> {
    fn is_ready(&self) -> bool {
        self.is_settled()
    }

    /// The first run may load code.
    fn may_block(&self) -> bool {
        self.get().is_none_or(|plan| !plan.has_run.load(Relaxed))
    }

    unsafe fn run(&self, stream: usize, operands: &[Address]) -> Result<()> {
        let CufftPlan { gpu, cufft, handle, direction, footprint, has_run } = self.outcome()?;
        let (handle, stream) = (handle.lock(), stream as CUstream);
        // SAFETY: the caller vouches for the memory. Runs that overlap have workspaces of their own.
        let execute = |workspace: Address| unsafe {
            check((cufft.set_stream)(*handle, stream), "queue")?;
            if workspace != 0 {
                check((cufft.set_work_area)(*handle, workspace as _), "queue")?;
            }
            check((cufft.execute)(*handle, operands[0] as _, operands[1] as _, *direction), "queue")
        };
        // SAFETY: the caller gives a live stream.
        if !has_run.load(Relaxed) && !unsafe { is_captured(stream) } {
            has_run.store(true, Relaxed);
        }
        match (operands[2], footprint.workspace_bytes) {
            (0, bytes @ 1..) => gpu.pool.lend(stream, bytes, execute),
            (workspace, _) => execute(workspace),
        }
    }
}
