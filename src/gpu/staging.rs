//! Copies between ordinary host memory and the device, on several threads.
//!
//! The bus reaches only page-locked memory, and one core fills that at a quarter of the bus's speed. So
//! the bytes go through a page-locked ring: helper threads copy chunks between it and the caller's memory,
//! while the calling thread drives the bus. Helpers never call the driver, whose lock would put them to sleep.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::driver::{Context, Shared};
use super::memory::HostMemory;
use super::queue::{GpuEvent, Stream};
use crate::backend::Memory;
use crate::model::{Address, Result};

const HUGE_PAGE: usize = 2 << 20;
const MAX_HELPERS: usize = 12;
/// Less than this does not repay waking a thread.
const BYTES_PER_HELPER: usize = 512 << 10;
const MAX_ON_BUS: usize = 8;
const MAX_BATCH_BYTES: usize = 4 << 20;

#[derive(Clone, Copy)]
struct RingShape {
    chunk: usize,
    slots: usize,
}

/// Small chunks start the bus early. Large ones give each thread whole huge pages to fault in.
const RINGS: [RingShape; 2] =
    [RingShape { chunk: 128 << 10, slots: 128 }, RingShape { chunk: HUGE_PAGE, slots: 32 }];
const LARGE_COPY: usize = 32 << 20;

/// Without threads, the caller does all the work.
static HELPERS: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let count = (std::thread::available_parallelism().ok()?.get() - 1).min(MAX_HELPERS);
    let builder = ThreadPoolBuilder::new().num_threads(count).thread_name(|_| "cuda-copy".into());
    (count > 0).then(|| builder.build().ok())?
});

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Up,
    Down,
}

pub struct Staging {
    context: Context,
    /// Made on first need. One copy fills the bus, so callers take turns.
    buses: Mutex<[Option<Bus>; 2]>,
}

impl Staging {
    pub fn new(context: Context) -> Self {
        Self { context, buses: Mutex::default() }
    }

    /// # Safety
    /// As `Backend::upload`.
    pub unsafe fn upload(&self, to: Address, from: &[u8]) -> Result<()> {
        // SAFETY: an upload only reads the host's bytes, and the caller vouches for the device's.
        unsafe { self.copy(Direction::Up, to, from.as_ptr().cast_mut(), from.len()) }
    }

    /// # Safety
    /// As `Backend::download`.
    pub unsafe fn download(&self, from: Address, to: &mut [u8]) -> Result<()> {
        ask_for_huge_pages(to);
        // SAFETY: the host's bytes are ours to write, and the caller vouches for the device's.
        unsafe { self.copy(Direction::Down, from, to.as_mut_ptr(), to.len()) }
    }

    /// # Safety
    /// Both ranges must be valid until this returns.
    unsafe fn copy(&self, direction: Direction, device: Address, host: *mut u8, length: usize) -> Result<()> {
        let size = usize::from(length >= LARGE_COPY);
        let mut buses = self.buses.lock();
        let bus = match &mut buses[size] {
            Some(bus) => bus,
            empty => empty.insert(Bus::new(self.context, RINGS[size])?),
        };
        let chunks = Arc::new(Chunks::new(direction, host, length, bus.ring.host(), RINGS[size]));
        let helpers =
            HELPERS.as_ref().map_or(0, |pool| pool.current_num_threads().min(length / BYTES_PER_HELPER));
        recruit(&chunks, helpers);
        // A large chunk would keep the caller from the bus for too long.
        let caller_copies = size == 0 || helpers < 4;
        // SAFETY: the caller vouches for the ranges, and the two waits below end all use of them.
        let driven = unsafe { bus.drive(&chunks, device, caller_copies) };
        chunks.close();
        driven.and(bus.stream.synchronize())
    }
}

/// Waking a thread takes a while, so those that are woken wake the rest. One that comes late finds no work.
fn recruit(chunks: &Arc<Chunks>, helpers: usize) {
    let Some(pool) = HELPERS.as_ref() else { return };
    let groups = helpers.min(3);
    for group in 0..groups {
        let (chunks, size) = (chunks.clone(), (helpers + group) / groups);
        pool.spawn(move || {
            recruit(&chunks, if chunks.has_unclaimed() { size - 1 } else { 0 });
            while chunks.has_unclaimed() {
                if !chunks.copy_one() {
                    std::thread::yield_now();
                }
            }
        });
    }
}

