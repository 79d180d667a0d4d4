//! Instructions as data: what the decoder makes of PTX, and what the passes work on.
//!
//! One instruction of PTX becomes a few of these, since `.ftz`, `.sat` or a narrow type each add their own.

use smallvec::SmallVec;

use super::fragment::{Fragment, Product};
use super::origins::Origin;
use super::slot::Slot;
use ptx::{Space, Type};

#[derive(Clone)]
pub struct Instruction {
    pub opcode: Opcode,
    /// The outputs come first, and then the inputs.
    pub operands: SmallVec<[Slot; 6]>,
    pub outputs: usize,
    /// An instruction that uses memory has one, and its address is then the first input.
    pub access: Option<Access>,
    pub origin: Origin,
}

#[derive(Clone, Copy)]
pub enum Opcode {
    /// The passes understand these, so that they can follow an address back to its parts.
    Integer(Integer),
    /// The passes know only that the one output depends on the inputs alone. The number is the place of its
    /// `Formula` among the kernel's.
    Compute(usize),
    /// Each output gets an element of this many bytes, with zeros above it.
    Load {
        bytes: u32,
    },
    /// Each input after the address is an element of this many bytes.
    Store {
        bytes: u32,
    },
    /// The inputs are the address and two operands, and the output is the old value.
    Atomic(Atomic, Type),
    Fence(MemoryOrder, MemoryScope),
    IsInSpace,
    SyncWarp,
    Shuffle(Shuffle),
    Ballot,
    Match,
    Reduce(Reduction),
    /// `cp.async`. The access is to shared memory, and this one to the source.
    CopyAsync {
        bytes: u32,
        source: Access,
    },
    CommitCopies,
    WaitForCopies,
    MemoryBarrier(MemoryBarrier),
    /// `mma` and `wmma.mma`.
    MultiplyMatrices(Product),
    /// `wmma.load`, or `wmma.store` if the access writes.
    TransferFragment {
        fragment: Fragment,
        is_row_major: bool,
    },
    /// `ldmatrix`, or `stmatrix` if the access writes.
    TransferRows,
    /// `movmatrix`.
    TransposeMatrix,
    Texture {
        rank: u8,
        lookup: Lookup,
    },
    /// `suld`, or `sust` if the access writes. Each value has this many bytes.
    Surface {
        rank: u8,
        bytes: u8,
        boundary: Boundary,
    },
    Malloc,
    Free,
    ActiveMask,
    /// The output is how many threads voted true at the warp's last barrier.
    BarrierVotes,
    Clock,
    Sleep,
    Trap,
    /// An indexed branch has gone past the end of its table.
    BadBranchIndex,
    Printf,
    AssertFail,
}

/// These wrap around, and work at the width of their output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Integer {
    Copy,
    Add,
    Subtract,
    Multiply,
    MultiplyAdd,
    /// Two words give a long.
    MultiplyWide {
        is_signed: bool,
    },
    /// A word gives a long.
    Widen {
        is_signed: bool,
    },
    /// A long gives its low word.
    Narrow,
    ShiftLeft,
    And,
    Or,
    Xor,
    /// A predicate chooses between the next two inputs.
    Select,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Atomic {
    And,
    Or,
    Xor,
    CompareAndSwap,
    Exchange,
    Add,
    Increment,
    Decrement,
    Min,
    Max,
}

#[derive(Clone, Copy)]
pub enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

#[derive(Clone, Copy)]
pub enum Reduction {
    Add,
    Min { is_signed: bool },
    Max { is_signed: bool },
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lookup {
    Sample,
    /// The coordinates are integers.
    Fetch,
    /// It gives one channel of four texels.
    Gather {
        channel: u8,
    },
}

/// What an access outside a surface does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Boundary {
    Trap,
    Clamp,
    Zero,
}

/// What is done to an `mbarrier`.
#[derive(Clone, Copy)]
pub enum MemoryBarrier {
    Initialize,
    Invalidate,
    /// A thread that drops out is not expected in later phases.
    Arrive {
        drops: bool,
    },
    /// The phase also waits for the thread's asynchronous copies.
    TrackCopies,
    /// The input is the parity of the phase to wait for.
    Test,
}

/// How an instruction uses memory.
#[derive(Clone, Copy, Default)]
pub struct Access {
    /// This is added to each lane's address.
    pub offset: i64,
    /// Each access in a kernel's code has a number of its own, which is its place in `Code::sites`.
    pub site: u32,
    pub origin: Origin,
    /// A generic address has none.
    pub space: Option<Space>,
    pub kind: AccessKind,
    pub order: MemoryOrder,
    pub scope: MemoryScope,
    /// An atomic operation whose result nothing uses tells its thread nothing about other threads.
    pub ignores_result: bool,
    /// A volatile access has this while no branch is known to depend on it.
    pub is_volatile_data: bool,
    /// This compare-and-swap gets its guess from a caller, so any plain read of its address may have given that.
    pub takes_guess: bool,
    pub provenance: Provenance,
    /// With this, the row of addresses holds indices instead.
    pub indexing: Option<Indexing>,
}

/// An address of the form `base + (index << shift)`, where the index has 32 bits.
#[derive(Clone, Copy)]
pub struct Indexing {
    /// This row of the block's area holds the same long in all lanes.
    pub base: Slot,
    pub shift: u8,
    pub is_signed: bool,
}

/// What an address may have been worked out from: a bit for each 8 bytes of the kernel's parameters.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Provenance(pub u64);

impl Provenance {
    /// The address may have come from memory, from a caller or from a parameter that has no bit.
    pub const UNKNOWN: Self = Self(1 << 63);

    pub fn of_param(offset: usize) -> Self {
        Self(1 << (offset / 8).min(63))
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum AccessKind {
    #[default]
    Read,
    Write,
    /// An atomic operation reads and writes in one step.
    Update,
}

/// The orders of PTX's memory model. A volatile access is relaxed, and `fence.sc` acquires and releases.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum MemoryOrder {
    #[default]
    Weak,
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
}

/// The threads that an access or a fence synchronises with. Within a launch, `.sys` means what `.gpu` does.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum MemoryScope {
    Block,
    #[default]
    Device,
}

impl Instruction {
    pub fn outputs(&self) -> &[Slot] {
        &self.operands[..self.outputs]
    }

    pub fn inputs(&self) -> &[Slot] {
        &self.operands[self.outputs..]
    }

    /// Whether the one output depends on the inputs alone.
    pub fn is_pure(&self) -> bool {
        matches!(self.opcode, Opcode::Integer(_) | Opcode::Compute(_))
    }

    pub fn is(&self, wanted: Integer) -> bool {
        matches!(self.opcode, Opcode::Integer(found) if found == wanted)
    }

    /// Visits the inputs and then the outputs, and says which are written.
    pub fn visit(&mut self, visit: &mut dyn FnMut(&mut Slot, bool)) {
        for (index, slot) in self.operands.iter_mut().enumerate().rev() {
            visit(slot, index < self.outputs);
        }
    }
}

impl MemoryOrder {
    pub fn acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::AcquireRelease)
    }

    pub fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcquireRelease)
    }
}

impl Access {
    pub fn writes(&self) -> bool {
        self.kind != AccessKind::Read
    }
}
