//! Moves matrices between memory and the registers of a whole warp.

use super::address::address_of;
use crate::exec::{Fault, Lane, Machine, Op, Step};
use crate::instruction::Opcode;
use crate::slot::LANES;

pub fn require_whole_warp(vm: &Machine, op: &Op) -> Step {
    if vm.rows.mask == u32::MAX {
        return Ok(());
    }
    let problem = format!("a matrix operation needs all 32 lanes of a warp, and has {:#010x}", vm.rows.mask);
    Err(Fault::new("UNDEFINED_BEHAVIOR", vm.rows.first_lane(), op.instruction.origin, problem))
}

/// Inputs: the matrix's address, its stride in elements, and for a store the registers.
pub unsafe fn transfer_fragment(vm: &mut Machine, op: &Op) -> Step {
    let Opcode::TransferFragment { fragment, is_row_major } = op.instruction.opcode else {
        unreachable!("the handler fits its opcode")
    };
    require_whole_warp(vm, op)?;
    let inputs = op.instruction.inputs();
    let starts: [_; LANES] = std::array::from_fn(|lane| address_of(vm, op, inputs[0], lane));
    let strides = *vm.rows.row::<u32>(inputs[1]);
    let (bits, per_register) = (fragment.scalar.bits(), fragment.scalar.per_register());
    // A register moves in one piece if its elements are neighbours in memory.
    let is_in_one_piece = fragment.position(per_register - 1)(0).1 != 0 && is_row_major;
    let pieces = if is_in_one_piece { 1 } else { per_register };
    let piece_bytes = bits * per_register / pieces / 8;
    let registers = if op.access.writes() { &inputs[2..] } else { op.instruction.outputs() };
    vm.sync_lanes();
    for (index, &register) in registers.iter().enumerate() {
        let mut values: [_; LANES] = std::array::from_fn(|lane| vm.rows.value(register, lane).to_le_bytes());
        for piece in 0..pieces {
            let position = fragment.position(index * per_register + piece);
            for (lane, value) in values.iter_mut().enumerate() {
                let (row, column) = position(lane);
                let (major, minor) = if is_row_major { (row, column) } else { (column, row) };
                let offset = (major as u64 * u64::from(strides[lane]) + minor as u64) * bits as u64 / 8;
                let (address, bytes) = (starts[lane].wrapping_add(offset), &mut value[piece * piece_bytes..]);
                match op.access.writes() {
                    true => vm.write_bytes(&op.access, lane, address, &bytes[..piece_bytes])?,
                    false => vm.read_bytes(&op.access, lane, address, &mut bytes[..piece_bytes])?,
                }
            }
        }
        if !op.access.writes() {
            (0..LANES).for_each(|lane| vm.rows.set_value(register, lane, u64::from_le_bytes(values[lane])));
        }
    }
    vm.sync_lanes();
    Ok(())
}

/// Each register is a matrix of 8 by 8 elements of 16 bits. Eight lanes in turn give the addresses of its rows,
/// and four lanes in turn hold each row.
pub unsafe fn transfer_rows(vm: &mut Machine, op: &Op) -> Step {
    require_whole_warp(vm, op)?;
    let inputs = op.instruction.inputs();
    let addresses: [_; LANES] = std::array::from_fn(|lane| address_of(vm, op, inputs[0], lane));
    let registers = if op.access.writes() { &inputs[1..] } else { op.instruction.outputs() };
    vm.sync_lanes();
    for (matrix, &register) in registers.iter().enumerate() {
        let mut words = vm.rows.row::<u32>(register).map(u32::to_le_bytes);
        for (lane, row) in (8 * matrix..).zip(words.as_flattened_mut().chunks_mut(16)) {
            match op.access.writes() {
                true => vm.write_bytes(&op.access, lane, addresses[lane], row)?,
                false => vm.read_bytes(&op.access, lane, addresses[lane], row)?,
            }
        }
        if !op.access.writes() {
            u32::put::<false>(&mut vm.rows, register, &words.map(u32::from_le_bytes));
        }
    }
    vm.sync_lanes();
    Ok(())
}

pub unsafe fn transpose(vm: &mut Machine, op: &Op) -> Step {
    require_whole_warp(vm, op)?;
    let words = vm.rows.row::<u32>(op.args[1]);
    let element = |row: usize, column: usize| words[4 * row + column / 2] >> (16 * (column % 2)) & 0xffff;
    let pair = |lane| element(lane % 4 * 2, lane / 4) | element(lane % 4 * 2 + 1, lane / 4) << 16;
    let transposed = std::array::from_fn(pair);
    u32::put::<false>(&mut vm.rows, op.args[0], &transposed);
    Ok(())
}
