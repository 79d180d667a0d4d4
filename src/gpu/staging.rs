//! Copies between ordinary host memory and the device, on several threads.
//!
//! The bus reaches only page-locked memory, and one core fills that at a quarter of the bus's speed. So
//! the bytes go through a page-locked ring: helper threads copy chunks between it and the caller's memory,
//! while the calling thread drives the bus. Helpers never call the driver, whose lock would put them to sleep.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use parking_lot::Mutex;

use super::copy_threads::{ParallelCopy, is_back_to_back, with_helpers};
use super::device::Gpu;
use super::driver::Shared;
use super::event::DriverEvent;
use super::host_memory::{HUGE_PAGE, HostMemory, ask_for_huge_pages};
use super::stream::DriverStream;
use model::backend::{Direction, Memory};
use model::{Address, Result};

/// Less than this does not repay waking a thread.
const BYTES_PER_HELPER: usize = 512 << 10;
const MAX_ON_BUS: usize = 8;
const MAX_BATCH_BYTES: usize = 4 << 20;

const RING_BYTES: usize = 64 << 20;
/// Small chunks start the bus early. From here on a chunk is a huge page, which one thread then faults in.
const LARGE_COPY: usize = 32 << 20;
const SMALL_CHUNK: usize = 128 << 10;

/// The part of the ring that one copy uses.
#[derive(Clone, Copy)]
struct RingShape {
    start: usize,
    chunk: usize,
    slots: usize,
}

#[derive(Default)]
pub struct Staging {
    /// It is made on first need. One copy fills the bus, so callers take turns.
    bus: Mutex<Option<Bus>>,
}

impl Staging {
    /// # Safety
    /// The contract is that of `Backend::upload`.
    pub unsafe fn upload(&self, gpu: &'static Gpu, to: Address, from: &[u8]) -> Result<()> {
        // SAFETY: an upload only reads the host's bytes, and the caller vouches for the device's.
        unsafe { self.copy(gpu, Direction::ToDevice, to, from.as_ptr().cast_mut(), from.len()) }
    }

    /// # Safety
    /// The contract is that of `Backend::download`.
    pub unsafe fn download(&self, gpu: &'static Gpu, from: Address, to: &mut [u8]) -> Result<()> {
        if to.len() >= LARGE_COPY {
            ask_for_huge_pages(to.as_mut_ptr(), to.len());
        }
        // SAFETY: the host's bytes are ours to write, and the caller vouches for the device's.
        unsafe { self.copy(gpu, Direction::ToHost, from, to.as_mut_ptr(), to.len()) }
    }

    /// # Safety
    /// Both ranges must be valid until this returns.
    unsafe fn copy(
        &self,
        gpu: &'static Gpu,
        direction: Direction,
        device: Address,
        host: *mut u8,
        length: usize,
    ) -> Result<()> {
        let mut bus = self.bus.lock();
        let bus = match &mut *bus {
            Some(bus) => bus,
            empty => empty.insert(Bus::new(gpu)?),
        };
        let chunks = Arc::new(Chunks::new(direction, host, length, bus.ring.host(), bus.next_part(length)));
        let driven = with_helpers(chunks.clone(), length / BYTES_PER_HELPER, |helpers| {
            // A large chunk would keep the caller from the bus for too long.
            let caller_copies = length < LARGE_COPY || helpers < 4;
            // SAFETY: the caller vouches for the ranges, and the two waits below end all use of them.
            unsafe { bus.drive(&chunks, device, caller_copies) }
        });
        chunks.close();
        driven.and(bus.stream.synchronize())
    }
}

/// Copies between the caller's memory and page-locked memory. One core is the bottleneck of a middling copy, but
/// waking others takes longer than that. So most help only while such copies come back to back.
pub fn copy_on_host(to: &mut [u8], from: &[u8], direction: Direction) {
    const BYTES_PER_AWAKE_HELPER: usize = 32 << 10;
    let length = to.len();
    assert_eq!(from.len(), length);
    if length < 2 * BYTES_PER_AWAKE_HELPER {
        return to.copy_from_slice(from);
    }
    // Each thread should get a few chunks, so that all end together.
    let chunk = if length <= 256 << 10 { 16 << 10 } else { 32 << 10 };
    let (to, from) = (to.as_mut_ptr(), from.as_ptr().cast_mut());
    let (host, locked) = if direction == Direction::ToDevice { (from, to) } else { (to, from) };
    // As a ring that never wraps, the page-locked memory starts as far into a chunk as the caller's does.
    let shape = RingShape { start: 0, chunk, slots: length / chunk + 2 };
    let chunks =
        Arc::new(Chunks::new(direction, host, length, locked.wrapping_sub(host.addr() % chunk), shape));
    chunks.allowed.store(chunks.count, Release);
    let helpers =
        if is_back_to_back() { (length / BYTES_PER_AWAKE_HELPER).min(7) } else { length / BYTES_PER_HELPER };
    with_helpers(chunks.clone(), helpers, |_| while chunks.copy_one() {});
    chunks.close();
}

