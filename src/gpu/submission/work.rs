//! One piece of a stream's work, in a form that can wait in the ring, and the driver's calls for it.

use std::sync::Arc;

use crate::gpu::downcast::own;
use crate::gpu::event::{DriverEvent, EventPool, GpuEvent};
use crate::gpu::graph::Captured;
use crate::gpu::launch::KernelLaunch;
use crate::gpu::memset::Memset;
use crate::gpu::stream::{DriverStream, FAULT};
use model::backend::{Graph, LibraryCall};
use model::{Address, Result};
use smallvec::SmallVec;

use super::runs::Piece;

pub type GpuGraph = Captured<Work>;

pub enum Work {
    Launch(KernelLaunch),
    Copy { to: Address, from: Address, bytes: u64 },
    Memset(Memset),
    Library { call: Arc<dyn LibraryCall>, operands: SmallVec<[Address; 3]> },
    Graph(Arc<dyn Graph>),
    Record(Arc<GpuEvent>),
    WaitFor(Arc<GpuEvent>),
}

impl Work {
    /// The work that must come right after this.
    #[inline]
    pub fn sequel(&self) -> Option<Self> {
        let Self::Library { call, .. } = self else { return None };
        call.sequel().map(|call| Self::Library { call, operands: SmallVec::new() })
    }

    #[inline]
    pub fn bytes(&self) -> u64 {
        let beside = match self {
            Self::Launch(launch) if launch.setup.params.spilled() => launch.setup.params.len(),
            Self::Record(_) => size_of::<GpuEvent>(),
            _ => 0,
        };
        (size_of::<Self>() + beside) as u64
    }

    /// Roughly how many launches' room it takes in the driver's queue.
    #[inline]
    pub fn weight(&self) -> u64 {
        match self {
            Self::Launch(launch) => 1 + launch.setup.params.len() as u64 / 512,
            Self::Library { .. } => 8,
            Self::Graph(graph) => own::<GpuGraph>(&**graph).commands.clamp(1, 64) as u64,
            _ => 1,
        }
    }

    #[inline]
    pub fn runs_kernels(&self) -> bool {
        matches!(self, Self::Launch(_) | Self::Library { .. } | Self::Graph(_))
    }

    /// Whether its code has loaded, or the event that it waits for has been recorded.
    #[inline]
    pub fn is_ready(&self) -> bool {
        match self {
            Self::Launch(launch) => launch.is_ready(),
            Self::Library { call, .. } => call.is_ready(),
            Self::Graph(graph) => {
                let graph = own::<GpuGraph>(&**graph);
                graph.is_built() || graph.pieces.iter().all(Self::is_ready)
            }
            Self::WaitFor(event) => event.sent().is_some(),
            _ => true,
        }
    }

    #[inline]
    pub fn may_block(&self) -> bool {
        match self {
            Self::Launch(launch) => launch.may_block(),
            Self::Library { call, .. } => call.may_block(),
            Self::Graph(graph) => own::<GpuGraph>(&**graph).is_new(),
            _ => false,
        }
    }

    pub fn is_collective(&self) -> bool {
        matches!(self, Self::Library { call, .. } if call.is_collective())
    }

    pub fn as_graph(&self) -> Option<&GpuGraph> {
        if let Self::Graph(graph) = self { Some(own(&**graph)) } else { None }
    }

    pub fn as_piece(&self) -> Piece {
        match self {
            Self::Launch(launch) if !launch.setup.cooperative => {
                launch.number_in_a_graph().map_or(Piece::Other, Piece::Launch)
            }
            Self::Record(event) if event.may_come_late() => Piece::LooseEvent,
            _ => Piece::Other,
        }
    }

    pub fn as_launch(&self) -> Option<&KernelLaunch> {
        if let Self::Launch(launch) = self { Some(launch) } else { None }
    }

    /// It must be ready.
    #[inline(always)]
    pub fn send(&self, pool: &'static EventPool, stream: &DriverStream) -> Result<()> {
        if let Self::Launch(launch) = self { launch.send(stream) } else { self.send_other(pool, stream) }
    }

    fn send_other(&self, pool: &'static EventPool, stream: &DriverStream) -> Result<()> {
        let _current = stream.context.enter();
        // SAFETY: whoever made the work keeps all that the work names alive and in range.
        unsafe {
            match self {
                Self::Launch(launch) => launch.send(stream),
                &Self::Copy { to, from, bytes } => stream.copy(to, from, bytes as usize),
                Self::Memset(memset) => memset.send(stream),
                Self::Library { call, operands } => call.run(stream.handle() as usize, operands),
                Self::Graph(graph) => own::<GpuGraph>(&**graph).launch(stream),
                Self::Record(event) => record(pool, stream, [&**event]),
                Self::WaitFor(event) => match event.sent().expect("the work is ready") {
                    Ok(recorded) => recorded.hold_back(stream),
                    Err(fault) => Err(fault.clone()),
                },
            }
        }
    }
}

/// Gives these events one of the driver's. The context must be current.
pub fn record<'a>(
    pool: &'static EventPool,
    stream: &DriverStream,
    events: impl IntoIterator<Item = &'a GpuEvent>,
) -> Result<()> {
    let mut events = events.into_iter().peekable();
    let Some(first) = events.peek() else { return Ok(()) };
    // Nothing could be waited for without events, so a failure ends the use of the GPU.
    let recorded = DriverEvent::record(pool, stream, first.is_timed())
        .map(Arc::new)
        .map_err(|error| FAULT.get_or_init(|| error.into_fatal()).clone());
    events.for_each(|event| event.note_sent(recorded.clone()));
    recorded.map(drop)
}
