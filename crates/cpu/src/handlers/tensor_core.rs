//! Matrix products, with the arithmetic of an H100's tensor cores.
//!
//! Those add a block of exact products to the accumulator in one step. Each term is first cut off 25 bits
//! below the greatest exponent among them, where a product's exponent is the sum of its factors'. The sum is
//! then truncated to a single, or rounded to a half. Doubles hold every step of that exactly, and so they do
//! the sums of integers.

use half::{bf16, f16};

use super::matrix::require_whole_warp;
use super::rounding::{self, Rounding, canonical};
use crate::exec::{Handler, Machine, Op, Step};
use crate::fragment::{Fragment, Scalar, Summation};
use crate::instruction::Opcode;
use crate::slot::{LANES, Slot};

/// Every product has a multiple of this many columns, which are worked out side by side.
const COLUMNS: usize = 8;
const KEPT_FRACTION: f64 = (1 << 25) as f64;

type Columns = [f64; COLUMNS];

/// Inputs: the registers of A, B and C. Outputs: those of D.
pub fn handler() -> Handler {
    handler!(|vm, op| {
        let _ = AVX2;
        multiply(vm, op)
    })
}

#[inline(always)]
unsafe fn multiply(vm: &mut Machine, op: &Op) -> Step {
    let Opcode::MultiplyMatrices(product) = op.instruction.opcode else {
        unreachable!("the handler fits its opcode")
    };
    require_whole_warp(vm, op)?;
    let ([a, b, c, d], [_, n, k]) = (product.fragments(), product.shape.map(usize::from));
    let (a_registers, rest) = op.instruction.inputs().split_at(a.registers());
    let (b_registers, c_registers) = rest.split_at(b.registers());
    let left = gather(vm, a, a_registers, |row, depth| row * k + depth);
    let right = gather(vm, b, b_registers, |column, depth| {
        (column / COLUMNS * k + depth) * COLUMNS + column % COLUMNS
    });
    let mut sums = gather(vm, c, c_registers, |row, column| row * n + column);
    for (left, sums) in left.chunks(k).zip(sums.chunks_mut(n)) {
        for (right, sums) in right.as_chunks().0.chunks(k).zip(sums.as_chunks_mut().0) {
            match product.summation {
                Summation::Blocks(size) => {
                    for (left, right) in left.chunks(size.into()).zip(right.chunks(size.into())) {
                        add_block(sums, left, right, product.scalars);
                    }
                }
                summation => add_in_turn(sums, left, right, summation),
            }
        }
    }
    for (index, &register) in op.instruction.outputs().iter().enumerate() {
        let mut values = [0; LANES];
        for part in 0..d.scalar.per_register() {
            let position = d.position(index * d.scalar.per_register() + part);
            for (lane, value) in values.iter_mut().enumerate() {
                let (row, column) = position(lane);
                *value |= encode(sums[row * n + column], d.scalar, product.summation) << (16 * part);
            }
        }
        for (lane, value) in values.into_iter().enumerate() {
            vm.rows.set_value(register, lane, value);
        }
    }
    Ok(())
}

/// Collects a matrix from the lanes' registers. `place` gives the index for a row and a column.
#[inline(always)]
unsafe fn gather(
    vm: &Machine,
    fragment: Fragment,
    registers: &[Slot],
    place: impl Fn(usize, usize) -> usize,
) -> Vec<f64> {
    let (mut matrix, per_register) = (vec![0.0; fragment.elements() * LANES], fragment.scalar.per_register());
    for element in 0..fragment.elements() {
        let (register, position) = (registers[element / per_register], fragment.position(element));
        let shift = element % per_register * fragment.scalar.bits();
        for lane in 0..LANES {
            let (row, column) = position(lane);
            matrix[place(row, column)] = decode(vm.rows.value(register, lane) >> shift, fragment.scalar);
        }
    }
    matrix
}

