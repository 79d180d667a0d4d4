//! Spreads a launch's blocks over the queue's thread and any helpers that are free.
//!
//! A thread runs one block at a time. When all its blocks are polling, they may be waiting for one that has
//! not started, so it takes on more. That serves a grid's barrier too, with any number of threads.

use std::any::Any;
use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::{Mutex, RwLock};

use super::block::Block;
use super::checkers::{BlockChecker, GridChecker};
use super::job::Job;
use super::machine::Op;
use super::time_slice::Pause;
use crate::code::Code;
use crate::engine::Engine;
use crate::errors::without_panic;
use crate::heap::Role;
use crate::program::CpuKernel;
use crate::slot::LANES;
use model::backend::Launch;
use model::{Error, Result};

/// This many operations on a warp take about as long as waking a helper.
const WORTH_SHARING: u64 = 10_000;
/// This bounds the blocks that one thread keeps going, unless the launch is cooperative.
const RESIDENT_BYTES: usize = 256 << 20;
/// After this many rounds in which all blocks poll, the thread lets another have its core.
const POLLS_BEFORE_YIELD: u32 = 16;
/// Poison can make a loop endless. So a launch that has read some is given this many more polls, or a sixteenth as
/// many time slices.
const PATIENCE: u32 = 1024;
/// Cooperative groups keep a size and a counter there.
const WORKSPACE_BYTES: u64 = 256;

/// A launch, with how far the threads have got through its blocks.
struct Grid {
    job: Job,
    kernel: Arc<CpuKernel>,
    /// A thread claims this many blocks at once.
    batch: u64,
    unclaimed: AtomicU64,
    cancelled: Arc<AtomicBool>,
    /// Blocks before it still run, so that the same fault is reported however threads are timed.
    first_faulty: AtomicU64,
    fault: Mutex<Option<Error>>,
    /// Helpers hold it for reading while they work.
    helping: RwLock<()>,
}

pub fn run_grid(engine: &Engine, launch: &Launch, cancelled: &Arc<AtomicBool>) -> Result<()> {
    let kernel: Arc<dyn Any + Send + Sync> = launch.kernel.as_ref().clone();
    let kernel = kernel.downcast::<CpuKernel>().expect("the kernel belongs to the CPU device");
    let workspace =
        launch.cooperative.then(|| engine.heap.allocate(WORKSPACE_BYTES, Role::Host)).transpose()?;
    let helpers = engine.helpers.as_ref().map_or(0, |pool| pool.current_num_threads() as u64);
    let blocks = launch.grid.iter().map(|&length| u64::from(length)).product();
    let mut params = launch.params.to_vec();
    params.resize(kernel.description.metadata.param_bytes, 0);
    let job = Job {
        kernel: kernel.description.clone(),
        heap: engine.heap.clone(),
        state: engine.state.clone(),
        grid: launch.grid,
        block: launch.block,
        shared_bytes: launch.shared_bytes,
        params,
        workspace: workspace.as_ref().map_or(0, |lease| lease.allocation.start),
        blocks,
        checks: launch.checks.clone(),
    };
    let grid = Arc::new(Grid {
        job,
        kernel,
        batch: (blocks / (16 * (helpers + 1))).clamp(1, 64),
        unclaimed: AtomicU64::new(0),
        cancelled: cancelled.clone(),
        first_faulty: AtomicU64::new(u64::MAX),
        fault: Mutex::new(None),
        helping: RwLock::new(()),
    });
    if let Some(pool) = engine.helpers.as_ref().filter(|_| launch.checks.is_none() && grid.is_worth_sharing())
    {
        for _ in 0..helpers.min(blocks - 1) {
            // Another queue's kernel may hold the helpers for long, so nothing waits for them to begin.
            let grid = Arc::downgrade(&grid);
            pool.spawn(move || {
                if let Some(grid) = grid.upgrade() {
                    let _helping = grid.helping.read();
                    grid.work();
                }
            });
        }
    }
    grid.work();
    grid.unclaimed.store(blocks, Ordering::Relaxed);
    drop(grid.helping.write());
    grid.fault.lock().take().map_or(Ok(()), Err)
}

