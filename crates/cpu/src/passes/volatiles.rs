//! Tells volatile accesses that signal from those that only move data.
//!
//! PTX takes every volatile access for a relaxed atomic one, which cannot race. But a signal needs a thread that
//! branches on what it reads. Without one, `volatile` hides a real race, as in the reductions that rely on a warp's
//! lanes running in lockstep. Such accesses become plain ones here.

use crate::code::{BasicBlock, Exit, Routine};
use crate::instruction::{Access, MemoryOrder, Opcode};
use ptx::Space;

/// Clears `is_volatile_data` on each load that a branch may depend on.
pub fn find_polls(blocks: &mut [BasicBlock], registers: usize) {
    if !blocks.iter().flat_map(|block| &block.ops).any(|op| op.access.is_some_and(|it| it.is_volatile_data)) {
        return;
    }
    let (mut sources, mut pending) = (vec![Vec::new(); registers], Vec::new());
    for block in &*blocks {
        let mut collective = None;
        match &block.exit {
            Exit::Branch { predicate, .. } => pending.extend(predicate.number()),
            Exit::Barrier(barrier) => pending.extend(barrier.vote.and_then(|vote| vote.number())),
            Exit::Collective { op, .. } => collective = Some(&**op),
            _ => {}
        }
        for op in block.ops.iter().chain(collective) {
            let inputs = || op.inputs().iter().filter_map(|input| input.number());
            // A value that goes into a frame is lost to sight, and may steer another function.
            if op
                .access
                .is_some_and(|it| it.writes() && !matches!(it.space, Some(Space::Global | Space::Shared)))
            {
                pending.extend(inputs());
            }
            op.outputs()
                .iter()
                .filter_map(|output| output.number())
                .for_each(|it| sources[it].extend(inputs()));
        }
    }
    let mut steers = vec![false; registers];
    while let Some(number) = pending.pop() {
        steers[number] = true;
        pending.append(&mut sources[number]);
    }
    for op in blocks.iter_mut().flat_map(|block| &mut block.ops) {
        let is_poll = op.outputs().iter().any(|output| output.number().is_some_and(|it| steers[it]));
        op.access.iter_mut().for_each(|access| access.is_volatile_data &= !is_poll);
    }
}

/// Makes the volatile accesses plain in each state space where all of a kernel's are data, and some are loads.
pub fn demote_data(routines: &mut [Routine]) {
    let ops = || routines.iter().flat_map(|routine| &routine.blocks).flat_map(|block| &block.ops);
    if ops().any(|op| matches!(op.opcode, Opcode::Fence(..))) {
        return;
    }
    let is_in = |access: &Access, space| access.space.is_none_or(|it| it == space);
    let is_data = |space| {
        let strong = || {
            ops().filter_map(|op| op.access).filter(|it| it.order != MemoryOrder::Weak && is_in(it, space))
        };
        strong().all(|it| it.is_volatile_data) && strong().any(|it| !it.writes())
    };
    let spaces = [Space::Global, Space::Shared].map(|space| (space, is_data(space)));
    let ops = routines.iter_mut().flat_map(|routine| &mut routine.blocks).flat_map(|block| &mut block.ops);
    for access in ops.filter_map(|op| op.access.as_mut()).filter(|access| access.is_volatile_data) {
        if spaces.iter().all(|&(space, is_data)| is_data || !is_in(access, space)) {
            access.order = MemoryOrder::Weak;
        }
    }
}