/// The value of the element in the lowest bits.
#[inline(always)]
fn decode(bits: u64, scalar: Scalar) -> f64 {
    match scalar {
        Scalar::Integer { bits: width, is_signed: true } => {
            ((bits as i64) << (64 - width) >> (64 - width)) as f64
        }
        Scalar::Integer { bits: width, .. } => (bits & ((1 << width) - 1)) as f64,
        Scalar::Half => f16::from_bits(bits as u16).to_f64_const(),
        Scalar::BFloat => f32::from_bits((bits as u32) << 16).into(),
        Scalar::TensorFloat => f32::from_bits(bits as u32 & !0x1fff).into(),
        Scalar::Single => f32::from_bits(bits as u32).into(),
        Scalar::Double => f64::from_bits(bits),
    }
}

#[inline(always)]
fn encode(sum: f64, scalar: Scalar, summation: Summation) -> u64 {
    match scalar {
        Scalar::Double => sum.to_bits(),
        Scalar::Half => f16::from_f32(canonical(sum as f32)).to_bits().into(),
        Scalar::Integer { .. } if summation == Summation::Saturating => (sum as i32 as u32).into(),
        Scalar::Integer { .. } => (sum as i64 as u32).into(),
        _ => canonical(sum as f32).to_bits().into(),
    }
}

/// Two to the exponent that a number has in its own format, or zero for a zero.
#[inline(always)]
fn scale(value: f64, scalar: Scalar) -> f64 {
    let least = if scalar == Scalar::Half {
        f16::MIN_POSITIVE.to_f64_const()
    } else {
        bf16::MIN_POSITIVE.to_f64_const()
    };
    let power = f64::from_bits(value.to_bits() & f64::INFINITY.to_bits());
    if value == 0.0 { 0.0 } else { greater(power, least) }
}

/// This vectorises, where `f64::max` looks for NaN.
#[inline(always)]
fn greater(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

#[inline(always)]
fn add_block(sums: &mut Columns, left: &[f64], right: &[Columns], [operand, _, from, to]: [Scalar; 4]) {
    // Where only one of C and D holds halves, a GPU converts it, and adds singles.
    let accumulator = if from == to { to } else { Scalar::Single };
    let mut greatest = [0.0; COLUMNS];
    for column in 0..COLUMNS {
        greatest[column] = greater(scale(sums[column], accumulator), 2f64.powi(-133));
    }
    for (&a, b) in left.iter().zip(right) {
        for column in 0..COLUMNS {
            greatest[column] = greater(scale(a, operand) * scale(b[column], operand), greatest[column]);
        }
    }
    let mut units = [0.0; COLUMNS];
    for column in 0..COLUMNS {
        // An infinite term decides the sum by itself.
        units[column] = if greatest[column].is_finite() { KEPT_FRACTION / greatest[column] } else { 1.0 };
        sums[column] = (sums[column] * units[column]).trunc();
    }
    for (&a, b) in left.iter().zip(right) {
        for column in 0..COLUMNS {
            sums[column] += (a * b[column] * units[column]).trunc();
        }
    }
    for column in 0..COLUMNS {
        let sum = sums[column] / units[column];
        let rounded = if accumulator == Scalar::Half {
            f16::from_f32(rounding::to_single_odd(sum)).to_f32()
        } else if sum.abs() >= 2f64.powi(128) {
            sum as f32
        } else {
            rounding::to_single_directed(sum, Rounding::Zero as u32)
        };
        // A zero is always positive.
        sums[column] = f64::from(rounded) + 0.0;
    }
}

#[inline(always)]
fn add_in_turn(sums: &mut Columns, left: &[f64], right: &[Columns], summation: Summation) {
    for (&a, b) in left.iter().zip(right) {
        for (sum, &b) in sums.iter_mut().zip(b) {
            *sum = match summation {
                Summation::Differing => *sum + (a - b).abs(),
                Summation::Fused(mode) if mode != Rounding::Nearest as u8 && !a.mul_add(b, *sum).is_nan() => {
                    rounding::multiply_add(a, b, *sum, mode.into())
                }
                _ => a.mul_add(b, *sum),
            };
        }
    }
}
