//! The small steps on words and longs from which operands and the other families are built.

use super::decoder::Decoder;
use super::types::{U32, U64, integer_index, is_long, is_signed};
use crate::instruction::Integer;
use crate::slot::{Slot, Width};
use ptx::{Class, Type};

impl Decoder<'_, '_> {
    pub fn add(&mut self, a: Slot, b: Slot) -> Slot {
        self.calculate(Integer::Add, &[a, b])
    }

    /// `and`, `or` or `xor`, on rows of any one width.
    pub fn bitwise(&mut self, name: &str, a: Slot, b: Slot) -> Slot {
        let operation = match name {
            "and" => Integer::And,
            "or" => Integer::Or,
            _ => Integer::Xor,
        };
        self.calculate(operation, &[a, b])
    }

    pub fn shift_right(&mut self, a: Slot, distance: Slot, ty: Type) -> Slot {
        let shift = for_type!(
            integer_index(ty),
            [u32, i32, u64, i64],
            lanewise!(|a: T, b: u32| -> T { a.unbounded_shr(b) })
        );
        self.apply(shift, &[a, distance])
    }

    /// Fills the word above a narrow integer with its sign or with zeros.
    pub fn extend(&mut self, value: Slot, ty: Type) -> Slot {
        if !ty.is_integer() || ty.bits >= 32 {
            value
        } else if is_signed(ty) {
            let unused = self.word(32 - ty.bits);
            self.apply(
                lanewise!(|a: i32, unused: u32| -> i32 { a.wrapping_shl(unused).wrapping_shr(unused) }),
                &[value, unused],
            )
        } else {
            let mask = self.word((1 << ty.bits) - 1);
            self.bitwise("and", value, mask)
        }
    }

    /// From a word to a long, or back.
    pub fn resize(&mut self, value: Slot, width: Width, is_signed: bool) -> Slot {
        match (value.width(), width) {
            (Width::Word, Width::Long) => self.calculate(Integer::Widen { is_signed }, &[value]),
            (Width::Long, Width::Word) => self.calculate(Integer::Narrow, &[value]),
            _ => value,
        }
    }

    /// Joins words that each hold an equal share of the type's bits, from the lowest.
    pub fn pack(&mut self, parts: &[Slot], ty: Type) -> Slot {
        if let [only] = parts {
            return *only;
        }
        let (half, (low, high)) = (Type::new(Class::Bits, ty.bits / 2), parts.split_at(parts.len() / 2));
        let (low, high) = (self.pack(low, half), self.pack(high, half));
        if is_long(ty) {
            return self.apply(
                lanewise!(|a: u32, b: u32| -> u64 { u64::from(a) | u64::from(b) << 32 }),
                &[low, high],
            );
        }
        let (low, bits) = (self.extend(low, half), self.word(half.bits));
        self.apply(
            lanewise!(|a: u32, b: u32, bits: u32| -> u32 { a | b.wrapping_shl(bits) }),
            &[low, high, bits],
        )
    }

    pub fn unpack(&mut self, whole: Slot, ty: Type, count: u32) -> Vec<Slot> {
        let unsigned = if is_long(ty) { U64 } else { U32 };
        let part = |index| {
            let distance = self.word(index * ty.bits / count);
            let shifted =
                if index == 0 && is_long(ty) { whole } else { self.shift_right(whole, distance, unsigned) };
            self.resize(shifted, Width::Word, false)
        };
        (0..count).map(part).collect()
    }

    pub fn not(&mut self, a: Slot) -> Slot {
        let ones = self.constant(a.width(), u64::MAX);
        self.bitwise("xor", a, ones)
    }

    pub fn choose(&mut self, condition: Slot, yes: Slot, no: Slot) -> Slot {
        self.calculate(Integer::Select, &[condition, yes, no])
    }

    pub fn extreme(&mut self, is_max: bool, a: Slot, b: Slot, ty: Type) -> Slot {
        let [min, max] = for_type!(
            integer_index(ty),
            [u32, i32, u64, i64],
            [lanewise!(|a: T, b: T| -> T { a.min(b) }), lanewise!(|a: T, b: T| -> T { a.max(b) })]
        );
        self.apply(if is_max { max } else { min }, &[a, b])
    }
}
