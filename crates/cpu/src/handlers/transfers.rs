//! Loads and stores.

use std::sync::atomic::{Ordering, fence};

use crate::exec::{Element, Handler, Machine, Op, Place, Rows, Step, for_lanes, locate};
use crate::instruction::MemoryOrder;
use crate::slot::{LANES, Slot};

/// The handler for `count` elements of `bytes` each.
pub fn handler(writes: bool, bytes: u32, count: usize) -> Handler {
    macro_rules! shapes {
        ($($type:ty: $($count:literal),+;)+) => {$($(
            if (bytes as usize, count) == (size_of::<$type>(), $count) {
                return if writes {
                    handler!(|vm, op| store::<AVX2, $type, $count>(vm, op))
                } else {
                    handler!(|vm, op| load::<AVX2, $type, $count>(vm, op))
                };
            }
        )+)+};
    }
    shapes! {
        u8: 1, 2, 4;
        u16: 1, 2, 4;
        u32: 1, 2, 4;
        u64: 1, 2;
    }
    unreachable!("the decoder refuses other shapes")
}

#[inline(always)]
unsafe fn load<const AVX2: bool, T: Element, const N: usize>(vm: &mut Machine, op: &Op) -> Step {
    let place = locate::<AVX2>(vm, op, op.args[N], size_of::<[T; N]>())?;
    if vm.is_strict() {
        vm.check_warp(&op.access, op.args[N], place, size_of::<[T; N]>(), None)?;
    }
    match place {
        Place::Run(start) => {
            let mut run = [[T::default(); N]; LANES];
            read_run::<AVX2, T>(start.cast(), run.as_flattened_mut());
            for part in 0..N {
                let mut values = [T::Wide::default(); LANES];
                for (value, elements) in values.iter_mut().zip(&run) {
                    *value = elements[part].into();
                }
                vm.rows.put::<AVX2, _>(op.args[part], &values);
            }
        }
        Place::Same(start) => {
            for part in 0..N {
                let value = T::load(start.cast::<T>().add(part));
                vm.rows.put::<AVX2, T::Wide>(op.args[part], &[value.into(); LANES]);
            }
        }
        Place::Scattered | Place::Mixed => {
            for part in 0..N {
                let mask = vm.rows.mask;
                let row = vm.rows.row_mut::<T::Wide>(op.args[part]);
                for_lanes(mask, |lane| row[lane] = T::load(vm.pointers.get::<T>(lane).add(part)).into());
            }
        }
    }
    // Another thread may be signalling through this load.
    if op.access.order != MemoryOrder::Weak {
        fence(Ordering::Acquire);
        [op.args[N], op.args[0]].into_iter().for_each(|row| vm.time_slice.observe(vm.rows.first(row)));
    }
    Ok(())
}

#[inline(always)]
unsafe fn store<const AVX2: bool, T: Element, const N: usize>(vm: &mut Machine, op: &Op) -> Step {
    if op.access.order != MemoryOrder::Weak {
        fence(Ordering::Release);
    }
    let place = locate::<AVX2>(vm, op, op.args[0], size_of::<[T; N]>())?;
    if vm.is_strict() {
        let value = |rows: &Rows, lane: usize| {
            let part = |&slot: &Slot| T::Wide::from(T::narrow(rows.row::<T::Wide>(slot)[lane])).into();
            op.args[1..=N]
                .iter()
                .rev()
                .fold(0, |all, slot| all << (8 * size_of::<T>()) | u128::from(part(slot)))
        };
        vm.check_warp(&op.access, op.args[0], place, size_of::<[T; N]>(), Some(&value))?;
    }
    let mask = vm.rows.mask;
    let rows: [&[T::Wide; LANES]; N] = std::array::from_fn(|part| vm.rows.row(op.args[1 + part]));
    let store_lane = |lane: usize, start: *mut u8| {
        for (part, row) in rows.iter().enumerate() {
            // SAFETY: `locate` checked all parts for each running lane.
            unsafe { T::narrow(row[lane]).store(start.cast::<T>().add(part)) };
        }
    };
    match place {
        Place::Run(start) if mask != u32::MAX => {
            for_lanes(mask, |lane| store_lane(lane, start.add(lane * size_of::<[T; N]>())));
        }
        Place::Run(start) => {
            let mut run = [[T::default(); N]; LANES];
            for (lane, elements) in run.iter_mut().enumerate() {
                for part in 0..N {
                    elements[part] = T::narrow(rows[part][lane]);
                }
            }
            // SAFETY: `locate` checked the run.
            unsafe { write_run::<AVX2, T>(run.as_flattened(), start.cast()) };
        }
        Place::Same(start) => store_lane((mask | 1).ilog2() as usize, start),
        Place::Scattered | Place::Mixed => for_lanes(mask, |lane| store_lane(lane, vm.pointers.get(lane))),
    }
    Ok(())
}

/// `from` must be valid and aligned for as many elements as `to` has, a multiple of 32.
#[inline(always)]
unsafe fn read_run<const AVX2: bool, T: Element>(from: *mut T, to: &mut [T]) {
    #[cfg(target_arch = "x86_64")]
    if AVX2 {
        // SAFETY: the processor has AVX2, and the caller vouches for the range.
        return unsafe {
            crate::exec::avx2::read_shared(from.cast(), to.as_mut_ptr().cast(), size_of_val(to))
        };
    }
    for (index, element) in to.iter_mut().enumerate() {
        // SAFETY: the caller vouches for the range.
        *element = unsafe { T::load(from.add(index)) };
    }
}

/// `to` must be valid and aligned for as many elements as `from` has, a multiple of 32.
#[inline(always)]
unsafe fn write_run<const AVX2: bool, T: Element>(from: &[T], to: *mut T) {
    #[cfg(target_arch = "x86_64")]
    if AVX2 {
        // SAFETY: the processor has AVX2, and the caller vouches for the range.
        return unsafe {
            crate::exec::avx2::write_shared(from.as_ptr().cast(), to.cast(), size_of_val(from))
        };
    }
    for (index, element) in from.iter().enumerate() {
        // SAFETY: the caller vouches for the range.
        unsafe { element.store(to.add(index)) };
    }
}
