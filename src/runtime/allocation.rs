//! Getting memory, and getting it back from objects that JavaScript has dropped.

use std::rc::Rc;

use model::{Error, Result};

use super::backing::Backing;
use super::context::Context;
use super::garbage::Need;
use super::pool::Block;
use super::resource::Resource;
use super::span::Span;
use super::usage::Usage;

pub const OUT_OF_MEMORY: &str = "CUDA_ERROR_OUT_OF_MEMORY";

/// Whether work that is still queued may stand before the first use of new memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Readiness {
    InOrder,
    /// This is `InOrder` for a promise, which must not wait for a program that has run ahead of the device.
    Promised,
    Now,
}

pub struct MemoryReport {
    pub free: u64,
    pub total: u64,
    pub live: u64,
    pub pooled: u64,
}

impl Context {
    /// Looks for garbage each time the arrays have doubled, and more often as the device fills up: some drivers
    /// never refuse an allocation, and page to the host instead.
    #[inline]
    pub(super) fn collect_if_grown(&self, coming_bytes: u64) {
        if self.resources.holdings.is_collection_due(coming_bytes) {
            self.collect_for(coming_bytes);
        }
    }

    #[cold]
    fn collect_for(&self, coming_bytes: u64) {
        let (holdings, capacity) = (&self.resources.holdings, self.info().total_memory);
        let headroom = || {
            let free = self.backend().memory_info().map_or(0, |memory| memory.free + memory.spare);
            let room =
                (free + self.resources.pool.borrow().bytes()).min(capacity.saturating_sub(holdings.total()));
            room.saturating_sub(coming_bytes)
        };
        let is_short =
            || headroom() < capacity / 4 && holdings.total() + coming_bytes > holdings.known_to_fit.get();
        let growth = holdings.growth();
        let need = match growth {
            _ if is_short() => Need::Urgent,
            growth if growth > capacity / 4 => Need::Pressing,
            _ => Need::Routine,
        };
        let is_enough = || holdings.growth() <= growth / 2;
        if self.collector.collect(need, is_enough) {
            holdings.note_all_live(coming_bytes);
        }
        let step = if is_enough() { holdings.low_water.get().max(capacity / 16) } else { capacity / 32 };
        let step = step.min(headroom() / 2).max(capacity / 256);
        holdings.allowed_growth.set(holdings.growth() + coming_bytes + step);
    }

    #[inline]
    pub(super) fn allocate(self: &Rc<Self>, bytes: u64, readiness: Readiness) -> Result<Span> {
        if bytes == 0 {
            return Ok(Span::whole(Resource::new(
                &self.resources,
                Backing::Nothing,
                (0, 0),
                Usage::default(),
            )));
        }
        // A busy block would tie the new array to its last user's stream, and so stop the two overlapping.
        let mut pool = self.resources.pool.borrow_mut();
        let must_be_idle = readiness == Readiness::Now || self.has_many_streams() && !pool.is_swollen();
        let reused = pool.take(bytes, must_be_idle);
        drop(pool);
        let Block { memory, usage, .. } = reused.map_or_else(|| self.new_block(bytes, readiness), Ok)?;
        self.resources.holdings.device.set(self.resources.holdings.device.get() + bytes);
        let range = (memory.address(), bytes);
        Ok(Span::whole(Resource::new(&self.resources, Backing::Device(memory), range, usage)))
    }

    /// No queued work uses the block that this gives.
    fn new_block(&self, bytes: u64, readiness: Readiness) -> Result<Block> {
        if bytes > self.info().total_memory {
            return Err(self.out_of_memory(bytes));
        }
        self.collect_if_grown(bytes);
        self.tidy();
        while readiness != Readiness::Promised && self.resources.pool.borrow().is_swollen() {
            let oldest = self.resources.pool.borrow().oldest_work();
            self.block_until(&oldest.unwrap_or_default())?;
            self.resources.pool.borrow_mut().release_excess();
        }
        let capacity = self.resources.pool.borrow().capacity_for(bytes);
        match self.with_room(|| self.backend().allocate(capacity)) {
            Err(error) if error.has_code(OUT_OF_MEMORY) => Err(self.out_of_memory(bytes)),
            memory => Ok(Block { memory: memory?, capacity, usage: Usage::default() }),
        }
    }

    /// Makes something that takes device memory. While that runs out, gives up what this thread can spare,
    /// cheapest first: idle memory, then garbage and FFT plans, then what queued work still uses.
    pub(super) fn with_room<T>(&self, make: impl Fn() -> Result<T>) -> Result<T> {
        let mut failures = 0;
        loop {
            let refusal = match make() {
                Err(error) if error.has_code(OUT_OF_MEMORY) => error,
                made => return made,
            };
            failures += 1;
            if failures == 2 {
                self.plans.take();
                self.collector.collect_all();
                self.resources.holdings.note_all_live(0);
            } else if failures > 2 {
                let oldest = self.resources.pool.borrow().oldest_work();
                let Some(work) = oldest.or_else(|| self.resources.deferred.borrow().oldest_work()) else {
                    // A failed request can leave the backend holding all that it found.
                    self.backend().trim();
                    return Err(refusal);
                };
                self.block_until(&work)?;
            }
            self.give_up_idle_memory();
        }
    }

    pub(super) fn give_up_idle_memory(&self) {
        self.resources.deferred.borrow_mut().release_all_idle();
        self.resources.pool.borrow_mut().release_idle();
        self.backend().trim();
        self.tidy();
    }

    /// Whether a load may go on in the background, where running out of memory could not be put right.
    pub(super) fn may_load_in_background(&self, bytes: u64) -> bool {
        const MARGIN: u64 = 512 << 20;
        !self.debug.get() && self.backend().memory_info().is_ok_and(|memory| memory.free > bytes + MARGIN)
    }

    pub fn memory_report(&self) -> Result<MemoryReport> {
        self.collector.host.sweep();
        self.tidy();
        let memory = self.backend().memory_info()?;
        Ok(MemoryReport {
            free: memory.free,
            total: self.info().total_memory,
            live: self.resources.holdings.device.get(),
            pooled: self.resources.pool.borrow().bytes() + memory.spare + self.plans.borrow().bytes(),
        })
    }

    #[cold]
    fn out_of_memory(&self, bytes: u64) -> Error {
        let free = self.backend().memory_info().map_or(0, |memory| memory.free);
        let (device, total, live) =
            (self.device.id, self.info().total_memory, self.resources.holdings.device.get());
        let kept = match self.resources.addresses.kept_bytes() {
            0 => String::new(),
            kept => format!(", of which {kept} wait for free() since their `address` was read"),
        };
        let message = format!(
            "out of memory: asked for {bytes} bytes, but {device} has {free} free of {total}; this thread's arrays hold {live}{kept}"
        );
        Error::cuda(OUT_OF_MEMORY, message)
    }
}
