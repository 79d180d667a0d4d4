//! Carries out one command, on the thread of its queue.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::engine::Engine;
use super::errors::without_panic;
use super::exec;
use model::backend::{Command, Graph};
use model::{Address, Result};

pub struct CpuGraph(pub Vec<Command<'static>>);

impl Graph for CpuGraph {}

impl Engine {
    pub fn run(&self, command: &Command, cancelled: &Arc<AtomicBool>) -> Result<()> {
        if cancelled.load(Ordering::Relaxed) {
            return Ok(());
        }
        without_panic(|| match command {
            Command::Launch(launch) => exec::run_grid(self, launch, cancelled),
            &Command::Copy { to, from, bytes } => self.copy(to, from, bytes),
            &Command::Fill { to, ref pattern, width, count } => self.fill(to, &pattern[..width], count),
            // SAFETY: whoever submitted the command vouched for its operands.
            Command::Library { call, operands } => unsafe { call.run(0, operands) },
            Command::Graph(graph) => {
                let graph: &CpuGraph =
                    (graph.as_ref() as &dyn Any).downcast_ref().expect("the graph belongs to the CPU device");
                graph.0.iter().try_for_each(|command| self.run(command, cancelled))
            }
        })
    }

    fn copy(&self, to: Address, from: Address, bytes: u64) -> Result<()> {
        let (from, to) = (self.heap.span(from, bytes)?, self.heap.span_to_overwrite(to, bytes)?);
        // SAFETY: both spans are checked and alive, and the runtime keeps other work off them.
        unsafe { std::ptr::copy(from.host, to.host, bytes as usize) };
        Ok(())
    }

    fn fill(&self, to: Address, pattern: &[u8], count: u64) -> Result<()> {
        let bytes = count * pattern.len() as u64;
        let span = self.heap.span_to_overwrite(to, bytes)?;
        // SAFETY: the span is checked and alive, and the runtime keeps other work off it.
        let target = unsafe { std::slice::from_raw_parts_mut(span.host, bytes as usize) };
        let tile = pattern.repeat(count.clamp(1, 1024) as usize);
        for part in target.chunks_mut(tile.len()) {
            part.copy_from_slice(&tile[..part.len()]);
        }
        Ok(())
    }
}
