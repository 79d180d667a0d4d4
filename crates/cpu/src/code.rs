//! A kernel's code: routines, made of basic blocks.
//!
//! The decoder and the passes fill these with `Instruction`s. The last step gives each instruction its
//! handler, which makes it an `exec::Op`.

use std::ops::Range;
use std::sync::Arc;

use super::instruction::{Access, Instruction};
use super::origins::{Origin, Origins};
use super::slot::Slot;
use model::Param;
use ptx::Name;

/// Lanes leave a basic block together, and only here can they diverge, wait or reconverge.
pub enum Exit<I = Instruction> {
    Next,
    Branch {
        predicate: Slot,
        taken: u32,
    },
    Call(Box<Call>),
    Barrier(Barrier),
    /// Runs `op` once the lanes in `members` are all at such an exit. Its first input is what they exchange.
    Collective {
        members: Slot,
        op: Box<I>,
    },
    Return,
    Quit,
}

#[derive(Clone)]
pub struct Call {
    /// This row holds the function's address.
    pub target: Slot,
    /// These lie among the caller's `.param` bytes.
    pub arguments: Vec<Range<usize>>,
    pub results: Vec<Range<usize>>,
}

#[derive(Clone)]
pub struct Barrier {
    pub id: Slot,
    /// Without a count, the barrier is for the whole block.
    pub threads: Option<Slot>,
    /// The barrier counts the threads where this predicate holds.
    pub vote: Option<Slot>,
    pub waits: bool,
}

pub struct BasicBlock<I = Instruction> {
    pub ops: Vec<I>,
    pub exit: Exit<I>,
    /// Lanes go on there, unless they branch or leave.
    pub next: u32,
    /// A fault at the exit is reported there.
    pub origin: Origin,
}

impl Default for BasicBlock {
    fn default() -> Self {
        Self { ops: Vec::new(), exit: Exit::Quit, next: 0, origin: Origin::default() }
    }
}

impl BasicBlock {
    pub fn visit(&mut self, visit: &mut dyn FnMut(&mut Slot, bool)) {
        self.ops.iter_mut().for_each(|op| op.visit(visit));
        self.exit.visit(visit);
    }

    pub fn successors_mut(&mut self) -> impl Iterator<Item = &mut u32> {
        let next = (!matches!(self.exit, Exit::Return | Exit::Quit)).then_some(&mut self.next);
        let taken = if let Exit::Branch { taken, .. } = &mut self.exit { Some(taken) } else { None };
        taken.into_iter().chain(next)
    }
}

impl Exit {
    /// Visits each slot, and says whether it is written.
    pub fn visit(&mut self, visit: &mut dyn FnMut(&mut Slot, bool)) {
        match self {
            Self::Branch { predicate, .. } => visit(predicate, false),
            Self::Call(call) => visit(&mut call.target, false),
            Self::Barrier(Barrier { id, threads, vote, .. }) => {
                threads.iter_mut().chain(vote).chain([id]).for_each(|slot| visit(slot, false));
            }
            Self::Collective { members, op } => {
                visit(members, false);
                op.visit(visit);
            }
            Self::Next | Self::Return | Self::Quit => {}
        }
    }
}

/// A kernel's body, or a function that it calls.
pub struct Routine<I = Instruction> {
    /// They are in the order of flow, with each loop in one piece, so that the lanes furthest behind run first.
    pub blocks: Vec<BasicBlock<I>>,
    /// A warp's registers take this much.
    pub frame_bytes: u32,
    /// Each thread has this many bytes of `.local` and of `.param` variables.
    pub local_bytes: usize,
    pub param_bytes: usize,
    /// One thread has this many bytes of registers that are live across a call.
    pub saved_bytes: usize,
    /// These lie among its `.param` bytes.
    pub arguments: Vec<Range<usize>>,
    pub results: Vec<Range<usize>>,
}

/// A value that all warps of a block share.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Uniform {
    Constant(u64),
    Param {
        offset: usize,
        bytes: usize,
    },
    LaneIndex,
    BlockSize(usize),
    GridSize(usize),
    DynamicSharedBytes,
    /// The address of the counters for a grid's barrier, or null.
    GridWorkspace,
}

/// This names the shared memory that is not the kernel's own. No variable can have such a name.
pub const RESERVED_SYMBOL: &str = "memory of cooperative groups";

pub struct SharedVariable {
    pub symbol: Name,
    /// Dynamic shared memory has none until the launch.
    pub bytes: Option<u32>,
}

pub struct Code<I> {
    /// The kernel comes first.
    pub routines: Vec<Routine<I>>,
    /// What depends on uniform values alone is worked out once for a launch, or once for a block.
    pub launch_prologue: Vec<I>,
    pub block_prologue: Vec<I>,
}

/// All that decoding learns of a kernel, besides its instructions.
#[derive(Default)]
pub struct Metadata {
    /// It has the routine at each function's address, sorted by address.
    pub functions: Vec<(u64, usize)>,
    pub block_bytes: u32,
    pub uniforms: Vec<(Slot, Uniform)>,
    pub block_index: Vec<Slot>,
    pub shared: Vec<SharedVariable>,
    pub param_bytes: usize,
    pub sites: Vec<Access>,
    /// Whether anything loads 8 bytes from outside its frame, which may be a pointer that was no argument.
    pub may_load_pointers: bool,
    /// Whether the kernel has neither loops nor calls.
    pub is_straight: bool,
    pub origins: Origins,
    /// These are the source files to which the origins refer, by number.
    pub files: Vec<(u32, String)>,
}

impl Metadata {
    pub fn static_shared_bytes(&self) -> u32 {
        self.shared
            .iter()
            .filter(|variable| variable.symbol != RESERVED_SYMBOL)
            .filter_map(|variable| variable.bytes)
            .sum()
    }
}

/// What a launch needs to know of its kernel, also to name it and its arguments in a fault.
pub struct KernelDescription {
    pub name: String,
    pub params: Vec<Param>,
    pub metadata: Arc<Metadata>,
}
