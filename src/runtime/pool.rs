//! Device memory that arrays have given up: reused by size, and released once its work is done.

use std::collections::VecDeque;

use super::usage::{Fences, Usage};
use model::Access;
use model::backend::{DeviceInfo, Memory};

/// Up to this share of the card, and this many blocks, are kept for reuse.
const BUDGET_SHARE: u64 = 16;
const MAX_BLOCKS: usize = 64;
/// Dropped arrays come back by the ten thousand, and the driver takes microseconds over each. So any number
/// of blocks are kept while they hold little.
const LITTLE_BYTES: u64 = 64 << 20;
/// Up to this size, blocks come in eight sizes for each doubling, so that arrays of ever new sizes find one.
const ROUNDED_UP_TO: u64 = 32 << 20;
const SMALLEST_STEP: u64 = 256;
/// How many of the newest blocks an allocation looks at.
const BLOCKS_SEARCHED: usize = 2 * MAX_BLOCKS;

pub struct Block {
    pub memory: Box<dyn Memory>,
    pub capacity: u64,
    /// Whoever takes the block inherits this, and so is ordered after its last user.
    pub usage: Usage,
}

pub struct Pool {
    /// The oldest comes first.
    blocks: VecDeque<Block>,
    bytes: u64,
    budget: u64,
    /// A device that checks accesses reuses nothing, so that it can catch stale pointers and unwritten memory.
    reuses: bool,
}

impl Pool {
    pub fn new(device: &DeviceInfo) -> Self {
        Self {
            blocks: VecDeque::new(),
            bytes: 0,
            budget: device.total_memory / BUDGET_SHARE,
            reuses: !device.checks_accesses,
        }
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Whether the program has run so far ahead of the device that it should wait rather than take more.
    pub fn is_swollen(&self) -> bool {
        self.bytes > 2 * self.budget
    }

    #[inline]
    pub fn capacity_for(&self, bytes: u64) -> u64 {
        let is_rounded = self.reuses && bytes <= ROUNDED_UP_TO;
        if is_rounded {
            bytes.next_multiple_of((bytes.next_power_of_two() / 16).max(SMALLEST_STEP))
        } else {
            bytes
        }
    }

    /// The newest block for this size, since it is the likeliest to be in the card's cache.
    #[inline]
    pub fn take(&mut self, bytes: u64, must_be_idle: bool) -> Option<Block> {
        let recent = self.blocks.len().saturating_sub(if self.reuses { BLOCKS_SEARCHED } else { 0 })
            ..self.blocks.len();
        let capacity = self.capacity_for(bytes);
        let mut of_this_size = recent.filter(|&index| self.blocks[index].capacity == capacity);
        let index = match must_be_idle {
            // If the oldest is still busy, the rest will be too.
            true => of_this_size.next().filter(|&index| self.blocks[index].usage.is_idle()),
            false => of_this_size.next_back(),
        };
        self.remove(index?)
    }

    #[inline]
    pub fn put(&mut self, memory: Box<dyn Memory>, bytes: u64, usage: Usage) {
        let capacity = self.capacity_for(bytes);
        self.bytes += capacity;
        self.blocks.push_back(Block { memory, capacity, usage });
        self.release_excess();
    }

    #[inline]
    pub fn release_excess(&mut self) {
        while self.has_excess() && self.blocks.front().is_some_and(|oldest| oldest.usage.is_idle()) {
            self.remove(0);
        }
    }

    #[inline]
    fn has_excess(&self) -> bool {
        let is_crowded = self.blocks.len() > MAX_BLOCKS && self.bytes > LITTLE_BYTES;
        !self.reuses || self.bytes > self.budget || is_crowded
    }

    pub fn release_idle(&mut self) {
        self.blocks.retain(|block| !block.usage.is_idle());
        self.bytes = self.blocks.iter().map(|block| block.capacity).sum();
    }

    /// The work that keeps the oldest block from being released.
    pub fn oldest_work(&self) -> Option<Fences> {
        self.blocks.front().map(|block| block.usage.conflicts(Access::Write))
    }

    pub fn drain(&mut self) -> impl Iterator<Item = Box<dyn Memory>> {
        self.bytes = 0;
        self.blocks.drain(..).map(|block| block.memory)
    }

    #[inline]
    fn remove(&mut self, index: usize) -> Option<Block> {
        self.blocks.remove(index).inspect(|block| self.bytes -= block.capacity)
    }
}

#[cfg(test)]
#[test]
fn many_small_blocks_are_kept_and_few_large_ones() {
    struct Nowhere;
    impl Memory for Nowhere {
        fn address(&self) -> model::Address {
            0
        }
    }
    let reused_of = |count: usize, bytes: u64| {
        let mut pool = Pool { blocks: VecDeque::new(), bytes: 0, budget: 1 << 32, reuses: true };
        (0..count).for_each(|_| pool.put(Box::new(Nowhere), bytes, Usage::default()));
        std::iter::from_fn(|| pool.take(bytes, false)).count()
    };
    assert_eq!(reused_of(100_000, 7), 100_000);
    assert_eq!(reused_of(1 << 20, 512), 1 << 17);
    assert_eq!(reused_of(1000, 2 << 20), MAX_BLOCKS);
    assert_eq!(reused_of(1000, 1 << 30), 4);
}
