//! Registers are stored as rows, which hold one value for each lane of a warp. A slot names a row.

pub const LANES: usize = 32;
pub const ALL_LANES: u32 = u32::MAX;

/// The lanes in a mask, from the lowest.
#[inline(always)]
pub fn lanes(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize % LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// What a row holds for each lane. Values under 32 bits take a word, whose upper bits mean nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    Bit,
    Word,
    Long,
}

impl Width {
    /// A multiple of 32, which keeps all rows aligned for vector instructions.
    pub const fn row_bytes(self) -> u32 {
        match self {
            Self::Bit => 32,
            Self::Word => 128,
            Self::Long => 256,
        }
    }
}

/// As a whole word, it is loaded with one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u32)]
pub enum Area {
    /// Shared by a block's warps: uniform values, and those that die within a basic block.
    Block,
    /// The registers of one call by one warp.
    Frame,
    /// The threads' indices.
    Warp,
    /// A register that has no row yet. None is left in finished code.
    Virtual,
}

/// Names a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot {
    offset: u32,
    area: Area,
    width: Width,
}

impl Slot {
    /// Takes the values that lanes exchange when they meet at different instructions.
    pub const EXCHANGE: Self = Self::new(Area::Block, Width::Long, 0);
    /// Where the frame's `.local` and `.param` variables start, in a routine that has any.
    pub const LOCAL_BASE: Self = Self::new(Area::Frame, Width::Long, 0);
    pub const PARAM_BASE: Self = Self::new(Area::Frame, Width::Long, 256);
    pub const FIXED_FRAME_BYTES: u32 = 512;
    pub const WARP_INDEX: Self = Self::thread_index(3);
    pub const WARP_BYTES: u32 = 4 * 128;

    /// `offset` is in bytes, and a multiple of 32.
    pub const fn new(area: Area, width: Width, offset: u32) -> Self {
        Self { offset, area, width }
    }

    pub const fn thread_index(axis: usize) -> Self {
        Self::new(Area::Warp, Width::Word, axis as u32 * 128)
    }

    pub const fn register(width: Width, number: u32) -> Self {
        Self::new(Area::Virtual, width, number * 32)
    }

    /// The number of a virtual register.
    pub fn number(self) -> Option<usize> {
        (self.area() == Area::Virtual).then_some(self.offset() / 32)
    }

    #[inline(always)]
    pub fn area(self) -> Area {
        self.area
    }

    #[inline(always)]
    pub fn width(self) -> Width {
        self.width
    }

    #[inline(always)]
    pub fn offset(self) -> usize {
        self.offset as usize
    }
}
