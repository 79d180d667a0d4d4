//! Takes the warps of a block in turn, and keeps its barriers.

use super::checkers::BlockChecker;
use super::job::{Job, coordinates};
use super::machine::{Machine, Op};
use super::rows::Storage;
use super::time_slice::{Pause, TimeSlice};
use super::warp::{Arrival, BARRIERS, Warp};
use crate::code::{Code, Uniform};
use crate::slot::{ALL_LANES, Area, LANES, lanes};
use model::Result;

#[derive(Clone, Copy, Default)]
struct BarrierState {
    arrived: u32,
    /// This counts warps. Without a count, all live warps are expected.
    expected: Option<u32>,
    /// Each waiting warp has a bit here.
    waiting: u32,
    votes: u32,
}

/// It is made once for a launch, and used for one block after another.
pub struct Block<'a> {
    /// This is its place in the grid.
    pub index: u64,
    vm: Machine<'a>,
    _rows: Storage,
    warps: Vec<Warp<'a>>,
    live_warps: u32,
    barriers: [BarrierState; BARRIERS],
    /// Each barrier at which some warps have arrived has a bit here.
    pending_barriers: u32,
    has_run: bool,
}

impl<'a> Block<'a> {
    pub fn new(job: &'a Job, code: &'a Code<Op>, checker: Option<Box<BlockChecker>>) -> Self {
        let (mut vm, mut rows) =
            (Machine::new(job, code, checker), Storage::new(job.metadata().block_bytes as usize));
        // SAFETY: the storage has the area's size, and the block keeps it.
        unsafe { vm.rows.attach(Area::Block, &mut rows) };
        for &(slot, uniform) in &job.metadata().uniforms {
            let value = match uniform {
                Uniform::Constant(value) => value,
                Uniform::Param { offset, bytes } => job.param(offset, bytes),
                Uniform::BlockSize(axis) => job.block[axis].into(),
                Uniform::GridSize(axis) => job.grid[axis].into(),
                Uniform::DynamicSharedBytes => job.shared_bytes.into(),
                Uniform::GridWorkspace => job.workspace,
                Uniform::LaneIndex => {
                    // SAFETY: the slot is a row of words in the block's area.
                    unsafe { *vm.rows.row_mut(slot) = std::array::from_fn(|lane| lane as u32) };
                    continue;
                }
            };
            // SAFETY: the slot is in the block's area.
            unsafe { vm.rows.fill(slot, value) };
        }
        run_prologue(&mut vm, |code| &code.launch_prologue);
        let warps = (0..job.warps()).map(|index| Warp::new(&mut vm, index, job.block)).collect();
        Self {
            index: 0,
            vm,
            _rows: rows,
            warps,
            live_warps: 0,
            barriers: Default::default(),
            pending_barriers: 0,
            has_run: false,
        }
    }

    pub fn start(&mut self, index: u64) {
        let (job, vm) = (self.vm.job, &mut self.vm);
        (self.index, self.live_warps) = (index, self.warps.len() as u32);
        lanes(std::mem::take(&mut self.pending_barriers))
            .for_each(|id| self.barriers[id] = BarrierState::default());
        (vm.block, vm.rows.mask, vm.time_slice) = (index, ALL_LANES, TimeSlice::new());
        if let Some(checker) = &mut vm.checker {
            checker.start(index);
        }
        for (&slot, value) in job.metadata().block_index.iter().zip(coordinates(index, job.grid)) {
            // SAFETY: the slot is in the block's area.
            unsafe { vm.rows.fill(slot, value.into()) };
        }
        run_prologue(vm, |code| &code.block_prologue);
        if std::mem::replace(&mut self.has_run, true) {
            vm.regions.poison_shared();
            vm.copies.clear();
            vm.frames.reset(self.warps.len(), &vm.code.routines[0]);
        }
        vm.regions.clear_reserved(job);
        self.warps.iter_mut().for_each(Warp::start);
    }

    /// Runs for one turn. Without a pause, the block has ended.
    pub fn run(&mut self) -> Result<Option<Pause>> {
        self.vm.regions.refresh(self.vm.job);
        while self.live_warps != 0 {
            let mut is_stuck = true;
            for index in 0..self.warps.len() {
                let warp = &mut self.warps[index];
                if !warp.can_run() {
                    continue;
                }
                (is_stuck, self.vm.warp) = (false, index);
                match warp.run(&mut self.vm) {
                    Err(fault) => return Err(self.vm.report(&fault)),
                    Ok(true) => self.arrive(index),
                    Ok(false) if warp.live == 0 => self.retire(),
                    Ok(false) => {}
                }
            }
            if is_stuck {
                let index = self.warps.iter().position(|warp| warp.live != 0).expect("a warp is live");
                self.vm.warp = index;
                let fault = self.warps[index].deadlock(&mut self.vm);
                return Err(self.vm.report(&fault));
            }
            if let Some(pause) = self.vm.time_slice.pause.take() {
                return Ok(Some(pause));
            }
        }
        Ok(None)
    }

    #[inline(always)]
    fn arrive(&mut self, warp: usize) {
        let Arrival { id, threads, votes, waits } = self.warps[warp].arrival;
        let barrier = &mut self.barriers[id];
        self.pending_barriers |= 1 << id;
        barrier.arrived += 1;
        barrier.votes += votes;
        barrier.expected = threads.map(|threads| threads.div_ceil(LANES as u32));
        if let Some(checker) = self.vm.checker.as_mut().filter(|_| threads.is_some()) {
            checker.order.arrive(warp, id);
        }
        if waits {
            barrier.waiting |= 1 << warp;
        } else {
            self.warps[warp].pass_barrier(0);
        }
        self.open_if_complete(id);
    }

    /// Barriers for the whole block do not wait for a warp that has exited.
    #[inline(always)]
    fn retire(&mut self) {
        self.live_warps -= 1;
        lanes(self.pending_barriers).for_each(|id| self.open_if_complete(id));
    }

    #[inline(always)]
    fn open_if_complete(&mut self, id: usize) {
        let BarrierState { arrived, expected, waiting, votes } = self.barriers[id];
        let partial = expected.filter(|&warps| warps as usize != self.warps.len());
        if arrived != 0 && arrived >= partial.unwrap_or(self.live_warps) {
            self.barriers[id] = BarrierState::default();
            self.pending_barriers &= !(1 << id);
            match &mut self.vm.checker {
                Some(checker) if expected.is_some() => checker.order.open(id, waiting),
                Some(checker) => checker.sync_block(),
                None => {}
            }
            for warp in lanes(waiting) {
                self.warps[warp].pass_barrier(votes);
            }
        }
    }
}

/// Runs one of the prologues of the machine's kernel.
fn run_prologue(vm: &mut Machine, prologue: fn(&Code<Op>) -> &[Op]) {
    for op in prologue(vm.code) {
        // SAFETY: a prologue uses only the block's area, which is always attached.
        assert!(unsafe { vm.run(op) }.is_ok(), "a pure instruction cannot fault");
    }
}