impl Grid {
    fn code(&self) -> &Code<Op> {
        &self.kernel.decoded.code
    }

    fn is_worth_sharing(&self) -> bool {
        let ops = || self.code().routines[0].blocks.iter().map(|block| block.ops.len() + 1).sum::<usize>();
        !self.job.metadata().is_straight
            || self.job.blocks.saturating_mul((self.job.warps() * ops()) as u64) > WORTH_SHARING
    }

    fn max_resident(&self) -> usize {
        let (job, metadata) = (&self.job, self.job.metadata());
        let warps = job.warps() * LANES * self.code().routines[0].stack_bytes();
        let bytes =
            warps + (metadata.block_bytes + metadata.static_shared_bytes() + job.shared_bytes) as usize;
        if job.workspace == 0 { (RESIDENT_BYTES / (bytes + 4096)).max(1) } else { usize::MAX }
    }

    fn claim(&self, claimed: &mut Range<u64>) -> Option<u64> {
        if claimed.is_empty() {
            let start = self.unclaimed.fetch_add(self.batch, Ordering::Relaxed);
            *claimed = start..self.job.blocks.min(start + self.batch);
        }
        let is_wanted = |&index: &u64| index < self.first_faulty.load(Ordering::Relaxed);
        claimed.next().filter(|index| is_wanted(index) && !self.cancelled.load(Ordering::Relaxed))
    }

    fn work(&self) {
        let mut running = 0;
        let checker = self.job.checks.is_some().then(Rc::<RefCell<GridChecker>>::default);
        let result = without_panic(|| self.run_blocks(checker.as_ref(), &mut running));
        if let Some(error) = result.err().or_else(|| checker?.take().uninitialized_read) {
            let mut fault = self.fault.lock();
            if running < self.first_faulty.fetch_min(running, Ordering::Relaxed) {
                *fault = Some(error);
            }
        }
    }

    fn run_blocks(&self, checker: Option<&Rc<RefCell<GridChecker>>>, running: &mut u64) -> Result<()> {
        let (mut resident, mut claimed) = (Vec::<Block>::new(), 0..0);
        let (mut wanted, mut polling_rounds) = (1, 0);
        let mut patience = PATIENCE;
        let has_read_poison = || checker.is_some_and(|it| it.borrow().uninitialized_read.is_some());
        loop {
            while resident.len() < wanted
                && let Some(index) = self.claim(&mut claimed)
            {
                let checker = checker.map(|shared| Box::new(BlockChecker::new(&self.job, shared.clone())));
                let mut block = Block::new(&self.job, self.code(), checker);
                block.start(index);
                resident.push(block);
            }
            if resident.is_empty() {
                return Ok(());
            }
            let (mut place, mut are_all_polling) = (0, true);
            while let Some(block) = resident.get_mut(place) {
                *running = block.index;
                let pause = match block.run() {
                    // The poison may have caused this fault, and another block may still show a race.
                    Err(error) if has_read_poison() && !error.has_code("DATA_RACE") => {
                        resident.swap_remove(place);
                        continue;
                    }
                    result => result?,
                };
                if let Some(pause) = pause.filter(|_| has_read_poison()) {
                    patience =
                        patience.saturating_sub(if pause == Pause::Polling { 1 } else { POLLS_BEFORE_YIELD });
                }
                are_all_polling &= pause == Some(Pause::Polling);
                if pause.is_some() {
                    let has_fault = self.first_faulty.load(Ordering::Relaxed) != u64::MAX;
                    if has_fault || patience == 0 || self.cancelled.load(Ordering::Relaxed) {
                        return Ok(());
                    }
                } else if place == 0
                    && let Some(index) = self.claim(&mut claimed)
                {
                    block.start(index);
                } else {
                    resident.swap_remove(place);
                    continue;
                }
                place += 1;
            }
            wanted = 1;
            polling_rounds = if are_all_polling { polling_rounds % POLLS_BEFORE_YIELD + 1 } else { 0 };
            if polling_rounds == POLLS_BEFORE_YIELD {
                wanted = self.max_resident().min(2 * resident.len());
                std::thread::yield_now();
            }
        }
    }
}
