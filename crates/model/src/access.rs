//! Where device memory is, and what work does to it.

/// A device address. Pinned host memory has one too.
pub type Address = u64;

/// What queued work does to memory. Writing includes reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    Write,
}

impl Access {
    pub fn through_pointer(is_const: bool) -> Self {
        if is_const { Self::Read } else { Self::Write }
    }
}
