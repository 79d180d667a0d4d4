//! Device memory that arrays have given up: reused by size, and released once its work is done.

use std::collections::VecDeque;

use super::usage::{Fences, Usage};
use crate::backend::{DeviceInfo, Memory};
use crate::model::Access;

/// Up to this share of the card, and this many blocks, are kept for reuse.
const BUDGET_SHARE: u64 = 16;
const MAX_BLOCKS: usize = 64;

pub struct Block {
    pub memory: Box<dyn Memory>,
    pub bytes: u64,
    /// Whoever takes the block inherits this, and so is ordered after its last user.
    pub usage: Usage,
}

pub struct Pool {
    /// Oldest first.
    blocks: VecDeque<Block>,
    bytes: u64,
    budget: u64,
    /// The CPU device reuses nothing, so that it can catch stale pointers and poison fresh memory.
    reuses: bool,
}

impl Pool {
    pub fn new(device: &DeviceInfo) -> Self {
        Self {
            blocks: VecDeque::new(),
            bytes: 0,
            budget: device.total_memory / BUDGET_SHARE,
            reuses: device.is_gpu,
        }
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Whether the program has run so far ahead of the device that it should wait rather than take more.
    pub fn is_swollen(&self) -> bool {
        self.bytes > 2 * self.budget
    }

    /// The newest block of this size, since it is the likeliest to be in the card's cache.
    #[inline]
    pub fn take(&mut self, bytes: u64, must_be_idle: bool) -> Option<Block> {
        let recent =
            self.blocks.len().saturating_sub(if self.reuses { 2 * MAX_BLOCKS } else { 0 })..self.blocks.len();
        let mut of_this_size = recent.filter(|&index| self.blocks[index].bytes == bytes);
        let index = match must_be_idle {
            // If the oldest is still busy, the rest will be too.
            true => of_this_size.next().filter(|&index| self.blocks[index].usage.is_idle()),
            false => of_this_size.next_back(),
        };
        self.remove(index?)
    }

    #[inline]
    pub fn put(&mut self, block: Block) {
        self.bytes += block.bytes;
        self.blocks.push_back(block);
        self.release_excess();
    }

    #[inline]
    pub fn release_excess(&mut self) {
        while (!self.reuses || self.bytes > self.budget || self.blocks.len() > MAX_BLOCKS)
            && self.blocks.front().is_some_and(|oldest| oldest.usage.is_idle())
        {
            self.remove(0);
        }
    }

    pub fn release_idle(&mut self) {
        self.blocks.retain(|block| !block.usage.is_idle());
        self.bytes = self.blocks.iter().map(|block| block.bytes).sum();
    }

    /// The work that keeps the oldest block from being released.
    pub fn oldest_work(&self) -> Option<Fences> {
        self.blocks.front().map(|block| block.usage.conflicts(Access::Write))
    }

    pub fn drain(&mut self) -> impl Iterator<Item = Box<dyn Memory>> {
        self.bytes = 0;
        self.blocks.drain(..).map(|block| block.memory)
    }

    fn remove(&mut self, index: usize) -> Option<Block> {
        self.blocks.remove(index).inspect(|block| self.bytes -= block.bytes)
    }
}
