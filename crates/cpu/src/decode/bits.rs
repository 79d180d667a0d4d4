//! Logic, shifts and bit fields.

use super::decoder::Decoder;
use super::types::{U32, integer_index, is_long, is_signed, is_word, is_word_or_long, width_of};
use crate::instruction::Integer;
use crate::slot::{Slot, Width};
use model::Result;
use ptx::{Class, Type};

impl Decoder<'_, '_> {
    pub fn logic(&mut self, name: &str) -> Result<()> {
        let ty = self.take_type(|ty| ty.is_integer() || ty.class == Class::Predicate)?;
        let value = match name {
            "not" => {
                let [a] = self.sources([ty])?;
                self.not(a)
            }
            "cnot" if ty.is_integer() => {
                let ([a], [zero, one]) =
                    (self.sources([ty])?, [0, 1].map(|it| self.constant(width_of(ty), it)));
                let is_zero = self.equal(a, zero);
                self.choose(is_zero, one, zero)
            }
            "lop3" if is_word(ty) => {
                let inputs = self.sources([ty; 4])?;
                self.apply(
                    lanewise!(|a: u32, b: u32, c: u32, table: u32| -> u32 { look_up(a, b, c, table) }),
                    &inputs,
                )
            }
            "and" | "or" | "xor" => {
                let [_, a, b] = self.operands()?;
                let (a, b) = (self.read(a, ty)?, self.read(b, ty)?);
                self.bitwise(name, a, b)
            }
            _ => return Err(self.unsupported()),
        };
        self.result(value, ty)
    }

    pub fn shift(&mut self, is_left: bool) -> Result<()> {
        let ty = self.take_type(Type::is_integer)?;
        let [a, distance] = self.sources([ty, U32])?;
        let value = if is_left {
            self.calculate(Integer::ShiftLeft, &[a, distance])
        } else {
            self.shift_right(a, distance, ty)
        };
        self.result(value, ty)
    }

    pub fn count_bits(&mut self, name: &str) -> Result<()> {
        let ty = self.take_type(is_word_or_long)?;
        let [mut a] = self.sources([ty])?;
        let [ones, zeros, reversed] = for_type!(
            is_long(ty),
            [u32, u64],
            [
                lanewise!(|a: T| -> u32 { a.count_ones() }),
                lanewise!(|a: T| -> u32 { a.leading_zeros() }),
                lanewise!(|a: T| -> T { a.reverse_bits() }),
            ]
        );
        let top = self.word(ty.bits - 1);
        if name == "bfind" && is_signed(ty) {
            let sign = self.shift_right(a, top, ty);
            a = self.bitwise("xor", a, sign);
        }
        let value = match name {
            "popc" => self.apply(ones, &[a]),
            "clz" => self.apply(zeros, &[a]),
            "brev" => self.apply(reversed, &[a]),
            _ => {
                let position = match self.has("shiftamt") {
                    true => lanewise!(|zeros: u32, top: u32| -> u32 { zeros | (zeros > top).stored() }),
                    false => lanewise!(|zeros: u32, top: u32| -> u32 { top.wrapping_sub(zeros) }),
                };
                let zeros = self.apply(zeros, &[a]);
                self.apply(position, &[zeros, top])
            }
        };
        self.result(value, if name == "brev" { ty } else { U32 })
    }

    /// `bfe` and `bfi`.
    pub fn bit_field(&mut self, inserts: bool) -> Result<()> {
        let ty = self.take_type(is_word_or_long)?;
        let value = if inserts {
            let inputs = self.sources([ty, ty, U32, U32])?;
            let insert = for_type!(
                is_long(ty),
                [u32, u64],
                lanewise!(|field: T, base: T, start: u32, length: u32| -> T {
                    let mask = (!T::MAX.unbounded_shl(length & 255)).unbounded_shl(start & 255);
                    base & !mask | field.unbounded_shl(start & 255) & mask
                })
            );
            self.apply(insert, &inputs)
        } else {
            let inputs = self.sources([ty, U32, U32])?;
            let extract = for_type!(
                integer_index(ty),
                [u32, i32, u64, i64],
                lanewise!(|a: T, start: u32, length: u32| -> T {
                    let unused = T::BITS.saturating_sub(length & 255);
                    a.unbounded_shr(start & 255).unbounded_shl(unused).unbounded_shr(unused)
                })
            );
            self.apply(extract, &inputs)
        };
        self.result(value, ty)
    }

