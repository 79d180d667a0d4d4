//! What `locate` finds for a warp's access, and the window that it remembers for the next.

use crate::slot::LANES;
use model::Address;

/// Where the running lanes' bytes are. They are aligned, and valid until the block's time slice ends.
#[derive(Clone, Copy)]
pub enum Place {
    /// They lie one after another from lane 0's, and those of the other lanes could be read too.
    Run(*mut u8),
    Same(*mut u8),
    /// They are at `Machine::pointers`, within one region.
    Scattered,
    /// They are at `Machine::pointers`, in several regions.
    Mixed,
}

/// Where each lane's bytes are. Sums of integers vectorise, where sums of pointers do not.
#[derive(Default)]
pub struct Pointers(pub(super) [usize; LANES]);

impl Pointers {
    #[inline(always)]
    pub fn get<T>(&self, lane: usize) -> *mut T {
        std::ptr::with_exposed_provenance_mut(self.0[lane])
    }

    /// Spells out a run.
    #[inline(always)]
    pub fn fill(&mut self, start: *mut u8, step: usize) {
        let start = start.expose_provenance();
        self.0.iter_mut().enumerate().for_each(|(lane, pointer)| *pointer = start + lane * step);
    }
}

/// The indices from `least` up to `span` more. Those that are aligned are valid.
#[derive(Clone, Copy)]
pub struct Window {
    /// The window holds while the access has this base, which may change from block to block.
    pub(super) base: Address,
    pub(super) least: u64,
    /// An empty window has -1.
    pub(super) span: i64,
    /// This is the host's address for `least`.
    pub(super) start: usize,
}

impl Window {
    pub const EMPTY: Self = Self { base: 0, least: 0, span: -1, start: 0 };
}
