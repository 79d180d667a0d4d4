//! Follows the lanes of a warp through the code.
//!
//! Lanes at one place form a group. The group that is furthest behind runs first, and merges with any that
//! it catches up with.
//!
//! Each `unsafe fn` here needs the machine to be in the frame of the code that it is given.
#![allow(unsafe_op_in_unsafe_fn, reason = "each function passes that contract on to the next")]

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::ControlFlow::{self, Break, Continue};

use super::fault::{Fault, Step};
use super::job::coordinates;
use super::machine::{Machine, Op};
use super::rows::{Lane, Storage};
use super::time_slice::Pause;
use crate::code::{Barrier, BasicBlock, Call, Exit};
use crate::origins::Origin;
use crate::slot::{ALL_LANES, Area, LANES, Slot, lanes};
use model::Dim3;

pub const BARRIERS: usize = 16;

#[derive(Clone, Copy)]
struct Group {
    depth: u32,
    frame: u32,
    /// The basic block that it runs next.
    at: u32,
    mask: u32,
}

impl Group {
    #[inline(always)]
    fn progress(&self) -> (Reverse<u32>, u32, u32) {
        (Reverse(self.depth), self.frame, self.at)
    }
}

/// A warp's part in a block's barrier.
#[derive(Clone, Copy, Default)]
pub struct Arrival {
    pub id: usize,
    pub threads: Option<u32>,
    pub votes: u32,
    pub waits: bool,
}

/// Lanes that wait for the other members of a collective operation.
struct Collective<'a> {
    /// Where they go afterwards.
    group: Group,
    members: [u32; LANES],
    op: &'a Op,
}

pub struct Warp<'a> {
    indices: Storage,
    /// The lanes that the block has threads for, at the start of the kernel.
    entry: Group,
    /// The lanes that have not exited.
    pub live: u32,
    /// The one that is furthest behind comes last.
    ready: Vec<Group>,
    /// These are polling, and are set aside until the warp's next turn.
    parked: Vec<Group>,
    collectives: Vec<Collective<'a>>,
    /// Where they go after the barrier.
    at_barrier: Vec<Group>,
    /// The lanes that are at the barrier of `arrival`. Those at another one can never go on.
    arrived: u32,
    pub arrival: Arrival,
    barrier_origin: Origin,
    barrier_votes: u32,
}

impl<'a> Warp<'a> {
    pub fn new(vm: &mut Machine, index: usize, size: Dim3) -> Self {
        let mut indices = Storage::new(Slot::WARP_BYTES as usize);
        // SAFETY: the storage has the area's size, and the warp keeps it.
        unsafe { vm.rows.attach(Area::Warp, &mut indices) };
        let first = (index * LANES) as u32;
        let mut thread = coordinates(first, size);
        for lane in 0..LANES {
            // SAFETY: these are rows of words in the warp's area.
            (0..3).for_each(|axis| unsafe { thread[axis].set(&mut vm.rows, Slot::thread_index(axis), lane) });
            thread = match thread {
                [x, y, z] if x + 1 < size[0] => [x + 1, y, z],
                [_, y, z] if y + 1 < size[1] => [0, y + 1, z],
                [.., z] => [0, 0, z + 1],
            };
        }
        // SAFETY: so is this one.
        unsafe { vm.rows.row_mut(Slot::WARP_INDEX) }.fill(index as u32);
        let missing = (first + LANES as u32).saturating_sub(size.iter().product());
        Self {
            indices,
            entry: Group {
                depth: 0,
                frame: vm.open_frame(0, None) as u32,
                at: 0,
                mask: ALL_LANES >> missing,
            },
            live: 0,
            ready: Vec::new(),
            parked: Vec::new(),
            collectives: Vec::new(),
            at_barrier: Vec::new(),
            arrived: 0,
            arrival: Arrival::default(),
            barrier_origin: Origin::default(),
            barrier_votes: 0,
        }
    }

