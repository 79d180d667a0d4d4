//! Lets a load, a store or an atomic operation take `array[index]` as it is.
//!
//! A compiler widens the index, scales it and adds the array, all in rows of longs. An access that takes the
//! index instead saves those instructions, and checks a row of half the size.

use super::block_area::BlockArea;
use super::usage::{Usage, count_usages};
use crate::code::{BasicBlock, Uniform};
use crate::instruction::{Indexing, Instruction, Integer, Opcode};
use crate::slot::{Slot, Width};

/// A basic block, and an instruction in it.
type Position = (usize, usize);

/// Larger elements are rare, and a bound keeps the sums in `locate` from overflowing.
const MAX_SHIFT: u64 = 16;

struct Definitions<'a> {
    area: &'a BlockArea,
    usages: Vec<Usage>,
    /// This holds each register's last write before the instruction at hand.
    latest: Vec<Option<Position>>,
    is_in_loop: Vec<bool>,
}

pub fn run(area: &BlockArea, blocks: &mut [BasicBlock], registers: usize) {
    let (usages, is_in_loop) = (count_usages(blocks, registers), find_loops(blocks));
    let mut definitions = Definitions { area, usages, latest: vec![None; registers], is_in_loop };
    for block in 0..blocks.len() {
        for place in 0..blocks[block].ops.len() {
            let op = &blocks[block].ops[place];
            let can_index =
                matches!(op.opcode, Opcode::Load { .. } | Opcode::Store { .. } | Opcode::Atomic(..));
            let found = can_index.then(|| definitions.split(blocks, op.inputs()[0], block)).flatten();
            let op = &mut blocks[block].ops[place];
            if let (Some((index, indexing)), Some(access)) = (found, &mut op.access) {
                (op.operands[op.outputs], access.indexing) = (index, Some(indexing));
            }
            for number in op.outputs().iter().filter_map(|output| output.number()) {
                definitions.latest[number] = Some((block, place));
            }
        }
    }
}

/// Marks the basic blocks that lie between the ends of a backward jump.
fn find_loops(blocks: &mut [BasicBlock]) -> Vec<bool> {
    let (mut is_in_loop, mut head) = (vec![false; blocks.len()], usize::MAX);
    for (index, block) in blocks.iter_mut().enumerate().rev() {
        head = block.successors_mut().fold(head, |head, next| head.min(*next as usize));
        is_in_loop[index] = head <= index;
    }
    is_in_loop
}

impl Definitions<'_> {
    /// The index behind an address that is used in the block `user`, if it still has the same value there.
    fn split(&self, blocks: &[BasicBlock], address: Slot, user: usize) -> Option<(Slot, Indexing)> {
        let (sum, added_at) = self.only_write(blocks, address)?;
        let (base, mut offset) = match *sum.inputs() {
            _ if !sum.is(Integer::Add) || address.width() != Width::Long => return None,
            [a, b] if self.area.is_same_in_all_lanes(a) => (a, b),
            [a, b] if self.area.is_same_in_all_lanes(b) => (b, a),
            _ => return None,
        };
        let (mut shift, mut used_at) = (0, added_at);
        if let Some((scaling, at)) =
            self.only_write(blocks, offset).filter(|(it, _)| it.is(Integer::ShiftLeft))
        {
            (shift, offset) = (self.constant(scaling.inputs()[1])?, scaling.inputs()[0]);
            used_at = (at < used_at).then_some(at)?;
        }
        let (widening, widened_at) = self.only_write(blocks, offset).filter(|&(_, at)| at < used_at)?;
        let is_signed = match widening.opcode {
            Opcode::Integer(Integer::Widen { is_signed }) => is_signed,
            Opcode::Integer(Integer::MultiplyWide { is_signed }) => {
                let scale = self.constant(widening.inputs()[1]).filter(|scale| scale.is_power_of_two())?;
                shift += u64::from(scale.ilog2());
                is_signed
            }
            _ => return None,
        };
        let index = widening.inputs()[0];
        let is_unchanged = index.number().is_none_or(|number| {
            let written_at = self.latest[number];
            let is_final =
                written_at.is_some_and(|at| self.usages[number].writes == 1 && !self.is_in_loop[at.0]);
            written_at < Some(widened_at) && (is_final || widened_at.0 == user)
        });
        (is_unchanged && shift <= MAX_SHIFT)
            .then_some((index, Indexing { base, shift: shift as u8, is_signed }))
    }

    fn only_write<'b>(&self, blocks: &'b [BasicBlock], slot: Slot) -> Option<(&'b Instruction, Position)> {
        let number = slot.number().filter(|&number| self.usages[number].writes == 1)?;
        self.latest[number].map(|(block, place)| (&blocks[block].ops[place], (block, place)))
    }

    fn constant(&self, slot: Slot) -> Option<u64> {
        if let Uniform::Constant(value) = self.area.value_of(slot)? { Some(value) } else { None }
    }
}
