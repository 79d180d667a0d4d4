//! Floating-point arithmetic.
//!
//! Halves are worked out as singles, and singles with a directed rounding as doubles. Either has more than
//! twice the digits, so rounding twice changes nothing, except in sums, which `sum_to_odd` takes care of.

use super::decoder::Decoder;
use super::precision::low_word;
use super::types::{is_bfloat, is_float, is_half, is_long, width_of};
use crate::handlers::Formula;
use crate::handlers::rounding::{self, Rounding, canonical};
use crate::slot::{Slot, Width};
use model::Result;
use ptx::Type;

trait Real {
    /// Gives the number as an instruction would, which for a single means one NaN.
    fn result(self) -> Self;
}

impl Real for f32 {
    #[inline(always)]
    fn result(self) -> Self {
        canonical(self)
    }
}

impl Real for f64 {
    #[inline(always)]
    fn result(self) -> Self {
        self
    }
}

impl Decoder<'_, '_> {
    pub fn float(&mut self, name: &str) -> Result<()> {
        let ty = self.take_type(is_float)?;
        let (flushes, saturates) = (self.has("ftz"), self.has("sat"));
        let name = if name == "mad" { "fma" } else { name };
        let operands = match name {
            "fma" => self.sources([ty; 3])?.to_vec(),
            "add" | "sub" | "mul" | "div" | "min" | "max" | "copysign" => self.sources([ty; 2])?.to_vec(),
            _ => self.sources([ty])?.to_vec(),
        };
        let is_exact = matches!(name, "abs" | "neg" | "min" | "max" | "copysign");
        let rounding = if is_exact { None } else { self.take(Rounding::from_name) };
        let is_approximate = !is_exact && rounding.is_none() && self.has("approx");
        if name == "div" {
            self.has("full");
        }
        let is_rectified = name == "fma" && is_half(ty) && self.has("relu");
        let is_extreme = matches!(name, "min" | "max") && !is_long(ty);
        let passes_nan = is_extreme && self.has("NaN");
        let is_by_magnitude = is_extreme && self.has("xorsign") && self.has("abs");
        let formula = match is_approximate {
            true if ty.bits == 32 && name == "sin" && self.has("2pi") => {
                Some(each_lane!(|a: f32| -> f32 { canonical(turns_to_radians(a).sin() as f32) }))
            }
            true if ty.bits == 32 && name == "cos" && self.has("2pi") => {
                Some(each_lane!(|a: f32| -> f32 { canonical(turns_to_radians(a).cos() as f32) }))
            }
            true => approximate(name, ty, flushes),
            false => nearest(name, is_long(ty)),
        };
        let (formula, rounding) =
            (formula.ok_or_else(|| self.unsupported())?, rounding.unwrap_or(Rounding::Nearest));
        if is_half(ty) && rounding != Rounding::Nearest {
            return Err(self.unsupported());
        }
        let parts: Vec<_> = operands.into_iter().map(|operand| self.reals(operand, ty, flushes)).collect();
        let mut results = Vec::new();
        for part in 0..parts[0].len() {
            let inputs: Vec<_> = parts.iter().map(|operand| operand[part]).collect();
            let value = match is_by_magnitude {
                true => self.extreme_magnitude(formula, &inputs),
                false => self.rounded(name, formula, &inputs, ty, rounding),
            };
            let value = if passes_nan { self.pass_nan(value, &inputs) } else { value };
            let value = if is_rectified { self.rectify(value) } else { value };
            let can_round_up =
                flushes && !is_long(ty) && !is_approximate && matches!(name, "mul" | "div" | "fma");
            let mut value =
                self.finish_real(value, ty, Rounding::Nearest, flushes && !can_round_up, saturates);
            if can_round_up {
                // A GPU also flushes what only a subnormal's coarser rounding lifts to the least normal
                // number. Twice the result has all its digits there.
                let mut doubled = inputs;
                for term in doubled.iter_mut().step_by(2) {
                    *term = self.apply(lanewise!(|a: f32| -> f32 { a + a }), &[*term]);
                }
                let twice = self.rounded(name, formula, &doubled, ty, rounding);
                let twice = self.finish_real(twice, ty, Rounding::Nearest, false, false);
                value = self.flush_by_double(value, twice, ty);
            }
            results.push(value);
        }
        let value = self.pack(&results, ty);
        self.result(value, ty)
    }

