//! Atomic operations. Their output is the old value, and their inputs the address and two operands.
//! All are sequentially consistent on the host, whatever order they ask for.

use half::{bf16, f16};

use super::rounding::canonical;
use crate::exec::{Element, Handler, Machine, Op, Place, Step, for_lanes, lane_address, locate};
use crate::instruction::Atomic;
use crate::slot::{LANES, lanes};
use crate::windows::GLOBAL;
use ptx::{Class, Type};

pub fn handler(operation: Atomic, ty: Type) -> Handler {
    macro_rules! atomic {
        ($type:ty, $operands:pat => $new:expr) => {
            handler!(|vm, op| apply::<AVX2, $type>(vm, op, |$operands| $new))
        };
    }
    match (operation, ty.class, ty.bits) {
        (Atomic::Add, Class::Float, 16) => atomic!(u16, Operands { old, b, .. } => add_halves(old, b)),
        (Atomic::Add, Class::HalfPair, _) => atomic!(u32, Operands { old, b, .. } => {
            let half = |shift: u32| u32::from(add_halves((old >> shift) as u16, (b >> shift) as u16)) << shift;
            half(0) | half(16)
        }),
        (Atomic::Add, Class::BFloat, 16) => atomic!(u16, Operands { old, b, .. } => add_bfloats(old, b)),
        (Atomic::Add, Class::BFloat, _) => atomic!(u32, Operands { old, b, .. } => {
            u32::from(add_bfloats(old as u16, b as u16)) | u32::from(add_bfloats((old >> 16) as u16, (b >> 16) as u16)) << 16
        }),
        (Atomic::Add, Class::Float, 32) => {
            atomic!(u32, Operands { old, b, is_global, .. } => add_singles(old, b, is_global))
        }
        (Atomic::Add, Class::Float, _) => {
            atomic!(u64, Operands { old, b, .. } => (f64::from_bits(old) + f64::from_bits(b)).to_bits())
        }
        (Atomic::CompareAndSwap, Class::Bits, 16) => {
            atomic!(u16, Operands { old, b, c, .. } => if old == b { c } else { old })
        }
        _ => for_type!(ty.bits == 64, [u32, u64], {
            /// Flipping it orders signed numbers as unsigned ones.
            const SIGN: T = 1 << (T::BITS - 1);
            match (operation, ty.class == Class::Signed) {
                (Atomic::And, _) => atomic!(T, Operands { old, b, .. } => old & b),
                (Atomic::Or, _) => atomic!(T, Operands { old, b, .. } => old | b),
                (Atomic::Xor, _) => atomic!(T, Operands { old, b, .. } => old ^ b),
                (Atomic::CompareAndSwap, _) => {
                    atomic!(T, Operands { old, b, c, .. } => if old == b { c } else { old })
                }
                (Atomic::Exchange, _) => atomic!(T, Operands { b, .. } => b),
                (Atomic::Add, _) => atomic!(T, Operands { old, b, .. } => old.wrapping_add(b)),
                (Atomic::Increment, _) => {
                    atomic!(T, Operands { old, b, .. } => if old >= b { 0 } else { old + 1 })
                }
                (Atomic::Decrement, _) => {
                    atomic!(T, Operands { old, b, .. } => if old == 0 || old > b { b } else { old - 1 })
                }
                (Atomic::Min, false) => atomic!(T, Operands { old, b, .. } => old.min(b)),
                (Atomic::Min, true) => {
                    atomic!(T, Operands { old, b, .. } => (old ^ SIGN).min(b ^ SIGN) ^ SIGN)
                }
                (_, false) => atomic!(T, Operands { old, b, .. } => old.max(b)),
                (_, true) => atomic!(T, Operands { old, b, .. } => (old ^ SIGN).max(b ^ SIGN) ^ SIGN),
            }
        }),
    }
}

fn add_halves(a: u16, b: u16) -> u16 {
    f16::from_f32(canonical(f16::from_bits(a).to_f32() + f16::from_bits(b).to_f32())).to_bits()
}

fn add_bfloats(a: u16, b: u16) -> u16 {
    bf16::from_f32(canonical(bf16::from_bits(a).to_f32() + bf16::from_bits(b).to_f32())).to_bits()
}

/// Flushes subnormal numbers in global memory, but not in shared memory.
#[inline(always)]
fn add_singles(a: u32, b: u32, flushes: bool) -> u32 {
    let flush = |value: f32| if flushes && value.is_subnormal() { 0f32.copysign(value) } else { value };
    canonical(flush(flush(f32::from_bits(a)) + flush(f32::from_bits(b)))).to_bits()
}

/// The old value, the two operands, and whether the memory is global.
struct Operands<T> {
    old: T,
    b: T,
    c: T,
    is_global: bool,
}

#[inline(always)]
unsafe fn apply<const AVX2: bool, T: Element>(
    vm: &mut Machine,
    op: &Op,
    change: impl Fn(Operands<T>) -> T,
) -> Step {
    let [output, address, b, c, ..] = op.args;
    let place = locate::<AVX2>(vm, op, address, size_of::<T>())?;
    if vm.is_strict() {
        vm.check_warp(&op.access, address, place, size_of::<T>(), None)?;
    }
    if let Place::Run(start) = place {
        vm.pointers.fill(start, size_of::<T>());
    }
    let (mask, b, c) = (vm.rows.mask, vm.rows.row::<T::Wide>(b), vm.rows.row::<T::Wide>(c));
    let change = |old, lane: usize, is_global| {
        change(Operands { old, b: T::narrow(b[lane]), c: T::narrow(c[lane]), is_global })
    };
    let is_global = |lane| GLOBAL.contains(&lane_address(&vm.rows, &op.access, address, lane));
    // No other thread uses the block's shared memory, so the host needs no atomic operations there.
    let is_private = !matches!(place, Place::Mixed) && !is_global(vm.rows.first_lane());
    let mut olds = [T::Wide::default(); LANES];
    match place {
        // All lanes go in one step, so that the cores fight over the cache line once.
        Place::Same(start) => {
            let mut all = |mut value: T| {
                for_lanes(mask, |lane| {
                    (olds[lane], value) = (value.into(), change(value, lane, !is_private))
                });
                value
            };
            let at = start.cast::<T>();
            if is_private { at.write(all(at.read())) } else { _ = T::update(at, all) }
        }
        _ if is_private && op.access.ignores_result => for_lanes(mask, |lane| {
            let at = vm.pointers.get::<T>(lane);
            at.write(change(at.read(), lane, false));
        }),
        _ => {
            for lane in lanes(mask) {
                let (at, is_global) =
                    (vm.pointers.get::<T>(lane), !matches!(place, Place::Mixed) || is_global(lane));
                olds[lane] = match is_private {
                    true => at.replace(change(at.read(), lane, false)).into(),
                    false => T::update(at, |old| change(old, lane, is_global)).into(),
                };
            }
        }
    }
    if !op.access.ignores_result {
        let lane = vm.rows.first_lane();
        let request = vm.rows.first(address) ^ b[lane].into().rotate_left(32);
        [request, olds[lane].into()].into_iter().for_each(|seen| vm.time_slice.observe(seen));
        vm.rows.put::<AVX2, _>(output, &olds);
    }
    Ok(())
}
