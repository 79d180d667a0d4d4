//! Builds the driver's graph for the commands that a user has captured.

use std::time::Duration;

use cudarc::driver::sys::CUstreamCaptureMode;
use model::Result;
use model::backend::Command;

use super::commands::work_for;
use super::device::Gpu;
use super::driver::{Shared, call};
use super::fill::Fills;
use super::graph::{GpuGraph, Template};
use super::submission::Work;

/// Captures the commands on a stream of their own, which is the only way to get a library into a graph.
pub fn capture(gpu: &'static Gpu, fills: &Fills, commands: &[Command]) -> Result<GpuGraph> {
    let mut work = Vec::with_capacity(commands.len());
    for command in commands {
        // SAFETY: captured commands do not run, and a launch of the graph vouches for them.
        let piece = unsafe { work_for(command, fills) };
        let sequel = piece.sequel();
        work.extend([piece].into_iter().chain(sequel));
    }
    // Loads end first, so that the capture does not overlap them.
    work.iter().for_each(wait_until_ready);
    let (stream, _current) = (gpu.spare_streams.take()?, gpu.context.enter());
    // The other modes would fail the calls that other threads make meanwhile.
    let mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
    // SAFETY: the stream is alive, and the capture is ended on every path.
    let template = unsafe {
        call!(cuStreamBeginCapture_v2(stream.handle(), mode))?;
        let sent = work
            .iter()
            .inspect(|work| wait_until_ready(work))
            .try_for_each(|work| work.send(&gpu.events, &stream));
        let mut graph = std::ptr::null_mut();
        let ended = call!(cuStreamEndCapture(stream.handle(), &mut graph));
        sent.and(ended.map(|()| Template(Shared(graph))))?
    };
    // The graph takes the stream's place in the driver's pool, which then need not grow.
    drop(stream);
    let executable = template.instantiate(gpu.context);
    gpu.restock_streams();
    Ok(GpuGraph::new(executable?, work.len()))
}

fn wait_until_ready(work: &Work) {
    while !work.is_ready() {
        std::thread::sleep(Duration::from_micros(100));
    }
}
