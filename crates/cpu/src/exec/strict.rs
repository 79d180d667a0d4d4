//! Strict checks, as the running warp meets them: this tells the race checker of each access and each
//! synchronisation, and looks for reads of memory that nothing has written.
//!
//! A strict launch runs on one thread, so the checker needs no locks and its findings can be repeated.

use std::ops::Range;

use super::checkers::BlockChecker;
use super::element::Element;
use super::fault::{Fault, Step};
use super::locate::lane_address;
use super::machine::{Machine, Op};
use super::place::Place;
use super::regions::{Region, Tracking};
use super::rows::Rows;
use crate::check::{Class, Shadow, Touch};
use crate::heap::POISON;
use crate::instruction::{Access, AccessKind, MemoryOrder, MemoryScope, Opcode};
use crate::slot::{ALL_LANES, LANES, Slot, lanes};
use crate::windows::GLOBAL;
use crate::written::Written;
use model::Address;

/// Gives the bytes that a lane stores, from the lowest.
pub type Values<'a> = &'a dyn Fn(&Rows, usize) -> u128;

/// An access by some lanes within one region.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub access: &'a Access,
    pub mask: u32,
    pub place: Place,
    pub bytes: usize,
    pub values: Option<Values<'a>>,
    /// A write that is only announced is checked, but leaves no trace.
    pub is_pending: bool,
}