/// A new typed array has no pages yet, and taking them 4 KiB at a time would halve the speed.
fn ask_for_huge_pages(memory: &mut [u8]) {
    let skipped = memory.as_ptr().align_offset(HUGE_PAGE).min(memory.len());
    let whole_pages = (memory.len() - skipped) / HUGE_PAGE * HUGE_PAGE;
    if whole_pages > 0 && memory.len() >= LARGE_COPY {
        #[cfg(target_os = "linux")]
        // SAFETY: the range lies in `memory`, and the advice changes no contents.
        unsafe {
            libc::madvise(memory[skipped..].as_mut_ptr().cast(), whole_pages, libc::MADV_HUGEPAGE)
        };
    }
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
        let RingShape { chunk, slots } = self.shape;
        let skew = self.host.0.addr() % chunk;
        let bytes = (chunks.start * chunk).saturating_sub(skew)..(chunks.end * chunk - skew).min(self.length);
        let in_ring = (bytes.start + skew) % (chunk * slots);
        (bytes, in_ring)
    }

    fn has_unclaimed(&self) -> bool {
        self.claimed.load(Relaxed) < self.count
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
            let (host, slot) = (self.host.0.add(bytes.start), self.ring.0.add(in_ring));
            let (from, to) = if self.direction == Direction::Up { (host, slot) } else { (slot, host) };
            std::ptr::copy_nonoverlapping(from, to, bytes.len());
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

struct Bus {
    ring: HostMemory,
    stream: Stream,
    events: Vec<GpuEvent>,
}

impl Bus {
    fn new(context: Context, RingShape { chunk, slots }: RingShape) -> Result<Self> {
        let events = (0..MAX_ON_BUS).map(|_| GpuEvent::new(context, false)).collect::<Result<_>>()?;
        Ok(Self {
            ring: HostMemory::allocate(context, chunk * slots)?,
            stream: Stream::new(context)?,
            events,
        })
    }

    /// Moves all chunks across the bus, in batches. One side leads the other by at most the ring.
    ///
    /// # Safety
    /// The device's range must be valid until the stream is idle.
    unsafe fn drive(&self, chunks: &Chunks, device: Address, caller_copies: bool) -> Result<()> {
        let (count, RingShape { chunk, slots }) = (chunks.count, chunks.shape);
        let batch = (chunks.length / 8).min(MAX_BATCH_BYTES).div_ceil(chunk).max(1);
        // Counts of chunks, each from the start with no gaps.
        let (mut copied, mut queued, mut crossed) = (0, 0, 0);
        let mut on_bus = VecDeque::<(&GpuEvent, usize)>::with_capacity(MAX_ON_BUS);
        let mut events = self.events.iter().cycle();
        self.stream.context.enter();
        while copied < count || crossed < count {
            copied += (copied..count).take_while(|&index| chunks.is_copied(index)).count();
            let (for_bus, for_host) = match chunks.direction {
                Direction::Up => (copied, crossed + slots),
                Direction::Down => (copied + slots, crossed),
            };
            chunks.allowed.store(for_host.min(count), Release);
            let end = for_bus.min(count).min(queued + batch).min((queued + 1).next_multiple_of(slots));
            // While the bus has work, a fuller batch is worth waiting for.
            let is_worth_it = on_bus.len() < 2 || end == queued + batch || end == count || end % slots == 0;
            if end > queued && on_bus.len() < MAX_ON_BUS && is_worth_it {
                let (bytes, in_ring) = chunks.locate(queued..end);
                let (device, slot) = (device + bytes.start as u64, self.ring.address() + in_ring as u64);
                let (from, to) =
                    if chunks.direction == Direction::Up { (slot, device) } else { (device, slot) };
                // SAFETY: the host is done with these slots, and the caller vouches for the device's range.
                unsafe { self.stream.copy(to, from, bytes.len()) }?;
                let event = events.next().expect("a cycle has no end");
                self.stream.record(event)?;
                on_bus.push_back((event, end));
                queued = end;
            } else if let Some(&(event, end)) = on_bus.front()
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
    let shape = RingShape { chunk: 8, slots: 4 };
    for (skew, length) in (0..8).flat_map(|skew| (1..80).map(move |length| (skew, length))) {
        let host = std::ptr::without_provenance_mut(64 + skew);
        let chunks = Chunks::new(Direction::Up, host, length, std::ptr::null_mut(), shape);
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
