//! Finds which of the kernel's parameters each address may come from.
//!
//! Strict checks use this to hold an access to the view that it was meant for, and to keep no records for an
//! array that the kernel only reads. A register has the provenance of all that is ever written to it.

use super::block_area::BlockArea;
use crate::code::{BasicBlock, Exit, Uniform};
use crate::instruction::{Instruction, Integer, Opcode, Provenance};
use crate::slot::{Slot, Width};

/// Runs before anything is hoisted, while every row of the block's area is a `Uniform`.
pub fn run(area: &BlockArea, blocks: &mut [BasicBlock], registers: usize) {
    let (mut found, mut dependents) = (vec![0; registers], vec![Vec::new(); registers]);
    let fixed = |slot| match area.value_of(slot) {
        Some(Uniform::Param { offset, bytes: 8 }) => Provenance::of_param(offset).0,
        _ => 0,
    };
    for block in &*blocks {
        let collective = if let Exit::Collective { op, .. } = &block.exit { Some(&**op) } else { None };
        for op in block.ops.iter().chain(collective) {
            for output in op.outputs().iter().filter(|it| is_long(it)).filter_map(|it| it.number()) {
                let Some(sources) = sources(op) else {
                    found[output] |= Provenance::UNKNOWN.0;
                    continue;
                };
                for &source in sources.iter().filter(|it| is_long(it)) {
                    match source.number() {
                        Some(number) => dependents[number].push(output),
                        None => found[output] |= fixed(source),
                    }
                }
            }
        }
    }
    let mut pending: Vec<usize> = (0..registers).filter(|&number| found[number] != 0).collect();
    while let Some(number) = pending.pop() {
        for &dependent in &dependents[number] {
            if found[number] & !found[dependent] != 0 {
                found[dependent] |= found[number];
                pending.push(dependent);
            }
        }
    }
    for op in blocks.iter_mut().flat_map(|block| &mut block.ops) {
        if let Some(access) = &mut op.access {
            let address = op.operands[op.outputs];
            access.provenance = Provenance(address.number().map_or_else(|| fixed(address), |it| found[it]));
        }
    }
}

fn is_long(slot: &Slot) -> bool {
    slot.width() == Width::Long
}

/// The inputs through which a pointer can reach the output, unless it may come from anywhere.
fn sources(op: &Instruction) -> Option<&[Slot]> {
    match op.opcode {
        // A product is an offset, whatever it was made from.
        Opcode::Integer(Integer::Multiply | Integer::ShiftLeft) => Some(&[]),
        Opcode::Integer(Integer::MultiplyAdd) => Some(&op.inputs()[2..]),
        Opcode::Integer(_) => Some(op.inputs()),
        // A long that is made of words alone may be a pointer that went through a shuffle.
        Opcode::Compute(_) if op.inputs().iter().any(is_long) => Some(op.inputs()),
        _ => None,
    }
}