impl Machine<'_> {
    #[inline(always)]
    pub fn is_strict(&self) -> bool {
        self.checker.is_some()
    }

    /// Checks the access that `locate` has just placed, before it happens.
    ///
    /// # Safety
    /// The contract is that of `Handler`, and `slot` is the access's row of addresses.
    #[inline(never)]
    pub unsafe fn check_warp(
        &mut self,
        access: &Access,
        slot: Slot,
        place: Place,
        bytes: usize,
        values: Option<Values>,
    ) -> Step {
        let request = Request { access, mask: self.rows.mask, place, bytes, values, is_pending: false };
        let is_mixed = matches!(place, Place::Mixed);
        let mut left = request.mask;
        while let Some(first) = lanes(left).next() {
            // SAFETY: the caller vouches for the slot.
            let address = |rows: &Rows, lane| unsafe { lane_address(rows, access, slot, lane) };
            let region = self.checked_region(access, first, address(&self.rows, first), bytes as u64)?;
            let is_inside = |&lane: &usize| region.holds(address(&self.rows, lane), bytes as u64);
            let mask = if is_mixed {
                lanes(left).filter(is_inside).fold(0, |mask, lane| mask | 1 << lane)
            } else {
                left
            };
            self.check(&region, Request { mask, ..request })?;
            left &= !mask;
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn check(&mut self, region: &Region, request: Request) -> Step {
        let Some(tracking) = region.tracking else { return Ok(()) };
        let Request { access, mask, place, bytes, is_pending, .. } = request;
        let host = region.pointer(tracking.start, 0);
        // SAFETY: it lives as long as the region's bytes.
        let written = unsafe { &*tracking.written };
        let run = match place {
            Place::Run(start) if mask == ALL_LANES => Some(start.addr() - host.addr()),
            _ => None,
        };
        self.check_races(tracking, host, request)?;
        if !written.is_complete() && !is_pending {
            if access.kind != AccessKind::Write
                && !run.is_some_and(|start| written.has_all(start, LANES * bytes))
            {
                self.check_written(written, tracking.start, host, request);
            }
            match run {
                _ if !access.writes() => {}
                Some(start) => written.mark(start, LANES * bytes),
                None => lanes(mask).for_each(|lane| written.mark(self.offset(host, request, lane), bytes)),
            }
        }
        if access.order != MemoryOrder::Weak {
            self.pass_signals(tracking, host, request);
        }
        Ok(())
    }

    /// How far a lane's bytes are from `host`.
    #[inline(always)]
    fn offset(&self, host: *mut u8, request: Request, lane: usize) -> usize {
        let pointer = match request.place {
            Place::Run(start) => start.addr() + lane * request.bytes,
            Place::Same(start) => start.addr(),
            Place::Scattered | Place::Mixed => self.pointers.0[lane],
        };
        pointer.wrapping_sub(host.addr())
    }

    #[inline(always)]
    fn check_races(&mut self, tracking: Tracking, host: *mut u8, request: Request) -> Step {
        let Request { access, mask, place, bytes, values, is_pending } = request;
        let Some(BlockChecker { grid, order, shared }) = self.checker.as_deref_mut() else { return Ok(()) };
        let mut grid = grid.borrow_mut();
        let shadow = if tracking.is_shared {
            &mut shared[tracking.shadow]
        } else {
            match &mut grid.shadows[tracking.shadow] {
                (_, None) if !access.writes() => return Ok(()),
                (bytes, shadow) => shadow.get_or_insert_with(|| Shadow::new(*bytes)),
            }
        };
        if order.is_exhausted() {
            return Ok(());
        }
        let rows = &self.rows;
        let stores_same = |lane, other: Option<usize>, range: Range<usize>| match (values, other) {
            (None, _) => is_pending,
            (Some(values), Some(other)) => values(rows, lane) == values(rows, other),
            (Some(values), None) => {
                let value = values(rows, lane).to_le_bytes();
                // SAFETY: the range lies within the lane's checked bytes, which are aligned on the host too.
                range
                    .map(|at| host.wrapping_add(at))
                    .all(|at| unsafe { u8::load(at) } == value[at.addr() % bytes])
            }
        };
        // All threads that can reach shared memory are within any scope.
        let scope = if tracking.is_shared { MemoryScope::Device } else { access.scope };
        let touch = Touch {
            order,
            sites: &self.job.metadata().sites,
            now: order.now(self.warp, access.site),
            class: Class {
                writes: access.writes(),
                scope: (access.order != MemoryOrder::Weak).then_some(scope),
            },
            shift: bytes.trailing_zeros(),
            stores_same: &stores_same,
        };
        let defers = tracking.is_shared && touch.can_defer(shadow);
        if !defers
            && matches!(place, Place::Run(start) if touch.try_run(shadow, start.addr() - host.addr(), mask))
        {
            return Ok(());
        }
        let mut offsets = match place {
            Place::Run(start) => std::array::from_fn(|lane| start.addr() + lane * bytes),
            Place::Same(start) => [start.addr(); LANES],
            Place::Scattered | Place::Mixed => self.pointers.0,
        };
        offsets.iter_mut().for_each(|offset| *offset = offset.wrapping_sub(host.addr()));
        // A shadow keeps two lanes of a broadcast at most. A store's lanes are compared with the one before.
        let recorded = match place {
            _ if is_pending => 0,
            Place::Same(_) if values.is_none() => mask & mask.wrapping_neg() | 1 << mask.ilog2(),
            _ => mask,
        };
        if defers {
            touch.defer(shadow, &offsets, recorded);
            return Ok(());
        }
        let Err(race) = touch.apply(shadow, &offsets, mask, recorded) else { return Ok(()) };
        let layout = order.layout;
        drop(grid);
        Err(self.describe_race(access, tracking.start, &race, layout))
    }

    #[inline(never)]
    fn check_written(&mut self, written: &Written, start: Address, host: *mut u8, request: Request) {
        // SAFETY: only the bytes of running lanes are looked at, and those have been checked.
        let is_poison =
            |at: usize| unsafe { u8::load(host.wrapping_add(at)) } == POISON.to_le_bytes()[at % 2];
        let mut offsets = lanes(request.mask).map(|lane| (lane, self.offset(host, request, lane)));
        let found = offsets.find(|&(_, at)| {
            is_poison(at) && !written.has_any(at, request.bytes) && (at..at + request.bytes).all(is_poison)
        });
        let (Some((lane, offset)), Some(checker)) = (found, &self.checker) else { return };
        // CUB's scans and sorts load the padding of their shared memory on purpose, and then ignore it.
        let files = &self.job.metadata().files;
        let is_in_cub = || {
            self.job
                .metadata()
                .origins
                .paths(request.access.origin, files)
                .any(|(path, _)| path.split(['/', '\\']).any(|it| it == "cub"))
        };
        let grid = checker.grid.clone();
        if grid.borrow().uninitialized_read.is_none() && (GLOBAL.contains(&start) || !is_in_cub()) {
            let fault =
                self.describe_uninitialized(request.access, lane, start + offset as u64, request.bytes);
            grid.borrow_mut().uninitialized_read = Some(self.report(&fault));
        }
    }

    #[inline(never)]
    fn pass_signals(&mut self, tracking: Tracking, host: *mut u8, request: Request) {
        let Some(checker) = &self.checker else { return };
        if !checker.order.may_signal(request.access, &checker.grid.borrow().signals) {
            return;
        }
        let offsets: [usize; LANES] = std::array::from_fn(|lane| self.offset(host, request, lane));
        let Some(BlockChecker { grid, order, .. }) = self.checker.as_deref_mut() else { return };
        let (signals, mut left) = (&mut grid.borrow_mut().signals, request.mask);
        while let Some(offset) = lanes(left).next().map(|first| offsets[first]) {
            let same =
                left & (0..LANES).fold(0, |mask, lane| mask | u32::from(offsets[lane] == offset) << lane);
            for word in (offset..offset + request.bytes).step_by(4) {
                let device = (!tracking.is_shared).then_some(&mut *signals);
                order.signal(self.warp, same, request.access, (tracking.start + word as u64) & !3, device);
            }
            left &= !same;
        }
    }

    /// Checks the masks of a collective operation that the running lanes are about to run, and notes the order
    /// that it gives. `live` holds the lanes that have not exited.
    #[inline(never)]
    pub(super) fn check_collective(&mut self, op: &Op, members: &[u32; LANES], live: u32) -> Step {
        let Some(checker) = &mut self.checker else { return Ok(()) };
        let mut left = self.rows.mask;
        while let Some(mask) = lanes(left).next().map(|first| members[first]) {
            let same =
                left & (0..LANES).fold(0, |same, lane| same | u32::from(members[lane] == mask) << lane);
            if let Some(lane) = lanes(same & !mask).next() {
                let problem = format!(
                    "lane {lane} runs a warp operation whose mask, {mask:#010x}, leaves it out. \
                     Give the mask every lane that makes the call, for example from __ballot_sync"
                );
                return Err(Fault::new("UNDEFINED_BEHAVIOR", lane, op.instruction.origin, problem));
            }
            let present = if live & !(mask & self.peers) == 0 { ALL_LANES } else { mask & self.peers };
            match op.instruction.opcode {
                Opcode::SyncWarp => checker.order.sync_lanes(self.warp, present),
                _ => checker.order.converge(self.warp, present),
            }
            left &= !same;
        }
        Ok(())
    }
}
