//! Removes copies, and moves work that is the same for all warps out of the kernel's body.

use smallvec::smallvec;

use super::block_area::BlockArea;
use super::usage::{Usage, count_usages};
use crate::code::BasicBlock;
use crate::instruction::{Instruction, Integer, Opcode};
use crate::slot::{Area, Slot};

pub fn run(area: &mut BlockArea, blocks: &mut [BasicBlock], registers: usize) {
    let usages = count_usages(blocks, registers);
    let mut replacements = vec![None; registers];
    for block in blocks.iter_mut() {
        let mut kept: Vec<Instruction> = Vec::new();
        for mut op in std::mem::take(&mut block.ops) {
            op.visit(&mut |slot, _| replace(slot, &replacements));
            hoist_product(area, &mut op);
            if let Some((number, fixed)) = hoist(area, &op, &usages) {
                replacements[number] = Some(fixed);
            } else if !merge_copy(&op, &mut kept, &usages) {
                kept.push(op);
            }
        }
        block.ops = kept;
    }
    blocks.iter_mut().for_each(|block| block.visit(&mut |slot, _| replace(slot, &replacements)));
}

fn replace(slot: &mut Slot, replacements: &[Option<Slot>]) {
    *slot = slot.number().and_then(|number| replacements[number]).unwrap_or(*slot);
}

/// Finds a fixed row for a register whose only value comes from fixed rows. No row but a virtual register's
/// is ever written at this stage, and a read before the write may give anything.
fn hoist(area: &mut BlockArea, op: &Instruction, usages: &[Usage]) -> Option<(usize, Slot)> {
    let number = op.outputs().first()?.number().filter(|&number| usages[number].writes == 1)?;
    if op.is(Integer::Copy) && op.inputs()[0].area() != Area::Virtual {
        return Some((number, op.inputs()[0]));
    }
    let is_uniform = op.is_pure() && op.inputs().iter().all(|input| input.area() == Area::Block);
    is_uniform.then(|| (number, area.hoist(op.clone())))
}

/// Leaves only the sum of `blockIdx.x * blockDim.x + threadIdx.x`.
fn hoist_product(area: &mut BlockArea, op: &mut Instruction) {
    if let [output, a, b, c] = op.operands[..]
        && op.is(Integer::MultiplyAdd)
        && [a, b].iter().all(|factor| factor.area() == Area::Block)
    {
        let (opcode, operands) = (Opcode::Integer(Integer::Multiply), smallvec![output, a, b]);
        let product = area.hoist(Instruction { opcode, operands, ..*op });
        (op.opcode, op.operands) = (Opcode::Integer(Integer::Add), smallvec![output, product, c]);
    }
}

/// Has the last instruction write straight to where a copy would put its result.
fn merge_copy(copy: &Instruction, kept: &mut [Instruction], usages: &[Usage]) -> bool {
    let (&[to, from], Some(last)) = (&copy.operands[..], kept.last_mut()) else { return false };
    let is_passing =
        from.number().is_some_and(|number| matches!(usages[number], Usage { writes: 1, reads: 1 }));
    let place = last.outputs().iter().position(|&output| output == from);
    match place.filter(|_| copy.is(Integer::Copy) && is_passing && !last.outputs().contains(&to)) {
        Some(place) => {
            last.operands[place] = to;
            true
        }
        None => false,
    }
}