    /// Starts the kernel. All lanes must have exited from the last block.
    pub fn start(&mut self) {
        self.live = self.entry.mask;
        self.ready.push(self.entry);
    }

    pub fn can_run(&self) -> bool {
        !self.ready.is_empty() || !self.parked.is_empty()
    }

    /// Runs until no lane can or the turn is over, and tells if all lanes have come to a barrier.
    #[inline]
    pub fn run(&mut self, vm: &mut Machine<'a>) -> Step<bool> {
        // SAFETY: `new` made the storage for this area.
        unsafe { vm.rows.attach(Area::Warp, &mut self.indices) };
        vm.barrier_votes = self.barrier_votes;
        while let Some(group) = self.parked.pop() {
            self.schedule(group);
        }
        while let Some(group) = self.ready.pop() {
            let blocks = vm.enter(group.frame as usize);
            // SAFETY: the machine has entered the frame of these blocks.
            if unsafe { self.follow(vm, blocks, group) }? == Some(Pause::Expired) {
                break;
            }
        }
        Ok(self.live != 0 && self.arrived == self.live)
    }

    #[inline(always)]
    pub fn pass_barrier(&mut self, barrier_votes: u32) {
        (self.barrier_votes, self.arrived) = (barrier_votes, 0);
        if self.at_barrier.len() == 1 && self.ready.is_empty() {
            return std::mem::swap(&mut self.ready, &mut self.at_barrier);
        }
        while let Some(group) = self.at_barrier.pop() {
            self.schedule(group);
        }
    }

    /// Runs a group until it waits, leaves its frame or is no longer the furthest behind.
    #[inline(always)]
    unsafe fn follow(
        &mut self,
        vm: &mut Machine<'a>,
        blocks: &'a [BasicBlock<Op>],
        mut group: Group,
    ) -> Step<Option<Pause>> {
        loop {
            let (from, block) = (group.at, &blocks[group.at as usize]);
            vm.rows.mask = group.mask;
            for op in &block.ops {
                vm.run(op)?;
            }
            group.at = block.next;
            match &block.exit {
                Exit::Next => {}
                &Exit::Branch { predicate, taken } => {
                    let mask = vm.rows.bits(predicate) & group.mask;
                    if mask == group.mask {
                        group.at = taken;
                    } else if mask != 0 {
                        let mut other = Group { at: taken, mask, ..group };
                        group.mask ^= mask;
                        if other.at < group.at {
                            std::mem::swap(&mut group, &mut other);
                        }
                        // The body of a plain `if`, or a guarded instruction, needs no scheduling.
                        let body = &blocks[group.at as usize];
                        if matches!(body.exit, Exit::Next) && body.next == other.at && group.at > from {
                            vm.rows.mask = group.mask;
                            for op in &body.ops {
                                vm.run(op)?;
                            }
                            group = Group { mask: group.mask | other.mask, ..other };
                        } else {
                            self.schedule(other);
                        }
                    }
                }
                Exit::Barrier(barrier) => return self.arrive(vm, group, barrier, block).map(|()| None),
                Exit::Return if group.depth == 0 && self.collectives.is_empty() => {
                    self.live &= !group.mask;
                    return Ok(None);
                }
                _ => {
                    if let Break(pause) = self.take_rare_exit(vm, group, from, &block.exit)? {
                        return Ok(pause);
                    }
                }
            }
            if group.at <= from
                && let Some(pause) = vm.time_slice.iterate()
            {
                self.pause(group, pause);
                return Ok(Some(pause));
            }
            if self.ready.last().is_some_and(|next| next.progress() <= group.progress()) {
                self.schedule(group);
                return Ok(None);
            }
        }
    }

