//! Checks the addresses of all running lanes at once.
//!
//! Each site remembers a window: the values of its row that lie within the region that it used last. A run or
//! a broadcast then takes one test for the whole warp, and other patterns a few vector instructions. Only lanes
//! in several regions, and faults, are looked at one by one.
#![allow(unsafe_op_in_unsafe_fn, reason = "all here is part of a handler, and rests on its contract")]

use std::ops::BitOr;

use super::fault::Step;
use super::machine::{Machine, Op};
use super::place::{Place, Pointers, Window};
use super::rows::{Lane, Rows, to_bits};
use crate::instruction::Access;
use crate::slot::{ALL_LANES, LANES, Slot, Width, lanes};
use model::Address;

/// What a row of addresses or indices holds.
trait Index: Lane + Default + Eq + Into<u64> + BitOr<Output = Self> {
    const MAX: u64;

    fn truncate(value: u64) -> Self;
    fn minus(self, other: Self) -> Self;
}

macro_rules! indices {
    ($($type:ty),+) => {$(
        impl Index for $type {
            const MAX: u64 = Self::MAX as u64;

            #[inline(always)]
            fn truncate(value: u64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }
        }
    )+};
}

indices!(u32, u64);

/// A window reaches this many indices to each side, so that distances within it leave their top bit clear.
const REACH: u64 = (1 << 30) - 16;

/// Turns what a row holds into addresses.
#[derive(Clone, Copy)]
struct Mapping {
    base: Address,
    shift: u32,
    /// Flipping this bit orders signed indices as unsigned ones.
    sign: u64,
    /// An address of 32 bits wraps around at 32 bits, with its offset too.
    bits: u64,
}

impl Mapping {
    #[inline(always)]
    unsafe fn new<T: Index>(rows: &Rows, access: &Access) -> Self {
        match access.indexing {
            Some(indexing) if T::WIDTH == Width::Word => Self {
                base: u64::get(rows, indexing.base, 0).wrapping_add_signed(access.offset),
                shift: indexing.shift.into(),
                sign: u64::from(indexing.is_signed) << 31,
                bits: u64::MAX,
            },
            _ => Self { base: access.offset as u64, shift: 0, sign: 0, bits: T::MAX },
        }
    }

    #[inline(always)]
    fn address(&self, index: impl Into<u64>) -> Address {
        self.base.wrapping_add((index.into() ^ self.sign).wrapping_sub(self.sign) << self.shift) & self.bits
    }
}

/// One lane's address, where `slot` is the access's row.
///
/// # Safety
/// The contract is that of `Handler`.
#[inline(always)]
pub unsafe fn lane_address(rows: &Rows, access: &Access, slot: Slot, lane: usize) -> Address {
    match slot.width() {
        Width::Word => Mapping::new::<u32>(rows, access).address(u32::get(rows, slot, lane)),
        _ => Mapping::new::<u64>(rows, access).address(u64::get(rows, slot, lane)),
    }
}

/// `bytes` is a power of two, and `slot` the op's row of addresses.
///
/// # Safety
/// The contract is that of `Handler`.
#[inline(always)]
pub unsafe fn locate<const AVX2: bool>(vm: &mut Machine, op: &Op, slot: Slot, bytes: usize) -> Step<Place> {
    match slot.width() {
        Width::Word => locate_with::<AVX2, u32>(vm, &op.access, slot, bytes as u64),
        _ => locate_with::<AVX2, u64>(vm, &op.access, slot, bytes as u64),
    }
}

#[inline(always)]
unsafe fn locate_with<const AVX2: bool, T: Index>(
    vm: &mut Machine,
    access: &Access,
    slot: Slot,
    bytes: u64,
) -> Step<Place> {
    let (mapping, window) = (Mapping::new::<T>(&vm.rows, access), vm.regions.window(access));
    if window.base == mapping.base && vm.rows.mask == ALL_LANES {
        let row = vm.rows.row::<T>(slot);
        if let Some(place) = find_pattern::<AVX2, T>(row, ALL_LANES, window, mapping.shift, bytes) {
            return Ok(place);
        }
        if scatter(row, ALL_LANES, window, mapping.shift, bytes, &mut vm.pointers) {
            return Ok(Place::Scattered);
        }
    }
    #[cfg(target_arch = "x86_64")]
    if AVX2 {
        #[inline(never)]
        #[target_feature(enable = "avx2,bmi1,bmi2")]
        unsafe fn fast<T: Index>(vm: &mut Machine, access: &Access, slot: Slot, bytes: u64) -> Step<Place> {
            locate_any::<true, T>(vm, access, slot, bytes)
        }
        return fast::<T>(vm, access, slot, bytes);
    }
    #[inline(never)]
    unsafe fn portable<T: Index>(vm: &mut Machine, access: &Access, slot: Slot, bytes: u64) -> Step<Place> {
        locate_any::<false, T>(vm, access, slot, bytes)
    }
    portable::<T>(vm, access, slot, bytes)
}

