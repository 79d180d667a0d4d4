//! Finds the plain load that starts a loop around `atomicCAS`, and makes it a relaxed one.
//!
//! NVIDIA's guide and headers build other atomic operations so. The load is only a first guess, which the
//! compare-and-swap then tests, so it is no race. In debug code the two lie in different functions.

use crate::code::BasicBlock;
use crate::instruction::{Atomic, Integer, MemoryOrder, Opcode};
use ptx::Space;

pub fn run(blocks: &mut [BasicBlock], registers: usize) {
    let ops = || blocks.iter().flat_map(|block| &block.ops);
    let swaps = ops().filter(|op| matches!(op.opcode, Opcode::Atomic(Atomic::CompareAndSwap, _)));
    let mut pending: Vec<usize> = swaps.filter_map(|op| op.inputs()[1].number()).collect();
    if pending.is_empty() {
        return;
    }
    let mut copied_from = vec![Vec::new(); registers];
    for copy in ops().filter(|op| op.is(Integer::Copy)) {
        if let Some(to) = copy.outputs()[0].number() {
            copied_from[to].extend(copy.inputs()[0].number());
        }
    }
    let mut is_guess = vec![false; registers];
    while let Some(number) = pending.pop() {
        is_guess[number] = true;
        pending.append(&mut copied_from[number]);
    }
    let mut is_from_caller = false;
    for op in blocks.iter_mut().flat_map(|block| &mut block.ops) {
        let gives_guess = matches!(op.outputs(), [it] if it.number().is_some_and(|it| is_guess[it]));
        match (op.opcode, &mut op.access) {
            (Opcode::Load { .. }, Some(access)) if gives_guess && access.space == Some(Space::Param) => {
                is_from_caller = true
            }
            (Opcode::Load { .. }, Some(access)) if gives_guess && access.order == MemoryOrder::Weak => {
                (access.order, access.ignores_result) = (MemoryOrder::Relaxed, true);
            }
            (Opcode::Atomic(Atomic::CompareAndSwap, _), Some(access)) => access.takes_guess = is_from_caller,
            _ => {}
        }
    }
}