/// The host's half of one copy. Chunks are aligned in the caller's memory, so the first may be short.
struct Chunks {
    direction: Direction,
    host: Shared<*mut u8>,
    length: usize,
    ring: Shared<*mut u8>,
    shape: RingShape,
    count: usize,
    /// How many have been claimed by a thread, and how many the bus allows to be.
    claimed: AtomicUsize,
    allowed: AtomicUsize,
    /// For each slot, one more than the last chunk that was copied through it.
    copied: Box<[AtomicUsize]>,
}

impl Chunks {
    fn new(direction: Direction, host: *mut u8, length: usize, ring: *mut u8, shape: RingShape) -> Self {
        Self {
            direction,
            host: Shared(host),
            length,
            ring: Shared(ring),
            shape,
            count: (host.addr() % shape.chunk + length).div_ceil(shape.chunk),
            claimed: AtomicUsize::new(0),
            allowed: AtomicUsize::new(0),
            copied: (0..shape.slots).map(|_| AtomicUsize::new(0)).collect(),
        }
    }

    /// The bytes of the copy that these chunks hold, and where in the ring they start.
    fn locate(&self, chunks: Range<usize>) -> (Range<usize>, usize) {
        let RingShape { start, chunk, slots } = self.shape;
        let skew = self.host.0.addr() % chunk;
        let bytes = (chunks.start * chunk).saturating_sub(skew)..(chunks.end * chunk - skew).min(self.length);
        let in_ring = start + (bytes.start + skew) % (chunk * slots);
        (bytes, in_ring)
    }

    fn is_copied(&self, index: usize) -> bool {
        self.copied[index % self.shape.slots].load(Acquire) > index
    }

    /// Returns false if no chunk is ready.
    fn copy_one(&self) -> bool {
        let claim = |index| (index < self.allowed.load(Acquire)).then_some(index + 1);
        let Ok(index) = self.claimed.fetch_update(Relaxed, Relaxed, claim) else { return false };
        let (bytes, in_ring) = self.locate(index..index + 1);
        // SAFETY: the chunk is this thread's alone, the bus is done with its slot, and `close` waits for it.
        unsafe {
            let (host, slot) = (self.host.0.add(bytes.start), self.ring.0.wrapping_add(in_ring));
            match self.direction {
                Direction::ToDevice => copy_past_cache(host, slot, bytes.len()),
                Direction::ToHost => std::ptr::copy_nonoverlapping(slot, host, bytes.len()),
            }
        }
        self.copied[index % self.shape.slots].store(index + 1, Release);
        true
    }

    /// Returns once no thread will touch the caller's memory again, even after a failure.
    fn close(&self) {
        let claimed = self.claimed.swap(self.count, Relaxed);
        while !(claimed.saturating_sub(self.shape.slots)..claimed).all(|index| self.is_copied(index)) {
            std::thread::yield_now();
        }
    }
}

/// Leaves the bytes in memory rather than in this core's cache, where the bus would fetch them slowly.
///
/// # Safety
/// The contract is that of `copy_nonoverlapping`.
unsafe fn copy_past_cache(from: *const u8, to: *mut u8, bytes: usize) {
    const LINE: usize = 64;
    let head = if cfg!(target_arch = "x86_64") { to.align_offset(LINE).min(bytes) } else { bytes };
    let tail = head + (bytes - head) / LINE * LINE;
    // SAFETY: the three parts tile the range, the middle one is aligned, and its stores are fenced.
    unsafe {
        std::ptr::copy_nonoverlapping(from, to, head);
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::x86_64::{_mm_loadu_si128, _mm_sfence, _mm_stream_si128};
            for offset in (head..tail).step_by(16) {
                _mm_stream_si128(to.add(offset).cast(), _mm_loadu_si128(from.add(offset).cast()));
            }
            _mm_sfence();
        }
        std::ptr::copy_nonoverlapping(from.add(tail), to.add(tail), bytes - tail);
    }
}

