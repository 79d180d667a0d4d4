//! Each call by a group of lanes gets a frame, with its registers and each lane's local memory.

use super::rows::Storage;
use crate::code::Routine;
use crate::slot::LANES;

/// `Blocks` refers to the basic blocks of the frame's routine.
#[derive(Default)]
pub struct Frame<Blocks> {
    pub blocks: Blocks,
    pub routine: usize,
    pub depth: usize,
    /// This frame and basic block made the call.
    pub caller: Option<(usize, u32)>,
    /// These lanes have not returned.
    pub lanes: u32,
    pub stack_bytes: usize,
    pub registers: Storage,
    /// Each lane in turn has its `.local` and then its `.param` bytes.
    pub memory: Storage,
}

/// The frames of all warps in a block, which are kept from one block to the next.
#[derive(Default)]
pub struct Frames<Blocks> {
    pub all: Vec<Frame<Blocks>>,
    pub used: usize,
    pub free: Vec<usize>,
    pub current: usize,
}

impl<Blocks> Frames<Blocks> {
    /// Keeps only the kernel's own frames, one for each warp, with their memory as new.
    pub fn reset<I>(&mut self, warps: usize, kernel: &Routine<I>) {
        self.used = warps;
        self.free.clear();
        if kernel.lane_bytes() != 0 {
            self.all[..warps].iter_mut().for_each(|frame| frame.memory.poison(kernel.lane_bytes() * LANES));
        }
    }

    /// The current frame, and then its callers.
    pub fn stack(&self) -> impl Iterator<Item = &Frame<Blocks>> {
        std::iter::successors(self.all.get(self.current), |frame| Some(&self.all[frame.caller?.0]))
    }
}

impl<I> Routine<I> {
    pub fn params_offset(&self) -> usize {
        self.local_bytes.next_multiple_of(16)
    }

    pub fn lane_bytes(&self) -> usize {
        self.params_offset() + self.param_bytes.next_multiple_of(16)
    }

    /// What one thread needs for a call, with its registers.
    pub fn stack_bytes(&self) -> usize {
        self.lane_bytes() + self.frame_bytes as usize / LANES
    }
}
