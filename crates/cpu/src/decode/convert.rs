//! `cvt` between integers, halves, singles and doubles.

use super::decoder::Decoder;
use super::precision::low_word;
use super::types::{integer_index, is_bfloat, is_half, is_long, is_signed, width_of};
use crate::handlers::rounding::{self, Rounding};
use crate::slot::{Slot, Width};
use model::Result;
use ptx::{Class, Type};

impl Decoder<'_, '_> {
    pub fn convert(&mut self) -> Result<()> {
        if self.is_narrow_conversion() {
            return self.convert_narrow();
        }
        let is_number = |ty: Type| ty.is_integer() || ty.class == Class::Float || is_bfloat(ty);
        let (to, from) = (self.take_type(is_number)?, self.take_type(is_number)?);
        let [value] = self.sources([from])?;
        let (flushes, saturates) = (self.has("ftz"), self.has("sat"));
        // In a conversion, only singles are flushed.
        let flushes = |ty: Type| flushes && ty.bits == 32;
        let value = if from.is_integer() && to.is_integer() {
            self.between_integers(value, from, to, saturates)
        } else if from.is_integer() {
            let rounding = self.take(Rounding::from_name).ok_or_else(|| self.unsupported())?;
            let real = self.integer_to_real(value, from, to, rounding);
            self.finish_real(real, to, rounding, false, saturates)
        } else {
            let mut real = self.reals(value, from, flushes(from))[0];
            match self.take(|it| Rounding::from_name(it.strip_suffix('i')?)) {
                Some(rounding) => real = self.round_to_whole(real, rounding),
                None if to.is_integer() => return Err(self.unsupported()),
                None => {}
            }
            if to.is_integer() {
                self.real_to_integer(real, from, to)
            } else {
                let rounding = self.take(Rounding::from_name).unwrap_or(Rounding::Nearest);
                let real = match (is_long(from), to.bits) {
                    (true, 16) => self.narrow_for_half(real),
                    (true, 32) => self.narrow(real, rounding),
                    (true, _) => real,
                    (false, 64) if flushes(from) => {
                        let real = self.canonical(real);
                        self.widen(real)
                    }
                    (false, 64) => self.widen(real),
                    (false, 32) if is_bfloat(from) => real,
                    (false, _) => self.canonical(real),
                };
                self.finish_real(real, to, rounding, flushes(to), saturates)
            }
        };
        self.result(value, to)
    }

    fn between_integers(&mut self, mut value: Slot, from: Type, to: Type, saturates: bool) -> Slot {
        let ((least, most), (least_in, most_in)) = (bounds(to), bounds(from));
        for (is_needed, is_max, bound) in [(least > least_in, true, least), (most < most_in, false, most)] {
            if saturates && is_needed {
                let bound = self.constant(value.width(), bound as u64);
                value = self.extreme(is_max, value, bound, from);
            }
        }
        let value = self.resize(value, width_of(to), is_signed(from));
        if least <= least_in && most_in <= most { value } else { self.extend(value, to) }
    }

    /// Gives a single for a half, exact enough to be rounded again: larger integers overflow a half anyway.
    fn integer_to_real(&mut self, value: Slot, from: Type, to: Type, rounding: Rounding) -> Slot {
        if is_bfloat(to) {
            let convert = for_type!(
                integer_index(from),
                [u32, i32, u64, i64],
                each_lane!(|a: T| -> f32 { rounding::integer_to_single_odd(a.into()) })
            );
            return self.apply(convert, &[value]);
        }
        let is_exact = is_half(to) || 2 * from.bits <= to.bits;
        let [nearest, directed] = for_type!(
            integer_index(from),
            [u32, i32, u64, i64],
            match is_long(to) {
                true => [
                    lanewise!(|a: T| -> f64 { a as f64 }),
                    each_lane!(|a: T, mode: u32| -> f64 { rounding::integer_to_double(a.into(), mode) }),
                ],
                false => [
                    lanewise!(|a: T| -> f32 { a as f32 }),
                    each_lane!(|a: T, mode: u32| -> f32 { rounding::integer_to_single(a.into(), mode) }),
                ],
            }
        );
        if is_exact || rounding == Rounding::Nearest {
            return self.apply(nearest, &[value]);
        }
        let mode = self.word(rounding as u32);
        self.apply(directed, &[value, mode])
    }

    fn round_to_whole(&mut self, real: Slot, rounding: Rounding) -> Slot {
        let formula = for_type!(
            real.width() == Width::Long,
            [f32, f64],
            match rounding {
                Rounding::Nearest => lanewise!(|a: T| -> T { a.round_ties_even() }),
                Rounding::Zero => lanewise!(|a: T| -> T { a.trunc() }),
                Rounding::Down => lanewise!(|a: T| -> T { a.floor() }),
                Rounding::Up => lanewise!(|a: T| -> T { a.ceil() }),
            }
        );
        self.apply(formula, &[real])
    }

    /// Saturates a whole number. NaN gives zero, or the top bit where either type has 64 bits.
    fn real_to_integer(&mut self, real: Slot, from: Type, to: Type) -> Slot {
        if !is_long(from) && to == Type::new(Class::Signed, 32) {
            return self.apply(lanewise!(|a: f32| -> i32 { to_i32(a) }), &[real]);
        }
        let (real, (least, most)) = (if is_long(from) { real } else { self.widen(real) }, bounds(to));
        let top_bit = if is_signed(to) { least } else { most / 2 + 1 };
        let nan = self.constant(width_of(to), if is_long(from) || is_long(to) { top_bit as u64 } else { 0 });
        if is_long(to) {
            let convert = for_type!(
                is_signed(to),
                [u64, i64],
                each_lane!(|a: f64, nan: T| -> T { if a.is_nan() { nan } else { a as T } })
            );
            return self.apply(convert, &[real, nan]);
        }
        let [least, most] = [least, most].map(|bound| self.constant(Width::Long, (bound as f64).to_bits()));
        let convert = lanewise!(|a: f64, least: f64, most: f64, nan: u32| -> u32 {
            let clamped = if a < least {
                least
            } else if a > most {
                most
            } else {
                a
            };
            if a.is_nan() { nan } else { low_word(clamped) }
        });
        self.apply(convert, &[real, least, most, nan])
    }
}

/// The least and the greatest value of an integer type.
fn bounds(ty: Type) -> (i128, i128) {
    let least = if is_signed(ty) { -(1 << (ty.bits - 1)) } else { 0 };
    (least, least + (1 << ty.bits) - 1)
}

/// The same as `as`, which does not vectorise.
#[inline(always)]
fn to_i32(a: f32) -> i32 {
    const LIMIT: f32 = -(i32::MIN as f32);
    // SAFETY: the value is neither NaN nor out of range.
    let within: i32 = unsafe { (if a.abs() < LIMIT { a } else { 0.0 }).to_int_unchecked() };
    if a >= LIMIT {
        i32::MAX
    } else if a <= -LIMIT {
        i32::MIN
    } else {
        within
    }
}