    /// Adjusts the result of `min` or `max` of two singles, which `.NaN` makes NaN if either of them is.
    fn pass_nan(&mut self, extreme: Slot, inputs: &[Slot]) -> Slot {
        let pass = lanewise!(|extreme: f32, a: f32, b: f32| -> f32 {
            canonical(if a.is_nan() | b.is_nan() { f32::NAN } else { extreme })
        });
        self.apply(pass, &[extreme, inputs[0], inputs[1]])
    }

    /// `.xorsign.abs` compares the magnitudes of two singles, and multiplies their signs.
    fn extreme_magnitude(&mut self, extreme: Formula, inputs: &[Slot]) -> Slot {
        let magnitudes = [0, 1].map(|at| self.apply(lanewise!(|a: f32| -> f32 { a.abs() }), &[inputs[at]]));
        let magnitude = self.apply(extreme, &magnitudes);
        let sign = lanewise!(|magnitude: f32, a: u32, b: u32| -> f32 {
            canonical(magnitude.copysign(f32::from_bits(a ^ b)))
        });
        self.apply(sign, &[magnitude, inputs[0], inputs[1]])
    }

    /// `.relu` turns a negative single into zero.
    pub fn rectify(&mut self, single: Slot) -> Slot {
        self.apply(lanewise!(|a: f32| -> f32 { if a <= 0.0 { 0.0 } else { a } }), &[single])
    }

    fn rounded(
        &mut self,
        name: &str,
        nearest: Formula,
        inputs: &[Slot],
        ty: Type,
        rounding: Rounding,
    ) -> Slot {
        match rounding {
            Rounding::Nearest if name == "fma" && is_half(ty) => {
                let sum = self.exact_in_doubles(name, inputs, rounding);
                let sum = self.narrow_for_half(sum);
                self.canonical(sum)
            }
            // The optimiser drops a test for NaN that directly follows a square root.
            Rounding::Nearest if name == "sqrt" && !is_long(ty) => {
                let root = self.apply(nearest, inputs);
                self.canonical(root)
            }
            Rounding::Nearest => self.apply(nearest, inputs),
            _ if is_long(ty) => {
                // Which NaN comes out does not depend on the rounding.
                let results =
                    [self.directed_double(name, inputs.to_vec(), rounding), self.apply(nearest, inputs)];
                self.apply(
                    lanewise!(|a: f64, usual: f64| -> f64 { if a.is_nan() { usual } else { a } }),
                    &results,
                )
            }
            _ => {
                let exact = self.exact_in_doubles(name, inputs, rounding);
                let value = self.narrow(exact, rounding);
                self.canonical(value)
            }
        }
    }

    /// Flushes a single or a half if twice its value is under twice the least normal number.
    fn flush_by_double(&mut self, value: Slot, twice: Slot, ty: Type) -> Slot {
        let [exponent, sign] =
            if is_half(ty) { [0x7800, 1 << 15] } else { [0x7f00_0000, 1 << 31] }.map(|mask| self.word(mask));
        let flush = lanewise!(|a: u32, twice: u32, exponent: u32, sign: u32| -> u32 {
            if twice & exponent == 0 { a & sign } else { a }
        });
        self.apply(flush, &[value, twice, exponent, sign])
    }

    pub fn canonical(&mut self, single: Slot) -> Slot {
        self.apply(lanewise!(|a: f32| -> f32 { canonical(a) }), &[single])
    }

