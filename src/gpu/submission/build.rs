//! Builds the driver's graph for the work that a user has captured.

use std::time::Duration;

use crate::gpu::driver::{PrimaryContext, Shared, call};
use crate::gpu::event::EventPool;
use crate::gpu::graph::{Executable, Template};
use crate::gpu::stream::DriverStream;
use cudarc::driver::sys::CUstreamCaptureMode;
use model::Result;

use super::work::Work;

/// Captures the pieces on a stream of their own, which is the only way to get a library into a graph.
pub fn build_graph(
    context: PrimaryContext,
    events: &'static EventPool,
    pieces: &[Work],
) -> Result<Executable> {
    // Loads end first, so that the capture does not overlap them.
    pieces.iter().for_each(wait_until_ready);
    let (stream, _current) = (DriverStream::new(context)?, context.enter());
    // The other modes would fail the calls that other threads make meanwhile.
    let mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
    // SAFETY: the stream is alive, and the capture is ended on every path.
    let template = unsafe {
        call!(cuStreamBeginCapture_v2(stream.handle(), mode))?;
        let sent = pieces
            .iter()
            .inspect(|work| wait_until_ready(work))
            .try_for_each(|work| work.send(events, &stream));
        let mut graph = std::ptr::null_mut();
        let ended = call!(cuStreamEndCapture(stream.handle(), &mut graph));
        sent.and(ended.map(|()| Template(Shared(graph))))?
    };
    // The graph takes the stream's place in the driver's pool.
    drop(stream);
    template.instantiate(context)
}

fn wait_until_ready(work: &Work) {
    while !work.is_ready() {
        std::thread::sleep(Duration::from_micros(100));
    }
}
