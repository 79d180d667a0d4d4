//! What a handler sees: the running lanes, and the block that they belong to.
//!
//! A machine runs ops, and an op's handler takes the machine, so the two are defined together.

use super::checkers::BlockChecker;
use super::fault::Step;
use super::frames::Frames;
use super::job::Job;
use super::pending_copies::PendingCopies;
use super::place::Pointers;
use super::regions::Regions;
use super::rows::Rows;
use super::time_slice::TimeSlice;
use crate::code::{BasicBlock, Code};
use crate::instruction::{Access, Instruction};
use crate::slot::Slot;

/// Carries out an instruction for the running lanes.
///
/// # Safety
/// The op must be one that this handler was chosen for, and the machine must be in the op's routine. A
/// handler then reaches the rows of its operands without checks.
pub type Handler = unsafe fn(&mut Machine, &Op) -> Step;

/// An instruction with its handler.
#[derive(Clone)]
pub struct Op {
    pub run: Handler,
    /// The first operands and the access are repeated here, where a handler gets them with one load less.
    pub args: [Slot; 6],
    pub access: Access,
    pub instruction: Box<Instruction>,
}

impl Op {
    pub fn new(run: Handler, instruction: Instruction) -> Self {
        let args = std::array::from_fn(|index| *instruction.operands.get(index).unwrap_or(&Slot::EXCHANGE));
        Self { run, args, access: instruction.access.unwrap_or_default(), instruction: Box::new(instruction) }
    }
}

pub struct Machine<'a> {
    pub rows: Rows,
    pub job: &'a Job,
    pub(super) code: &'a Code<Op>,
    /// These are the block's place in the grid, and the running warp's place in the block.
    pub(super) block: u64,
    pub(super) warp: usize,
    pub(super) checker: Option<Box<BlockChecker>>,
    pub(super) regions: Regions,
    pub(super) frames: Frames<&'a [BasicBlock<Op>]>,
    pub time_slice: TimeSlice,
    /// `locate` leaves each lane's pointer here, for an access that follows no pattern.
    pub pointers: Pointers,
    /// These lanes have arrived for a collective operation.
    pub peers: u32,
    /// This many threads voted true at the warp's last barrier.
    pub barrier_votes: u32,
    pub copies: PendingCopies,
}

impl<'a> Machine<'a> {
    pub(super) fn new(job: &'a Job, code: &'a Code<Op>, checker: Option<Box<BlockChecker>>) -> Self {
        Self {
            rows: Rows::new(),
            job,
            code,
            block: 0,
            warp: 0,
            checker,
            regions: Regions::new(job),
            frames: Frames::default(),
            time_slice: TimeSlice::new(),
            pointers: Pointers::default(),
            peers: 0,
            barrier_votes: 0,
            copies: PendingCopies::default(),
        }
    }

    /// Makes the next access to memory that has just been freed fault.
    pub fn forget_freed_memory(&mut self) {
        self.regions.refresh(self.job);
    }

    /// # Safety
    /// The op must belong to the routine that the machine has entered, or to a prologue.
    #[inline(always)]
    pub(super) unsafe fn run(&mut self, op: &Op) -> Step {
        // SAFETY: an op holds the handler that was chosen for it, and the caller vouches for the routine.
        unsafe { (op.run)(self, op) }
    }
}