impl ParallelCopy for Chunks {
    fn help(&self) {
        while self.claimed.load(Relaxed) < self.count {
            if !self.copy_one() {
                std::thread::yield_now();
            }
        }
    }
}

struct Bus {
    ring: HostMemory,
    gpu: &'static Gpu,
    stream: DriverStream,
    next_start: usize,
}

impl Bus {
    fn new(gpu: &'static Gpu) -> Result<Self> {
        Ok(Self {
            ring: HostMemory::allocate(gpu, RING_BYTES)?,
            next_start: 0,
            stream: gpu.spare_streams.take()?,
            gpu,
        })
    }

    /// Copies move on round the ring, as the bus is half as fast on memory that is still in a core's cache.
    fn next_part(&mut self, length: usize) -> RingShape {
        if length >= LARGE_COPY {
            return RingShape { start: 0, chunk: HUGE_PAGE, slots: RING_BYTES / HUGE_PAGE };
        }
        let slots = length.div_ceil(SMALL_CHUNK) + 1;
        let start = if self.next_start + slots * SMALL_CHUNK <= RING_BYTES { self.next_start } else { 0 };
        self.next_start = start + slots * SMALL_CHUNK;
        RingShape { start, chunk: SMALL_CHUNK, slots }
    }

    /// Moves all chunks across the bus, in batches. One side leads the other by at most the ring.
    ///
    /// # Safety
    /// The device's range must be valid until the stream is idle.
    unsafe fn drive(&self, chunks: &Chunks, device: Address, caller_copies: bool) -> Result<()> {
        let (count, RingShape { chunk, slots, .. }) = (chunks.count, chunks.shape);
        let batch = (chunks.length / 8).min(MAX_BATCH_BYTES).div_ceil(chunk).max(1);
        // Counts of chunks, each from the start with no gaps.
        let (mut copied, mut queued, mut crossed) = (0, 0, 0);
        let mut on_bus = VecDeque::<(DriverEvent, usize)>::with_capacity(MAX_ON_BUS);
        let _current = self.gpu.context.enter();
        while copied < count || crossed < count {
            copied += (copied..count).take_while(|&index| chunks.is_copied(index)).count();
            let (for_bus, for_host) = match chunks.direction {
                Direction::ToDevice => (copied, crossed + slots),
                Direction::ToHost => (copied + slots, crossed),
            };
            chunks.allowed.store(for_host.min(count), Release);
            let end = for_bus.min(count).min(queued + batch).min((queued + 1).next_multiple_of(slots));
            // While the bus has work, a fuller batch is worth waiting for.
            let is_worth_it = on_bus.len() < 2 || end == queued + batch || end == count || end % slots == 0;
            if end > queued && on_bus.len() < MAX_ON_BUS && is_worth_it {
                let (bytes, in_ring) = chunks.locate(queued..end);
                let (device, slot) = (device + bytes.start as u64, self.ring.address() + in_ring as u64);
                let (from, to) =
                    if chunks.direction == Direction::ToDevice { (slot, device) } else { (device, slot) };
                // SAFETY: the host is done with these slots, and the caller vouches for the device's range.
                unsafe { self.stream.copy(to, from, bytes.len()) }?;
                on_bus.push_back((DriverEvent::record(&self.gpu.events, &self.stream, false)?, end));
                queued = end;
            } else if let Some(&(ref event, end)) = on_bus.front()
                && event.has_passed()?
            {
                on_bus.pop_front();
                crossed = end;
            } else if !(caller_copies && chunks.copy_one()) {
                std::hint::spin_loop();
            }
        }
        Ok(())
    }
}

#[cfg(test)]
#[test]
fn chunks_tile_the_copy_and_stay_in_the_ring() {
    let shape = RingShape { start: 0, chunk: 8, slots: 4 };
    for (skew, length) in (0..8).flat_map(|skew| (1..80).map(move |length| (skew, length))) {
        let host = std::ptr::without_provenance_mut(64 + skew);
        let chunks = Chunks::new(Direction::ToDevice, host, length, std::ptr::null_mut(), shape);
        let mut next = 0;
        for index in 0..chunks.count {
            let (bytes, in_ring) = chunks.locate(index..index + 1);
            assert_eq!(
                (bytes.start, in_ring / 8, (in_ring + bytes.len() - 1) / 8),
                (next, index % 4, index % 4)
            );
            next = bytes.end;
        }
        assert_eq!(next, length);
    }
}
