//! Checks the addresses of all running lanes at once.

use super::context::{Context, Step};
use super::regions::Region;
use super::rows::{ALL_LANES, Lane, lanes, to_bits};
use crate::cpu::code::{LANES, Op, Slot, Width};
use crate::model::Address;

/// Where the lanes' bytes are. They are aligned, and valid until the block's turn ends.
#[derive(Clone, Copy)]
pub enum Place {
    /// All 32 lanes, one after another.
    Run(*mut u8),
    /// All 32 lanes in one place.
    Same(*mut u8),
    /// The running lanes, at `Context::pointers`.
    Scattered,
}

/// `bytes` is a power of two.
#[inline(always)]
pub fn locate<const AVX2: bool>(cx: &mut Context, op: &Op, bytes: usize) -> Step<Place> {
    #[cfg(target_arch = "x86_64")]
    if AVX2 {
        #[inline(never)]
        #[target_feature(enable = "avx2,bmi1,bmi2")]
        fn fast(cx: &mut Context, op: &Op, bytes: u64) -> Step<Place> {
            check::<true>(cx, op, bytes)
        }
        // SAFETY: `AVX2` is true only in handlers that were picked for a processor with these features.
        return unsafe { fast(cx, op, bytes as u64) };
    }
    #[inline(never)]
    fn portable(cx: &mut Context, op: &Op, bytes: u64) -> Step<Place> {
        check::<false>(cx, op, bytes)
    }
    portable(cx, op, bytes as u64)
}

#[inline(always)]
fn check<const AVX2: bool>(cx: &mut Context, op: &Op, bytes: u64) -> Step<Place> {
    let slot = op.args[usize::from(op.outputs)];
    let first = cx.rows.first(slot).wrapping_add_signed(op.access.offset);
    let Some(region) = cx.region(&op.access, first, bytes) else { return check_each(cx, op, slot, bytes) };
    let is_short = slot.width() == Width::Word;
    if cx.rows.mask == ALL_LANES && region.stride == 0 {
        let step = cx.rows.value(slot, 1).wrapping_sub(cx.rows.value(slot, 0));
        let is_run = step == bytes && region.holds(first, bytes * LANES as u64);
        if (is_run || step == 0) && is_evenly_spaced(cx, slot, step as u32) {
            let pointer = region.pointer(first, 0);
            return Ok(if is_run { Place::Run(pointer) } else { Place::Same(pointer) });
        }
    }
    let outside = if cx.rows.mask.count_ones() == 1 {
        let lane = cx.rows.first_lane();
        cx.pointers[lane] = region.pointer(first, lane);
        0
    } else if is_short {
        scatter::<AVX2, u32>(cx, op, slot, &region, bytes)
    } else {
        scatter::<AVX2, u64>(cx, op, slot, &region, bytes)
    };
    if outside & cx.rows.mask == 0 { Ok(Place::Scattered) } else { check_each(cx, op, slot, bytes) }
}

#[inline(always)]
fn is_evenly_spaced(cx: &Context, slot: Slot, step: u32) -> bool {
    macro_rules! compare {
        ($type:ty) => {{
            let row = cx.rows.row::<$type>(slot);
            let mut difference = 0;
            for lane in 1..LANES {
                difference |= row[lane].wrapping_sub(row[lane - 1]) ^ <$type>::from(step);
            }
            difference == 0
        }};
    }
    if slot.width() == Width::Word { compare!(u32) } else { compare!(u64) }
}

/// Works out all pointers as if into the region, and gives the lanes for which that is wrong.
#[inline(always)]
fn scatter<const AVX2: bool, T: Lane + Into<Address>>(
    cx: &mut Context,
    op: &Op,
    slot: Slot,
    region: &Region,
    bytes: u64,
) -> u32 {
    let (addresses, last) = (*cx.rows.row::<T>(slot), region.bytes - bytes);
    let mut outside = [0; LANES];
    for lane in 0..LANES {
        let address = addresses[lane].into().wrapping_add_signed(op.access.offset);
        let offset = address.wrapping_sub(region.start);
        outside[lane] = ((offset > last) | (address & (bytes - 1) != 0)).stored();
        cx.pointers[lane] = region.host.wrapping_add(offset as usize);
    }
    if region.stride != 0 {
        for (lane, pointer) in cx.pointers.iter_mut().enumerate() {
            *pointer = pointer.wrapping_add(lane * region.stride);
        }
    }
    to_bits::<AVX2>(&outside)
}

/// For lanes that use several arrays, or fault.
#[inline(never)]
fn check_each(cx: &mut Context, op: &Op, slot: Slot, bytes: u64) -> Step<Place> {
    for lane in lanes(cx.rows.mask) {
        let address = cx.rows.value(slot, lane).wrapping_add_signed(op.access.offset);
        cx.pointers[lane] = cx.pointer(op, lane, address, bytes)?;
    }
    Ok(Place::Scattered)
}

impl Context<'_> {
    /// Checks one lane's access.
    pub(super) fn pointer(&mut self, op: &Op, lane: usize, address: Address, bytes: u64) -> Step<*mut u8> {
        match self.region(&op.access, address, bytes) {
            Some(region) => Ok(region.pointer(address, lane)),
            None => Err(self.diagnose(op, lane, address, bytes)),
        }
    }
}
