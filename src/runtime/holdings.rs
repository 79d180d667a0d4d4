//! How much memory one thread's arrays hold on a device, and how that has grown since the last garbage collection.

use std::cell::Cell;

/// All of these count bytes.
#[derive(Default)]
pub struct Holdings {
    pub device: Cell<u64>,
    pub pinned: Cell<u64>,
    /// This is the least that the arrays have held since the last full collection. The rest may be garbage.
    pub low_water: Cell<u64>,
    /// Garbage is next looked for when they have grown this far past `low_water`.
    pub allowed_growth: Cell<u64>,
    /// This is the most that they have held after a full collection.
    pub known_to_fit: Cell<u64>,
}

impl Holdings {
    pub fn new(total_memory: u64) -> Self {
        Self { allowed_growth: Cell::new(total_memory / 16), ..Self::default() }
    }

    #[inline]
    pub fn total(&self) -> u64 {
        self.device.get() + self.pinned.get()
    }

    #[inline]
    pub fn growth(&self) -> u64 {
        self.total() - self.low_water.get()
    }

    #[inline]
    pub fn is_collection_due(&self, coming_bytes: u64) -> bool {
        self.growth() + coming_bytes > self.allowed_growth.get()
    }

    #[inline]
    pub fn note_released(&self) {
        self.low_water.set(self.low_water.get().min(self.total()));
    }

    pub fn note_all_live(&self, coming_bytes: u64) {
        self.low_water.set(self.total());
        self.known_to_fit.set(self.known_to_fit.get().max(self.total() + coming_bytes));
    }
}
