//! Integer arithmetic. Narrow types are extended, and worked out in words.

use super::decoder::Decoder;
use super::precision::low_word;
use super::types::{U32, is_long, is_signed, is_word, width_of};
use crate::instruction::Integer;
use crate::slot::{Slot, Width};
use model::Result;
use ptx::{Class, Operand, Type};

impl Decoder<'_, '_> {
    fn subtract(&mut self, a: Slot, b: Slot) -> Slot {
        self.calculate(Integer::Subtract, &[a, b])
    }

    /// Sums and products, with or without a carry.
    pub fn sum(&mut self, name: &str) -> Result<()> {
        let ty = self.take_type(|ty| ty.is_integer() && ty.bits >= 16)?;
        let (carries_in, carries_out) = (name.ends_with('c'), self.has("cc"));
        let (mut result_type, subtracts) = (ty, name.starts_with("sub"));
        let [a, b] = if name.starts_with('m') {
            let part = self.required(&["lo", "hi", "wide"])?;
            if (part == "wide" && is_long(ty)) || (name.ends_with("24") && (part == "wide" || ty.bits != 32))
            {
                return Err(self.unsupported());
            }
            result_type.bits *= if part == "wide" { 2 } else { 1 };
            if name.starts_with("mul") && !carries_out {
                let [a, b] = self.sources([ty, ty])?;
                let product = self.product(a, b, ty, part, name == "mul24");
                return self.result(product, result_type);
            }
            let [a, b, c] = self.sources([ty, ty, result_type])?;
            if (name, part, ty.bits, carries_out) == ("mad", "lo", 32, false) {
                let sum = self.calculate(Integer::MultiplyAdd, &[a, b, c]);
                return self.result(sum, ty);
            }
            [self.product(a, b, ty, part, name == "mad24"), c]
        } else {
            self.sources([ty, ty])?
        };
        let sum = if carries_in || carries_out {
            if result_type.bits < 32 {
                return Err(self.unsupported());
            }
            self.add_with_carry(a, b, subtracts, carries_in, carries_out)
        } else if result_type == Type::new(Class::Signed, 32) && self.has("sat") {
            let saturating = match subtracts {
                true => each_lane!(|a: i32, b: i32| -> i32 { a.saturating_sub(b) }),
                false => each_lane!(|a: i32, b: i32| -> i32 { a.saturating_add(b) }),
            };
            self.apply(saturating, &[a, b])
        } else if subtracts {
            self.subtract(a, b)
        } else {
            self.add(a, b)
        };
        self.result(sum, result_type)
    }

    fn product(&mut self, a: Slot, b: Slot, ty: Type, part: &str, is_24_bits: bool) -> Slot {
        if is_24_bits {
            let short = Type::new(ty.class, 24);
            let (a, b) = (self.extend(a, short), self.extend(b, short));
            let (product, distance) =
                (self.product(a, b, ty, "wide", false), self.word(if part == "hi" { 16 } else { 0 }));
            let product = self.shift_right(product, distance, Type::new(ty.class, 64));
            return self.resize(product, Width::Word, false);
        }
        let formula = match (part, ty.bits) {
            ("wide", 32) => {
                return self.calculate(Integer::MultiplyWide { is_signed: is_signed(ty) }, &[a, b]);
            }
            ("hi", 16) => lanewise!(|a: u32, b: u32| -> u32 { a.wrapping_mul(b) >> 16 }),
            ("hi", 32) => for_type!(
                is_signed(ty),
                [u32, i32],
                lanewise!(|a: T, b: T| -> u32 { (i64::from(a).wrapping_mul(b.into()) >> 32) as u32 })
            ),
            ("hi", _) => for_type!(
                is_signed(ty),
                [u64, i64],
                each_lane!(|a: T, b: T| -> u64 { (i128::from(a).wrapping_mul(b.into()) >> 64) as u64 })
            ),
            _ => return self.calculate(Integer::Multiply, &[a, b]),
        };
        self.apply(formula, &[a, b])
    }

    /// As the hardware does it: a subtraction adds the complement, so its carry is the opposite of a borrow.
    fn add_with_carry(
        &mut self,
        a: Slot,
        b: Slot,
        subtracts: bool,
        carries_in: bool,
        carries_out: bool,
    ) -> Slot {
        let b = if subtracts { self.not(b) } else { b };
        let carry = if carries_in { self.carry } else { self.constant(Width::Bit, subtracts.into()) };
        let [sum, carry_out] = for_type!(
            a.width() == Width::Long,
            [u32, u64],
            [
                lanewise!(|a: T, b: T, carry: bool| -> T { a.wrapping_add(b).wrapping_add(carry.into()) }),
                lanewise!(|a: T, sum: T, carry: bool| -> bool { (sum < a) | (carry & (sum == a)) }),
            ]
        );
        let sum = self.apply(sum, &[a, b, carry]);
        if carries_out {
            let carry = self.apply(carry_out, &[a, sum, carry]);
            self.copy(self.carry, carry);
        }
        sum
    }

