//! The graphs that users capture.
//!
//! The driver may wait for all running kernels when it builds a graph, and cannot build one of code that has yet to
//! load. So a capture that finds the device busy only keeps its work, and the submission thread builds it in a lull.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use cudarc::driver::sys::CUstreamCaptureMode;
use model::Result;
use model::backend::{Command, Graph};

use super::commands::work_for;
use super::device::Gpu;
use super::driver::{Shared, call};
use super::fill::Fills;
use super::graph::{Executable, Template};
use super::stream::DriverStream;
use super::submission::Work;

pub struct GpuGraph {
    gpu: &'static Gpu,
    pub commands: usize,
    /// There are none if the capture itself built the graph.
    pub pieces: Vec<Work>,
    /// It holds nothing if the driver refused a late build. The pieces then go singly, so the one at fault is named.
    built: OnceLock<Option<Executable>>,
    is_new: AtomicBool,
}

impl Graph for GpuGraph {}

impl GpuGraph {
    pub fn capture(gpu: &'static Gpu, fills: &Fills, commands: &[Command]) -> Result<Self> {
        let mut pieces = Vec::with_capacity(commands.len());
        for command in commands {
            // SAFETY: captured commands do not run, and a launch of the graph vouches for them.
            let piece = unsafe { work_for(command, fills) };
            let sequel = piece.sequel();
            pieces.extend([piece].into_iter().chain(sequel));
        }
        let commands = pieces.len();
        let mut graph = Self { gpu, commands, pieces, built: OnceLock::new(), is_new: true.into() };
        let executable = if graph.pieces.iter().any(Work::is_collective) {
            // Loads end first, so that the capture does not overlap them.
            graph.pieces.iter().for_each(wait_until_ready);
            graph.build()?
        } else if let Some(_nothing_is_sent) = gpu.ring.try_lock()
            && graph.is_ready()
            && gpu.activity.is_surely_idle()
        {
            graph.build()?
        } else {
            return Ok(graph);
        };
        (graph.built, graph.pieces) = (Some(executable).into(), Vec::new());
        Ok(graph)
    }

    /// Whether all its code has loaded.
    pub fn is_ready(&self) -> bool {
        !self.awaits_build() || self.pieces.iter().all(Work::is_ready)
    }

    pub fn awaits_build(&self) -> bool {
        self.built.get().is_none()
    }

    pub fn is_built(&self) -> bool {
        matches!(self.built.get(), Some(Some(_)))
    }

    /// The first launch uploads the graph, which may block.
    pub fn is_new(&self) -> bool {
        self.is_new.load(Relaxed)
    }

    /// It must be ready, and the device idle.
    pub fn build_late(&self) {
        self.built.get_or_init(|| self.build().ok());
    }

    /// Captures the pieces on a stream of their own, which is the only way to get a library into a graph.
    fn build(&self) -> Result<Executable> {
        let Gpu { context, events, .. } = self.gpu;
        let (stream, _current) = (DriverStream::new(*context)?, context.enter());
        // The other modes would fail the calls that other threads make meanwhile.
        let mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the stream is alive, and the capture is ended on every path.
        let template = unsafe {
            call!(cuStreamBeginCapture_v2(stream.handle(), mode))?;
            let sent = self
                .pieces
                .iter()
                .inspect(|work| wait_until_ready(work))
                .try_for_each(|work| work.send(events, &stream));
            let mut graph = std::ptr::null_mut();
            let ended = call!(cuStreamEndCapture(stream.handle(), &mut graph));
            sent.and(ended.map(|()| Template(Shared(graph))))?
        };
        // The graph takes the stream's place in the driver's pool.
        drop(stream);
        template.instantiate(*context)
    }

    /// # Safety
    /// The contract is that of `Executable::launch`.
    pub unsafe fn launch(&self, stream: &DriverStream) -> Result<()> {
        let executable = self.built.get().and_then(Option::as_ref).expect("only a built graph is sent whole");
        self.is_new.store(false, Relaxed);
        // SAFETY: the caller's promise is passed on.
        unsafe { executable.launch(stream) }
    }
}

fn wait_until_ready(work: &Work) {
    while !work.is_ready() {
        std::thread::sleep(Duration::from_micros(100));
    }
}
