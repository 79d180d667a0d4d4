//! Makes a graph of the commands that a user has captured.
//!
//! The driver may wait for all running kernels when it builds a graph, and cannot build one of code that has yet to
//! load. So a capture that finds the device busy only keeps its work, and the submission thread builds it in a lull.

use model::Result;
use model::backend::Command;

use super::commands::work_for;
use super::device::Gpu;
use super::fill::Fills;
use super::submission::{GpuGraph, Work, build_graph};

pub fn capture(gpu: &'static Gpu, fills: &Fills, commands: &[Command]) -> Result<GpuGraph> {
    let mut pieces = Vec::with_capacity(commands.len());
    for command in commands {
        // SAFETY: captured commands do not run, and a launch of the graph vouches for them.
        let piece = unsafe { work_for(command, fills) };
        let sequel = piece.sequel();
        pieces.extend([piece].into_iter().chain(sequel));
    }
    let build =
        || build_graph(gpu.context, &gpu.events, &pieces).map(|built| GpuGraph::built(built, pieces.len()));
    if pieces.iter().any(Work::is_collective) {
        return build();
    }
    if let Some(_nothing_is_sent) = gpu.ring.try_lock()
        && pieces.iter().all(Work::is_ready)
        && gpu.activity.is_surely_idle()
    {
        return build();
    }
    Ok(GpuGraph::in_pieces(pieces))
}