/// Looks for a run or a broadcast.
#[inline(always)]
unsafe fn find_pattern<const AVX2: bool, T: Index>(
    row: &[T; LANES],
    mask: u32,
    window: &Window,
    shift: u32,
    bytes: u64,
) -> Option<Place> {
    let (low, high) = (mask.trailing_zeros() as usize % LANES, (mask | 1).ilog2() as usize);
    let (first, length) =
        (row[low].minus(T::truncate(window.least)).into(), row[high].minus(row[low]).into());
    // This gives lane 0's pointer, if all lanes would be within the window with this step between them.
    let fit = |step: u64| {
        let start = first.wrapping_sub(low as u64 * step);
        let is_within = start <= 2 * REACH && (start + (LANES as u64 - 1) * step) as i64 <= window.span;
        let pointer = window.start.wrapping_add((start << shift) as usize);
        (is_within && pointer as u64 & (bytes - 1) == window.start as u64 & (bytes - 1))
            .then_some(std::ptr::with_exposed_provenance_mut(pointer))
    };
    let steps = (high - low) as u64;
    if length == steps && steps != 0 && bytes == 1 << shift {
        if has_step::<AVX2, T>(row, mask, 1) { fit(1).map(Place::Run) } else { None }
    } else if length == 0 {
        if steps == 0 || has_step::<AVX2, T>(row, mask, 0) { fit(0).map(Place::Same) } else { None }
    } else if length == steps * bytes && shift == 0 && has_step::<AVX2, T>(row, mask, bytes) {
        fit(bytes).map(Place::Run)
    } else {
        None
    }
}

#[inline(always)]
unsafe fn has_step<const AVX2: bool, T: Index>(row: &[T; LANES], mask: u32, step: u64) -> bool {
    #[cfg(target_arch = "x86_64")]
    if AVX2 && mask == ALL_LANES {
        return super::avx2::is_evenly_spaced(row, step);
    }
    let low = mask.trailing_zeros() as usize % LANES;
    let (mut matches, mut expected) = ([0; LANES], row[low].minus(T::truncate(low as u64 * step)));
    for lane in 0..LANES {
        matches[lane] = (row[lane] == expected).stored();
        expected = expected.minus(T::truncate(step.wrapping_neg()));
    }
    to_bits::<AVX2>(&matches) & mask == mask
}

/// Fills in the pointers, if all lanes in the mask are aligned and within the window.
#[inline(always)]
fn scatter<T: Index>(
    row: &[T; LANES],
    mask: u32,
    window: &Window,
    shift: u32,
    bytes: u64,
    pointers: &mut Pointers,
) -> bool {
    let (least, span, start) = (T::truncate(window.least), T::truncate(window.span as u64), window.start);
    // Outside the window, the distance from one of its ends is negative.
    // Knowing the two lanes that `find_pattern` has loaded, the compiler would load the rest in odd pieces.
    let (mut steps, mut all) = (*std::hint::black_box(row), T::default());
    for (lane, step) in steps.iter_mut().enumerate() {
        *step = step.minus(least);
        all = all
            | std::hint::select_unpredictable(mask & 1 << lane != 0, *step | span.minus(*step), T::default());
    }
    for (pointer, step) in pointers.0.iter_mut().zip(steps) {
        *pointer = start.wrapping_add((step.into() as usize) << shift);
    }
    all.into() & (!(T::MAX >> 1) | (bytes - 1) >> shift) == 0
}

/// Takes the rest: part of a warp, local memory, and lanes that have left the site's window.
#[inline(always)]
unsafe fn locate_any<const AVX2: bool, T: Index>(
    vm: &mut Machine,
    access: &Access,
    slot: Slot,
    bytes: u64,
) -> Step<Place> {
    let (mask, lane, mapping) = (vm.rows.mask, vm.rows.first_lane(), Mapping::new::<T>(&vm.rows, access));
    let (index, Mapping { base, shift, sign, .. }) = (T::get(&vm.rows, slot, lane), mapping);
    let (window, row) = (vm.regions.window(access), vm.rows.row::<T>(slot));
    if mask != ALL_LANES && window.base == base && window.span >= 0 {
        if let Some(place) = find_pattern::<AVX2, T>(row, mask, window, shift, bytes) {
            return Ok(place);
        }
        if scatter(row, mask, window, shift, bytes, &mut vm.pointers) {
            return Ok(Place::Scattered);
        }
    }
    let first = mapping.address(index);
    let Some(region) = vm.region(access, first, bytes) else { return check_each(vm, access, slot, bytes) };
    if mask == 1 << lane {
        return Ok(Place::Same(region.pointer(first, lane)));
    }
    let (rank, offset) = (index.into() ^ sign, first - region.start);
    let aligned = |indices: u64| indices.min(REACH) & !((bytes - 1) >> shift);
    let below = aligned((offset >> shift).min(rank));
    let above = aligned(((region.bytes - bytes - offset) >> shift).min(T::MAX - rank));
    let start = region.pointer(first - (below << shift), 0).expose_provenance();
    let (window, row) = (
        Window { base, least: (rank - below) ^ sign, span: (below + above) as i64, start },
        vm.rows.row::<T>(slot),
    );
    // A local address means other bytes in each lane and each warp.
    if region.stride == 0 {
        vm.regions.set_window(access, window);
        if let Some(place) = find_pattern::<AVX2, T>(row, mask, &window, shift, bytes) {
            return Ok(place);
        }
    }
    if !scatter(row, mask, &window, shift, bytes, &mut vm.pointers) {
        return check_each(vm, access, slot, bytes);
    }
    if region.stride != 0 {
        let mut copy = 0;
        for pointer in &mut vm.pointers.0 {
            (*pointer, copy) = (pointer.wrapping_add(copy), copy + region.stride);
        }
    }
    Ok(Place::Scattered)
}

#[inline(never)]
unsafe fn check_each(vm: &mut Machine, access: &Access, slot: Slot, bytes: u64) -> Step<Place> {
    for lane in lanes(vm.rows.mask) {
        let address = lane_address(&vm.rows, access, slot, lane);
        vm.pointers.0[lane] =
            vm.checked_region(access, lane, address, bytes)?.pointer(address, lane).expose_provenance();
    }
    Ok(Place::Mixed)
}
