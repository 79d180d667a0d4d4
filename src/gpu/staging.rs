//! Copies between ordinary host memory and the device, on several threads.
//!
//! The bus reaches only page-locked memory, and one core fills that at a fifth of the bus's speed. So each
//! thread takes chunks through two page-locked buffers, filling one while the other is on the bus.

use std::sync::{Mutex, OnceLock, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::driver::Context;
use super::memory::HostMemory;
use super::queue::{GpuEvent, Stream};
use crate::backend::Memory;
use crate::model::{Address, Error, Result};

const MAX_LANES: usize = 12;
const MAX_CHUNK: usize = 2 << 20;
const MIN_CHUNK: usize = 256 << 10;
/// Less than this does not repay waking a thread.
const BYTES_PER_LANE: usize = 512 << 10;

pub struct Staging {
    context: Context,
    /// Made on first need. One copy fills the bus, so callers take turns.
    lanes: Mutex<Vec<Lane>>,
    threads: OnceLock<std::result::Result<ThreadPool, String>>,
}

impl Staging {
    pub fn new(context: Context) -> Self {
        Self { context, lanes: Mutex::default(), threads: OnceLock::new() }
    }

    /// # Safety
    /// As `Backend::upload`.
    pub unsafe fn upload(&self, to: Address, from: &[u8]) -> Result<()> {
        let (lanes, chunk) = plan(from.len());
        // SAFETY: the chunks lie in the caller's range.
        self.spread(lanes, (to..).step_by(chunk).zip(from.chunks(chunk)), |lane, next| unsafe {
            lane.upload(next)
        })
    }

    /// # Safety
    /// As `Backend::download`.
    pub unsafe fn download(&self, from: Address, to: &mut [u8]) -> Result<()> {
        ask_for_huge_pages(to);
        let (lanes, chunk) = plan(to.len());
        let chunks = (from..).step_by(chunk).zip(to.chunks_mut(chunk));
        // SAFETY: the chunks lie in the caller's range.
        self.spread(lanes, chunks, |lane, next| unsafe { lane.download(next) })
    }

    /// Runs `work` on `count` lanes, which take chunks as they come free. The caller's thread is one.
    fn spread<T>(
        &self,
        count: usize,
        chunks: impl Iterator<Item = T> + Send,
        work: impl Fn(&Lane, &dyn Fn() -> Option<T>) -> Result<()> + Sync,
    ) -> Result<()> {
        let mut lanes = self.lanes.lock().unwrap_or_else(PoisonError::into_inner);
        while lanes.len() < count {
            lanes.push(Lane::new(self.context)?);
        }
        let (chunks, failure) = (Mutex::new(chunks), OnceLock::new());
        let run = |lane: &Lane| {
            self.context.enter();
            let worked = work(lane, &|| chunks.lock().unwrap_or_else(PoisonError::into_inner).next());
            if let Err(error) = worked.and(lane.stream.synchronize()) {
                failure.get_or_init(|| error);
            }
        };
        match &lanes[..count] {
            [only] => run(only),
            lanes => self.threads()?.in_place_scope(|scope| {
                lanes[1..].iter().for_each(|lane| scope.spawn(|_| run(lane)));
                run(&lanes[0]);
            }),
        }
        failure.into_inner().map_or(Ok(()), Err)
    }

    fn threads(&self) -> Result<&ThreadPool> {
        let threads = self.threads.get_or_init(|| {
            let builder = ThreadPoolBuilder::new().num_threads(lane_limit() - 1);
            builder.thread_name(|_| "cuda-copy".into()).build().map_err(|error| error.to_string())
        });
        threads.as_ref().map_err(|error| Error::cuda("CUDA_ERROR_OPERATING_SYSTEM", error))
    }
}

fn lane_limit() -> usize {
    static LIMIT: OnceLock<usize> = OnceLock::new();
    *LIMIT.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from).min(MAX_LANES))
}

/// The number of lanes, and a chunk size that gives each a few turns.
fn plan(bytes: usize) -> (usize, usize) {
    let lanes = (bytes / BYTES_PER_LANE).clamp(1, lane_limit());
    (lanes, (bytes / lanes / 4).next_power_of_two().clamp(MIN_CHUNK, MAX_CHUNK))
}

/// A new typed array has no pages yet, and taking them 4 KiB at a time would halve the speed.
fn ask_for_huge_pages(memory: &mut [u8]) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = memory.as_ptr().align_offset(HUGE_PAGE).min(memory.len());
    let whole_pages = (memory.len() - skipped) / HUGE_PAGE * HUGE_PAGE;
    if whole_pages > 0 {
        #[cfg(target_os = "linux")]
        // SAFETY: the range lies in `memory`, and the advice changes no contents.
        unsafe {
            libc::madvise(memory[skipped..].as_mut_ptr().cast(), whole_pages, libc::MADV_HUGEPAGE)
        };
    }
}

struct Lane {
    stream: Stream,
    buffers: [Buffer; 2],
}

struct Buffer {
    memory: HostMemory,
    /// Recorded after the copy that uses the memory.
    copied: GpuEvent,
}

impl Lane {
    fn new(context: Context) -> Result<Self> {
        let buffer = || -> Result<_> {
            Ok(Buffer {
                memory: HostMemory::allocate(context, MAX_CHUNK)?,
                copied: GpuEvent::new(context, false)?,
            })
        };
        Ok(Self { stream: Stream::new(context)?, buffers: [buffer()?, buffer()?] })
    }

    /// # Safety
    /// Each chunk's device range must be valid, and it must fit a buffer.
    unsafe fn upload<'a>(&self, next: &dyn Fn() -> Option<(Address, &'a [u8])>) -> Result<()> {
        for (turn, (to, chunk)) in std::iter::from_fn(next).enumerate() {
            let Buffer { memory, copied } = &self.buffers[turn % 2];
            if turn >= 2 {
                copied.wait()?;
            }
            // SAFETY: the chunk fits, and the buffer's last copy is done.
            unsafe {
                std::ptr::copy_nonoverlapping(chunk.as_ptr(), memory.host(), chunk.len());
                self.stream.copy(to, memory.address(), chunk.len())?;
            }
            self.stream.record(copied)?;
        }
        Ok(())
    }

    /// # Safety
    /// As `upload`.
    unsafe fn download<'a>(&self, next: &dyn Fn() -> Option<(Address, &'a mut [u8])>) -> Result<()> {
        let start = |Buffer { memory, copied }: &Buffer| -> Result<_> {
            let Some((from, chunk)) = next() else { return Ok(None) };
            // SAFETY: the chunk fits, and the buffer has been emptied.
            unsafe { self.stream.copy(memory.address(), from, chunk.len()) }?;
            self.stream.record(copied).map(|()| Some(chunk))
        };
        let [mut current, mut other] = self.buffers.each_ref();
        let mut arriving = start(current)?;
        while let Some(chunk) = arriving {
            arriving = start(other)?;
            current.copied.wait()?;
            // SAFETY: the buffer now holds this chunk.
            unsafe { std::ptr::copy_nonoverlapping(current.memory.host(), chunk.as_mut_ptr(), chunk.len()) };
            std::mem::swap(&mut current, &mut other);
        }
        Ok(())
    }
}