    /// Keeps calls and collective operations out of the loop in `follow`, whose variables then fit in registers.
    #[inline(never)]
    unsafe fn take_rare_exit(
        &mut self,
        vm: &mut Machine<'a>,
        group: Group,
        from: u32,
        exit: &'a Exit<Op>,
    ) -> Step<ControlFlow<Option<Pause>>> {
        match exit {
            Exit::Collective { members, op } if group.mask == self.live || !self.must_wait(vm, *members) => {
                vm.peers = group.mask;
                if vm.is_strict() {
                    let members = *vm.rows.row(*members);
                    vm.check_collective(op, &members, self.live)?;
                }
                return vm.run(op).map(Continue);
            }
            Exit::Collective { members, op } => {
                self.wait_for_members(Collective { group, members: *vm.rows.row(*members), op });
                self.run_collectives(vm)?;
            }
            Exit::Call(call) => return self.call(vm, Group { at: from, ..group }, call).map(Break),
            Exit::Return if group.depth != 0 => {
                let (frame, at) = vm.leave().expect("a frame above the kernel's has a caller");
                self.schedule(Group { depth: group.depth - 1, frame: frame as u32, at, ..group });
            }
            _ => {
                self.live &= !group.mask;
                self.run_collectives(vm)?;
            }
        }
        Ok(Break(None))
    }

    #[inline(always)]
    fn schedule(&mut self, group: Group) {
        if self.ready.last().is_none_or(|next| next.progress() > group.progress()) {
            self.ready.push(group);
        } else {
            self.merge(group);
        }
    }

    #[inline(never)]
    fn merge(&mut self, group: Group) {
        match self.ready.iter().rposition(|other| other.progress() >= group.progress()) {
            Some(index) if self.ready[index].progress() == group.progress() => {
                self.ready[index].mask |= group.mask
            }
            index => self.ready.insert(index.map_or(0, |index| index + 1), group),
        }
    }

    #[cold]
    fn pause(&mut self, group: Group, pause: Pause) {
        match pause {
            Pause::Expired => self.schedule(group),
            Pause::Polling => self.parked.push(group),
        }
    }

    #[inline(never)]
    unsafe fn call(&mut self, vm: &mut Machine, caller: Group, call: &Call) -> Step<Option<Pause>> {
        // A call counts as an iteration, or recursion could hold the turn for ever.
        let (mut left, pause) = (caller.mask, vm.time_slice.iterate());
        while let Some(first) = lanes(left).next() {
            vm.enter(caller.frame as usize);
            let targets = vm.rows.row::<u64>(call.target);
            let target = targets[first];
            let mask = lanes(left).fold(0, |mask, lane| mask | u32::from(targets[lane] == target) << lane);
            (vm.rows.mask, left) = (mask, left & !mask);
            let frame = vm.call(caller.at, call, target)? as u32;
            self.pause(
                Group { depth: caller.depth + 1, frame, at: 0, mask },
                pause.unwrap_or(Pause::Expired),
            );
        }
        Ok(pause)
    }

    #[inline(always)]
    unsafe fn arrive(
        &mut self,
        vm: &Machine,
        group: Group,
        barrier: &Barrier,
        block: &BasicBlock<Op>,
    ) -> Step {
        let lane = vm.rows.first_lane();
        let id = u32::get(&vm.rows, barrier.id, lane) as usize;
        if id >= BARRIERS {
            let problem = format!("there is no barrier {id}: a block has {BARRIERS}");
            return Err(Fault::new("CUDA_ERROR_ILLEGAL_INSTRUCTION", lane, block.origin, problem));
        }
        if self.arrived == 0 {
            let threads = barrier.threads.map(|threads| u32::get(&vm.rows, threads, lane));
            if let Some(threads) = threads.filter(|threads| vm.is_strict() && threads % LANES as u32 != 0) {
                let problem =
                    format!("barrier {id} is for {threads} threads, but its count must be a multiple of 32");
                return Err(Fault::new("UNDEFINED_BEHAVIOR", lane, block.origin, problem));
            }
            self.arrival = Arrival { id, threads, votes: 0, waits: barrier.waits };
            self.barrier_origin = block.origin;
        }
        if id == self.arrival.id {
            self.arrived |= group.mask;
            self.arrival.votes +=
                barrier.vote.map_or(0, |vote| (vm.rows.bits(vote) & group.mask).count_ones());
        }
        self.at_barrier.push(group);
        Ok(())
    }

