//! Removes the arithmetic whose results nothing reads, and marks the atomic operations whose results nothing reads.

use super::usage::count_usages;
use crate::code::BasicBlock;
use crate::instruction::{AccessKind, Atomic, Opcode};

/// One sweep from the end finds whole chains, except those that go round a loop.
pub fn run(blocks: &mut [BasicBlock], registers: usize) {
    let mut usages = count_usages(blocks, registers);
    for block in blocks.iter_mut().rev() {
        block.ops.reverse();
        block.ops.retain_mut(|op| {
            let is_unused = op.outputs().iter().all(|it| it.number().is_some_and(|it| usages[it].reads == 0));
            if let (Opcode::Atomic(operation, _), Some(access), true) = (op.opcode, &mut op.access, is_unused)
            {
                access.ignores_result = true;
                if operation == Atomic::Exchange {
                    access.kind = AccessKind::Write;
                }
            }
            let is_dead = is_unused && op.is_pure();
            if is_dead {
                op.inputs().iter().filter_map(|input| input.number()).for_each(|it| usages[it].reads -= 1);
            }
            !is_dead
        });
        block.ops.reverse();
    }
}