    /// The result for singles, as a double that rounds to a narrower type as the exact result would.
    fn exact_in_doubles(&mut self, name: &str, singles: &[Slot], rounding: Rounding) -> Slot {
        let mode = self.word(rounding as u32);
        let [a, b, c] = match (name, singles) {
            ("add" | "sub", &[a, b]) => [b, self.word(if name == "add" { 1f32 } else { -1f32 }.to_bits()), a],
            ("fma", &[a, b, c]) => [a, b, c],
            _ => {
                let doubles: Vec<_> = singles.iter().map(|&single| self.widen(single)).collect();
                return self.apply(nearest(name, true).expect("it has a form for singles"), &doubles);
            }
        };
        let sum = lanewise!(|a: f32, b: f32, c: f32, mode: u32| -> f64 {
            rounding::sum_to_odd(f64::from(a) * f64::from(b), c.into(), mode)
        });
        self.apply(sum, &[a, b, c, mode])
    }

    fn directed_double(&mut self, name: &str, mut inputs: Vec<Slot>, rounding: Rounding) -> Slot {
        inputs.push(self.word(rounding as u32));
        let formula = match name {
            "add" => each_lane!(|a: f64, b: f64, mode: u32| -> f64 { rounding::add(a, b, mode) }),
            "sub" => each_lane!(|a: f64, b: f64, mode: u32| -> f64 { rounding::add(a, -b, mode) }),
            "mul" => each_lane!(|a: f64, b: f64, mode: u32| -> f64 { rounding::multiply(a, b, mode) }),
            "div" => each_lane!(|a: f64, b: f64, mode: u32| -> f64 { rounding::divide(a, b, mode) }),
            "rcp" => each_lane!(|a: f64, mode: u32| -> f64 { rounding::divide(1.0, a, mode) }),
            "sqrt" => each_lane!(|a: f64, mode: u32| -> f64 { rounding::square_root(a, mode) }),
            _ => each_lane!(|a: f64, b: f64, c: f64, mode: u32| -> f64 {
                rounding::multiply_add(a, b, c, mode)
            }),
        };
        self.apply(formula, &inputs)
    }

    /// The one or two numbers in an operand, as singles or doubles.
    pub fn reals(&mut self, operand: Slot, ty: Type, flushes: bool) -> Vec<Slot> {
        let parts = if is_half(ty) && ty.bits == 32 { self.unpack(operand, ty, 2) } else { vec![operand] };
        let real = |part| {
            let part = if flushes { self.flush(part, ty) } else { part };
            if is_half(ty) { self.half_to_single(part, ty) } else { part }
        };
        parts.into_iter().map(real).collect()
    }

    /// The opposite of `reals`, for one number. The rounding is that to a half.
    pub fn finish_real(
        &mut self,
        mut value: Slot,
        ty: Type,
        rounding: Rounding,
        flushes: bool,
        saturates: bool,
    ) -> Slot {
        if saturates {
            let saturate = for_type!(
                value.width() == Width::Long,
                [f32, f64],
                lanewise!(|a: T| -> T { if a > 0.0 { a.min(1.0) } else { 0.0 } })
            );
            value = self.apply(saturate, &[value]);
        }
        if is_half(ty) {
            value = self.single_to_half(value, ty, rounding);
        }
        if flushes { self.flush(value, ty) } else { value }
    }

    /// Turns a subnormal number into a zero of the same sign.
    fn flush(&mut self, value: Slot, ty: Type) -> Slot {
        let (exponent, sign) = match ty.bits {
            _ if is_bfloat(ty) => (0x7f80, 1 << 15),
            _ if is_half(ty) => (0x7c00, 1 << 15),
            32 => (f32::INFINITY.to_bits().into(), 1 << 31),
            _ => (f64::INFINITY.to_bits(), 1 << 63),
        };
        let [exponent, sign] = [exponent, sign].map(|mask| self.constant(width_of(ty), mask));
        let flush = for_type!(
            is_long(ty),
            [u32, u64],
            lanewise!(|a: T, exponent: T, sign: T| -> T { if a & exponent == 0 { a & sign } else { a } })
        );
        self.apply(flush, &[value, exponent, sign])
    }
}