    unsafe fn must_wait(&self, vm: &Machine, members: Slot) -> bool {
        let (members, absent) = (vm.rows.row::<u32>(members), self.live & !vm.rows.mask);
        lanes(vm.rows.mask).any(|lane| members[lane] & absent != 0)
    }

    /// Lanes at one instruction run it together, however they came there.
    fn wait_for_members(&mut self, new: Collective<'a>) {
        match self.collectives.iter_mut().find(|old| old.group.progress() == new.group.progress()) {
            Some(old) => {
                old.group.mask |= new.group.mask;
                lanes(new.group.mask).for_each(|lane| old.members[lane] = new.members[lane]);
            }
            None => self.collectives.push(new),
        }
    }

    /// Runs the collective operations whose live members are all waiting, each lane at its own instruction.
    #[inline(never)]
    unsafe fn run_collectives(&mut self, vm: &mut Machine) -> Step {
        let (mut wanted, mut waiting) = ([0; LANES], 0);
        for collective in &self.collectives {
            waiting |= collective.group.mask;
            lanes(collective.group.mask).for_each(|lane| wanted[lane] = collective.members[lane] & self.live);
        }
        let is_complete = |lane: &usize| {
            wanted[*lane] & !waiting == 0
                && lanes(wanted[*lane]).all(|member| wanted[member] == wanted[*lane])
        };
        let complete = lanes(waiting).filter(is_complete).fold(0, |mask, lane| mask | 1 << lane);
        let exchanged = |op: &Op| {
            let own = op.instruction.inputs()[0];
            (own, Slot::new(Area::Block, own.width(), Slot::EXCHANGE.offset() as u32))
        };
        for collective in &self.collectives {
            vm.enter(collective.group.frame as usize);
            let (own, exchange) = exchanged(collective.op);
            for lane in lanes(collective.group.mask & complete) {
                vm.rows.set_value(exchange, lane, vm.rows.value(own, lane));
            }
        }
        for mut collective in std::mem::take(&mut self.collectives) {
            let mask = collective.group.mask & complete;
            if mask != 0 {
                let mut op = Cow::Borrowed(collective.op);
                // Members at other instructions have their values in other rows.
                if mask != complete {
                    let mut instruction = (*op.instruction).clone();
                    instruction.operands[instruction.outputs] = exchanged(&op).1;
                    op = Cow::Owned(Op::new(op.run, instruction));
                }
                vm.enter(collective.group.frame as usize);
                (vm.rows.mask, vm.peers) = (mask, complete);
                vm.check_collective(&op, &collective.members, self.live)?;
                vm.run(&op)?;
                self.schedule(Group { mask, ..collective.group });
            }
            collective.group.mask ^= mask;
            if collective.group.mask != 0 {
                self.collectives.push(collective);
            }
        }
        Ok(())
    }

    /// What a warp that can never go on is waiting for.
    pub fn deadlock(&self, vm: &mut Machine) -> Box<Fault> {
        let (group, origin, problem) = if let Some(Collective { group, members, op }) =
            self.collectives.first()
        {
            let members = members[group.mask.trailing_zeros() as usize];
            let absent = members & self.live & !group.mask;
            let problem = format!(
                "a warp operation with mask {members:#010x} can never complete, since lanes {absent:#010x} wait elsewhere"
            );
            (group, op.instruction.origin, problem)
        } else {
            let Arrival { id, threads, .. } = self.arrival;
            let threads = threads.map_or("the whole block".into(), |threads| format!("{threads} threads"));
            let problem =
                format!("barrier {id} for {threads} can never complete, since other threads wait elsewhere");
            (&self.at_barrier[0], self.barrier_origin, problem)
        };
        vm.enter(group.frame as usize);
        Fault::new("BARRIER_DEADLOCK", group.mask.trailing_zeros() as usize, origin, problem)
    }
}
