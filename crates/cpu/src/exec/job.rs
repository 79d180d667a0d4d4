//! What all blocks of a launch share: its kernel, its geometry and its arguments.

use std::sync::Arc;

use crate::code::{KernelDescription, Metadata};
use crate::engine::DeviceState;
use crate::heap::Heap;
use crate::slot::LANES;
use model::backend::Checks;
use model::{Address, Dim3};

pub struct Job {
    pub kernel: Arc<KernelDescription>,
    pub heap: Arc<Heap>,
    pub state: Arc<DeviceState>,
    pub grid: Dim3,
    pub block: Dim3,
    pub shared_bytes: u32,
    pub params: Vec<u8>,
    pub workspace: Address,
    pub blocks: u64,
    /// A strict launch has these.
    pub checks: Option<Arc<Checks>>,
}

impl Job {
    #[inline(always)]
    pub fn metadata(&self) -> &Metadata {
        &self.kernel.metadata
    }

    pub fn warps(&self) -> usize {
        (self.block.iter().product::<u32>() as usize).div_ceil(LANES)
    }

    /// The bytes of each shared variable.
    pub fn shared_sizes(&self) -> impl Iterator<Item = usize> {
        self.metadata().shared.iter().map(|variable| variable.bytes.unwrap_or(self.shared_bytes) as usize)
    }

    /// Up to 8 bytes of the parameters.
    pub fn param(&self, offset: usize, bytes: usize) -> u64 {
        self.params[offset..][..bytes].iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
    }
}

/// The coordinates of a thread in its block, or of a block in its grid.
pub fn coordinates(linear: impl Into<u64>, size: Dim3) -> Dim3 {
    let (linear, [width, height, _]) = (linear.into(), size.map(u64::from));
    if linear < width {
        return [linear as u32, 0, 0];
    }
    [linear % width, linear / width % height, linear / width / height].map(|index| index as u32)
}