    /// `shf`, `prmt`, `fns`, `bmsk` and `szext`, which all work on words.
    pub fn rearrange(&mut self, name: &str) -> Result<()> {
        let ty = self.take_type(is_word)?;
        let value = match name {
            "shf" => {
                let funnel = match self.required(&["l", "r"])? {
                    "l" => lanewise!(|a: u32, b: u32, n: u32| -> u32 {
                        b.unbounded_shl(n) | a.unbounded_shr(32u32.wrapping_sub(n))
                    }),
                    _ => lanewise!(|a: u32, b: u32, n: u32| -> u32 {
                        a.unbounded_shr(n) | b.unbounded_shl(32u32.wrapping_sub(n))
                    }),
                };
                let [a, b, distance] = self.sources([U32; 3])?;
                let [distance] = self.bounded([distance])?;
                self.apply(funnel, &[a, b, distance])
            }
            "bmsk" => {
                let inputs = self.sources([U32; 2])?;
                let inputs = self.bounded(inputs)?;
                let mask = each_lane!(|start: u32, length: u32| -> u32 {
                    (!u32::MAX.unbounded_shl(length)).unbounded_shl(start)
                });
                self.apply(mask, &inputs)
            }
            "szext" => {
                let [a, length] = self.sources([U32; 2])?;
                let [length] = self.bounded([length])?;
                let extend = for_type!(
                    is_signed(ty),
                    [u32, i32],
                    each_lane!(|a: T, length: u32| -> T {
                        a.unbounded_shl(32 - length).unbounded_shr(32 - length)
                    })
                );
                self.apply(extend, &[a, length])
            }
            "fns" => {
                let inputs = self.sources([U32; 3])?;
                self.apply(
                    each_lane!(|mask: u32, base: u32, offset: i32| -> u32 { nth_set(mask, base, offset) }),
                    &inputs,
                )
            }
            _ => self.permute()?,
        };
        self.result(value, ty)
    }

    /// Brings numbers of bits to at most 32.
    fn bounded<const N: usize>(&mut self, counts: [Slot; N]) -> Result<[Slot; N]> {
        let clamps = self.required(&["clamp", "wrap"])? == "clamp";
        let bound = self.word(if clamps { 32 } else { 31 });
        Ok(counts.map(|count| {
            if clamps { self.extreme(false, count, bound, U32) } else { self.bitwise("and", count, bound) }
        }))
    }

    fn permute(&mut self) -> Result<Slot> {
        let [a, b, mut selector] = self.sources([U32; 3])?;
        // Each mode is four selectors, of which the operand picks one.
        let selectors = self.take(|mode| match mode {
            "f4e" => Some(0x6543_5432_4321_3210),
            "b4e" => Some(0x0123_7012_6701_5670),
            "rc8" => Some(0x3333_2222_1111_0000),
            "ecl" => Some(0x3333_3222_3211_3210),
            "ecr" => Some(0x3210_2210_1110_0000),
            "rc16" => Some(0x3232_1010_3232_1010),
            _ => None,
        });
        if let Some(selectors) = selectors {
            let inputs = [self.constant(Width::Long, selectors), selector];
            selector =
                self.apply(each_lane!(|all: u64, c: u32| -> u32 { (all >> (16 * (c & 3))) as u32 }), &inputs);
        }
        let permute = lanewise!(|a: u32, b: u32, c: u32| -> u32 {
            pick(a, b, c) | pick(a, b, c >> 4) << 8 | pick(a, b, c >> 8) << 16 | pick(a, b, c >> 12) << 24
        });
        Ok(self.apply(permute, &[a, b, selector]))
    }
}

/// One of eight bytes, or its sign.
#[inline(always)]
fn pick(a: u32, b: u32, selector: u32) -> u32 {
    let top = (if selector & 4 == 0 { a } else { b }) << (24 - 8 * (selector & 3));
    (if selector & 8 == 0 { top } else { (top as i32 >> 31) as u32 }) >> 24
}

/// Applies a truth table to each bit.
#[inline(always)]
fn look_up(a: u32, b: u32, c: u32, table: u32) -> u32 {
    let entry = |index: u32| (table >> index & 1).wrapping_neg();
    let by_c = |index| c & entry(index + 1) | !c & entry(index);
    let by_b = |index| b & by_c(index + 2) | !b & by_c(index);
    a & by_b(4) | !a & by_b(0)
}

/// The place of the nth set bit from `base`, upwards or downwards.
fn nth_set(mask: u32, base: u32, offset: i32) -> u32 {
    let is_set = |&place: &u32| mask.unbounded_shr(place) & 1 == 1;
    let found = match offset.unsigned_abs() as usize {
        0 => Some(base).filter(is_set),
        nth if offset > 0 => (base..32).filter(is_set).nth(nth - 1),
        nth => (0..=base.min(31)).rev().filter(is_set).nth(nth - 1),
    };
    found.unwrap_or(u32::MAX)
}