    pub fn integer(&mut self, name: &str) -> Result<()> {
        let ty = self.take_type(|ty| ty.is_integer() && ty.bits >= 16)?;
        let value = match name {
            "abs" | "neg" => {
                let ([a], zero) = (self.sources([ty])?, self.constant(width_of(ty), 0));
                let negated = self.subtract(zero, a);
                if name == "neg" { negated } else { self.extreme(true, a, negated, ty) }
            }
            "sad" => {
                let [a, b, c] = self.sources([ty; 3])?;
                let distance = self.distance(a, b, ty);
                self.add(distance, c)
            }
            "min" | "max" => {
                let [a, b] = self.sources([ty; 2])?;
                self.extreme(name == "max", a, b, ty)
            }
            _ => {
                let [a, b] = self.sources([ty; 2])?;
                self.divide(name == "rem", a, b, ty)
            }
        };
        self.result(value, ty)
    }

    fn distance(&mut self, a: Slot, b: Slot, ty: Type) -> Slot {
        let (high, low) = (self.extreme(true, a, b, ty), self.extreme(false, a, b, ty));
        self.subtract(high, low)
    }

    /// `vabsdiff2` and `vabsdiff4` on whole unsigned words: the only video instructions that compilers emit.
    pub fn differences(&mut self, count: u32) -> Result<()> {
        (0..3).try_for_each(|_| self.take_type(|ty| ty == U32).map(drop))?;
        if self.operands.iter().any(|operand| matches!(operand, Operand::Name(name) if name.contains('.'))) {
            return Err(self.refuse("a video instruction on chosen bytes"));
        }
        let ([a, b, c], part) = (self.sources([U32; 3])?, Type::new(Class::Unsigned, 32 / count));
        let mut distances = Vec::new();
        for (a, b) in self.unpack(a, U32, count).into_iter().zip(self.unpack(b, U32, count)) {
            let (a, b) = (self.extend(a, part), self.extend(b, part));
            distances.push(self.distance(a, b, U32));
        }
        let value = match self.has("add") {
            true => distances.into_iter().fold(c, |sum, distance| self.add(sum, distance)),
            false => self.pack(&distances, U32),
        };
        self.result(value, U32)
    }

    /// PTX leaves division by zero open. Here it gives all ones, as a remainder too.
    fn divide(&mut self, wants_remainder: bool, a: Slot, b: Slot, ty: Type) -> Slot {
        /// Doubles divide words exactly, and have vector instructions for it.
        #[inline(always)]
        fn quotient(a: f64, b: f64) -> u32 {
            low_word((a / b).trunc())
        }
        let [div, rem] = match is_long(ty) {
            true => for_type!(
                is_signed(ty),
                [u64, i64],
                [
                    each_lane!(|a: T, b: T| -> T { if b == 0 { !0 } else { a.wrapping_div(b) } }),
                    each_lane!(|a: T, b: T| -> T { if b == 0 { !0 } else { a.wrapping_rem(b) } }),
                ]
            ),
            false => for_type!(
                is_signed(ty),
                [u32, i32],
                [
                    lanewise!(|a: T, b: T| -> u32 { quotient(a.into(), b.into()) | (b == 0).stored() }),
                    lanewise!(|a: T, b: T| -> T {
                        a.wrapping_sub(b.wrapping_mul(quotient(a.into(), b.into()) as T))
                            | (b == 0).stored() as T
                    }),
                ]
            ),
        };
        self.apply(if wants_remainder { rem } else { div }, &[a, b])
    }

    /// `dp4a` over four bytes, and `dp2a` over two halves of `a` and two of the bytes of `b`.
    pub fn dot_product(&mut self, has_halves: bool) -> Result<()> {
        let skipped = if has_halves && self.required(&["lo", "hi"])? == "hi" { 2 } else { 0 };
        let (left, right) = (self.take_type(is_word)?, self.take_type(is_word)?);
        let ([a, b, mut sum], count) = (self.sources([U32; 3])?, if has_halves { 2 } else { 4 });
        let (a, b) = (self.unpack(a, U32, count), self.unpack(b, U32, 4));
        for (a, &b) in a.into_iter().zip(&b[skipped..]) {
            let a = self.extend(a, Type::new(left.class, 32 / count));
            let b = self.extend(b, Type::new(right.class, 8));
            let product = self.product(a, b, U32, "lo", false);
            sum = self.add(sum, product);
        }
        self.result(sum, U32)
    }
}