fn nearest(name: &str, is_double: bool) -> Option<Formula> {
    for_type!(is_double, [f32, f64], {
        /// Skips a NaN, and puts the negative zero first.
        #[inline(always)]
        fn least(a: T, b: T) -> T {
            let ordered = if a == b {
                T::from_bits(a.to_bits() | b.to_bits())
            } else if a < b {
                a
            } else {
                b
            };
            if b.is_nan() { a } else { ordered }
        }
        match name {
            "add" => Some(lanewise!(|a: T, b: T| -> T { (a + b).result() })),
            "sub" => Some(lanewise!(|a: T, b: T| -> T { (a - b).result() })),
            "mul" => Some(lanewise!(|a: T, b: T| -> T { (a * b).result() })),
            "div" => Some(lanewise!(|a: T, b: T| -> T { (a / b).result() })),
            "fma" => Some(lanewise!(|a: T, b: T, c: T| -> T { a.mul_add(b, c).result() })),
            "rcp" => Some(lanewise!(|a: T| -> T { a.recip().result() })),
            "sqrt" => Some(lanewise!(|a: T| -> T { a.sqrt().result() })),
            "abs" => Some(lanewise!(|a: T| -> T { a.abs().result() })),
            "neg" => Some(lanewise!(|a: T| -> T { (if a.is_nan() { a } else { -a }).result() })),
            "min" => Some(lanewise!(|a: T, b: T| -> T { least(a, b).result() })),
            "max" => Some(lanewise!(|a: T, b: T| -> T { (-least(-a, -b)).result() })),
            "copysign" => Some(lanewise!(|a: T, b: T| -> T { b.copysign(a) })),
            _ => None,
        }
    })
}

/// Every `expf` ends in this, and the C library's does not vectorise. Nine terms of the series leave a
/// hundredth of a single's last digit.
#[inline(always)]
fn power_of_two(exponent: f32) -> f32 {
    let exponent = f64::from(exponent.clamp(-200.0, 200.0));
    let whole = exponent.round_ties_even();
    let rest = (exponent - whole) * std::f64::consts::LN_2;
    let factorials = [5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0];
    let mut series = 1.0 / 40320.0;
    for factorial in factorials {
        series = series * rest + 1.0 / factorial;
    }
    (series * f64::from_bits(u64::from(low_word(whole).wrapping_add(1023)) << 52)) as f32
}

fn turns_to_radians(turns: f32) -> f64 {
    f64::from(turns % 1.0) * std::f64::consts::TAU
}

/// These are at least as exact as a GPU's, so their last bits differ from it.
fn approximate(name: &str, ty: Type, flushes: bool) -> Option<Formula> {
    /// With `.ftz`, the approximations for doubles use and give the upper word alone.
    #[inline(always)]
    fn upper(a: f64) -> f64 {
        f64::from_bits(if a.is_nan() { 0x7fff_ffff << 32 } else { a.to_bits() & u64::MAX << 32 })
    }
    Some(match (name, is_long(ty)) {
        ("rcp", true) if flushes => lanewise!(|a: f64| -> f64 { upper(upper(a).recip()) }),
        ("rsqrt", true) if flushes => lanewise!(|a: f64| -> f64 { upper(upper(a).sqrt().recip()) }),
        ("rsqrt", true) => lanewise!(|a: f64| -> f64 { a.sqrt().recip() }),
        ("rsqrt", false) => lanewise!(|a: f32| -> f32 { canonical(f64::from(a).sqrt().recip() as f32) }),
        ("rcp" | "sqrt", false) => nearest(name, false)?,
        // The divisor's reciprocal is flushed.
        ("div", false) => lanewise!(|a: f32, b: f32| -> f32 {
            canonical(if b.abs() > f32::MIN_POSITIVE.recip() { a * 0f32.copysign(b) } else { a / b })
        }),
        ("sin", false) => each_lane!(|a: f32| -> f32 { canonical(a.sin()) }),
        ("cos", false) => each_lane!(|a: f32| -> f32 { canonical(a.cos()) }),
        ("lg2", false) => each_lane!(|a: f32| -> f32 { canonical(a.log2()) }),
        ("ex2", false) => lanewise!(|a: f32| -> f32 { canonical(power_of_two(a)) }),
        ("tanh", false) => each_lane!(|a: f32| -> f32 { canonical(a.tanh()) }),
        _ => return None,
    })
}
