//! The `cp.async` copies that a block has started, and that have not landed yet.

use smallvec::SmallVec;

use crate::instruction::Access;
use crate::slot::LANES;
use model::Address;

/// It has an entry for each warp.
#[derive(Default)]
pub struct PendingCopies(pub Vec<WarpCopies>);

#[derive(Default)]
pub struct WarpCopies {
    pub copies: Vec<PendingCopy>,
    /// Each lane has committed this many groups.
    pub committed: [u64; LANES],
}

pub struct PendingCopy {
    pub access: Access,
    pub lane: usize,
    pub address: Address,
    pub bytes: SmallVec<[u8; 16]>,
    pub group: u64,
    /// A wait for one of these phases lands the copy.
    pub barriers: SmallVec<[(Address, u32); 1]>,
}

impl PendingCopies {
    pub fn clear(&mut self) {
        self.0.iter_mut().for_each(|warp| warp.copies.clear());
    }

    pub fn of(&mut self, warp: usize) -> &mut WarpCopies {
        if self.0.len() <= warp {
            self.0.resize_with(warp + 1, WarpCopies::default);
        }
        &mut self.0[warp]
    }
}
