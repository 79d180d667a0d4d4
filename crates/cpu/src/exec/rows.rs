//! The registers of the running lanes.
//!
//! Rows are reached without checks, so every `unsafe fn` here has one contract. Its slots must belong to the
//! routine that the machine has entered, and have the width of the type that is used for them. `AVX2` may be
//! true only in code that was compiled for it.
#![allow(unsafe_op_in_unsafe_fn, reason = "each function passes that contract on to the next")]

use crate::heap::POISON;
use crate::slot::{ALL_LANES, lanes};
use crate::slot::{Area, LANES, Slot, Width};

/// Visits the lanes in a mask. A whole warp is common enough to deserve straight code.
#[inline(always)]
pub fn for_lanes(mask: u32, mut visit: impl FnMut(usize)) {
    if mask == ALL_LANES {
        for lane in 0..LANES {
            visit(lane);
        }
    } else {
        for lane in lanes(mask) {
            visit(lane);
        }
    }
}

#[derive(Clone, Copy)]
#[repr(align(32))]
struct Chunk(#[expect(dead_code, reason = "read through pointers")] [u16; 16]);

/// Aligned bytes that start poisoned, and are used through pointers.
#[derive(Default)]
pub struct Storage(Vec<Chunk>);

impl Storage {
    pub fn new(bytes: usize) -> Self {
        let mut storage = Self::default();
        storage.grow(bytes);
        storage
    }

    /// May move the bytes.
    pub fn grow(&mut self, bytes: usize) {
        self.0.resize(self.0.len().max(bytes.div_ceil(32)), Chunk([POISON; 16]));
    }

    pub fn poison(&mut self, bytes: usize) {
        let start = self.0.as_mut_ptr();
        for index in 0..self.0.len().min(bytes.div_ceil(32)) {
            // SAFETY: the index is within the vector. A slice would invalidate the pointers handed out.
            unsafe { start.add(index).write(Chunk([POISON; 16])) };
        }
    }

    pub fn start(&mut self) -> *mut u8 {
        self.0.as_mut_ptr().cast()
    }
}

pub struct Rows {
    areas: [*mut u8; 4],
    /// The lanes that run.
    pub mask: u32,
}

impl Rows {
    pub fn new() -> Self {
        Self { areas: [std::ptr::null_mut(); 4], mask: ALL_LANES }
    }

    /// # Safety
    /// The storage must hold all slots of the area, and stay in place while they are used.
    #[inline(always)]
    pub unsafe fn attach(&mut self, area: Area, storage: &mut Storage) {
        self.areas[area as usize] = storage.start();
    }

    #[inline(always)]
    fn pointer<T>(&self, slot: Slot) -> *mut T {
        self.areas[slot.area() as usize].wrapping_add(slot.offset()).cast()
    }

    #[inline(always)]
    pub unsafe fn row<T>(&self, slot: Slot) -> &[T; LANES] {
        debug_assert_eq!(size_of::<[T; LANES]>(), slot.width().row_bytes() as usize);
        // SAFETY: the slot is an aligned row of this width in an attached area.
        unsafe { &*self.pointer(slot) }
    }

    #[inline(always)]
    pub unsafe fn row_mut<T>(&mut self, slot: Slot) -> &mut [T; LANES] {
        debug_assert_eq!(size_of::<[T; LANES]>(), slot.width().row_bytes() as usize);
        // SAFETY: as in `row`.
        unsafe { &mut *self.pointer(slot) }
    }

    #[inline(always)]
    pub unsafe fn bits(&self, slot: Slot) -> u32 {
        // SAFETY: every row starts with an aligned word.
        unsafe { *self.pointer(slot) }
    }

    #[inline(always)]
    unsafe fn merge_bits(&mut self, slot: Slot, bits: u32, mask: u32) {
        // SAFETY: as in `bits`.
        unsafe { *self.pointer(slot) = self.bits(slot) & !mask | bits & mask };
    }

    #[inline(always)]
    pub unsafe fn put_bits(&mut self, slot: Slot, bits: u32) {
        if self.mask == ALL_LANES {
            *self.pointer(slot) = bits;
        } else {
            self.merge_bits(slot, bits, self.mask);
        }
    }

    /// Writes the running lanes.
    #[inline(always)]
    pub unsafe fn put<const AVX2: bool, T: Copy>(&mut self, slot: Slot, values: &[T; LANES]) {
        let mask = self.mask;
        let row = self.row_mut(slot);
        // No waiting lane has a live value in the block's area.
        if mask == ALL_LANES || slot.area() == Area::Block {
            *row = *values;
            return;
        }
        #[cfg(target_arch = "x86_64")]
        if AVX2 {
            // SAFETY: the processor has AVX2.
            return unsafe { super::avx2::blend(row, values, mask) };
        }
        for lane in 0..LANES {
            row[lane] = std::hint::select_unpredictable(mask & 1 << lane != 0, values[lane], row[lane]);
        }
    }

    /// One lane of a row of any width.
    #[inline(always)]
    pub unsafe fn value(&self, slot: Slot, lane: usize) -> u64 {
        match slot.width() {
            Width::Bit => bool::get(self, slot, lane).into(),
            Width::Word => u32::get(self, slot, lane).into(),
            Width::Long => u64::get(self, slot, lane),
        }
    }

    #[inline(always)]
    pub unsafe fn set_value(&mut self, slot: Slot, lane: usize, value: u64) {
        match slot.width() {
            Width::Bit => (value != 0).set(self, slot, lane),
            Width::Word => (value as u32).set(self, slot, lane),
            Width::Long => value.set(self, slot, lane),
        }
    }

    /// Gives the running lanes of a row of any width one value.
    pub unsafe fn fill(&mut self, slot: Slot, value: u64) {
        match slot.width() {
            Width::Bit => self.put_bits(slot, if value == 0 { 0 } else { ALL_LANES }),
            Width::Word => self.put::<false, _>(slot, &[value as u32; LANES]),
            Width::Long => self.put::<false, _>(slot, &[value; LANES]),
        }
    }

    #[inline(always)]
    pub fn first_lane(&self) -> usize {
        self.mask.trailing_zeros() as usize % LANES
    }

    /// The value in the first running lane.
    #[inline(always)]
    pub unsafe fn first(&self, slot: Slot) -> u64 {
        self.value(slot, self.first_lane())
    }
}

/// A bit for each word, which is all ones or all zeros.
#[inline(always)]
pub unsafe fn to_bits<const AVX2: bool>(words: &[u32; LANES]) -> u32 {
    #[cfg(target_arch = "x86_64")]
    if AVX2 {
        // SAFETY: the processor has AVX2.
        return unsafe { super::avx2::top_bits(words) };
    }
    words.iter().enumerate().fold(0, |bits, (lane, word)| bits | word & 1 << lane)
}

/// A type that a lane can hold.
pub trait Lane: Copy {
    const WIDTH: Width;
    /// As a vector instruction gives it.
    type Stored: Copy + Default;

    unsafe fn get(rows: &Rows, slot: Slot, lane: usize) -> Self;
    unsafe fn set(self, rows: &mut Rows, slot: Slot, lane: usize);
    fn stored(self) -> Self::Stored;
    unsafe fn put<const AVX2: bool>(rows: &mut Rows, slot: Slot, values: &[Self::Stored; LANES]);
}

macro_rules! numbers {
    ($width:ident: $($type:ty),+) => {$(
        impl Lane for $type {
            const WIDTH: Width = Width::$width;
            type Stored = Self;

            #[inline(always)]
            unsafe fn get(rows: &Rows, slot: Slot, lane: usize) -> Self {
                rows.row(slot)[lane]
            }

            #[inline(always)]
            unsafe fn set(self, rows: &mut Rows, slot: Slot, lane: usize) {
                rows.row_mut(slot)[lane] = self;
            }

            #[inline(always)]
            fn stored(self) -> Self {
                self
            }

            #[inline(always)]
            unsafe fn put<const AVX2: bool>(rows: &mut Rows, slot: Slot, values: &[Self; LANES]) {
                rows.put::<AVX2, _>(slot, values);
            }
        }
    )+};
}

numbers!(Word: u32, i32, f32);
numbers!(Long: u64, i64, f64);

impl Lane for bool {
    const WIDTH: Width = Width::Bit;
    type Stored = u32;

    #[inline(always)]
    unsafe fn get(rows: &Rows, slot: Slot, lane: usize) -> Self {
        rows.bits(slot) & 1 << lane != 0
    }

    #[inline(always)]
    unsafe fn set(self, rows: &mut Rows, slot: Slot, lane: usize) {
        rows.merge_bits(slot, self.stored(), 1 << lane);
    }

    #[inline(always)]
    fn stored(self) -> u32 {
        u32::from(self).wrapping_neg()
    }

    #[inline(always)]
    unsafe fn put<const AVX2: bool>(rows: &mut Rows, slot: Slot, values: &[u32; LANES]) {
        rows.put_bits(slot, to_bits::<AVX2>(values));
    }
}
