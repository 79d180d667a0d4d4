//! Comparisons and selections.

use super::decoder::Decoder;
use super::types::{F32, PRED, integer_index, is_float, is_long, width_of};
use crate::slot::{Slot, Width};
use model::Result;
use ptx::{Class, Operand, Type};

impl Decoder<'_, '_> {
    pub fn equal(&mut self, a: Slot, b: Slot) -> Slot {
        let equal =
            for_type!(a.width() == Width::Long, [u32, u64], lanewise!(|a: T, b: T| -> bool { a == b }));
        self.apply(equal, &[a, b])
    }

    /// `setp` gives predicates, and `set` a number.
    pub fn compare(&mut self, gives_number: bool) -> Result<()> {
        let is_data = |ty: Type| ty.bits >= 16;
        let result_type = if gives_number { self.take_type(is_data)? } else { PRED };
        let (ty, combiner) = (self.take_type(is_data)?, self.choice(&["and", "or", "xor"]));
        let (inputs, other) = match combiner {
            Some(_) => self.sources([ty, ty, PRED]).map(|[a, b, other]| ([a, b], Some(other)))?,
            None => (self.sources([ty, ty])?, None),
        };
        let mut truths = self.relate(inputs, ty)?;
        let targets = match &self.operands[0] {
            Operand::Pair(pair) if !gives_number => &pair[..],
            target => std::slice::from_ref(target),
        };
        if truths.len() < targets.len() {
            truths.push(self.not(truths[0]));
        }
        if let Some((combiner, other)) = combiner.zip(other) {
            truths = truths.into_iter().map(|truth| self.bitwise(combiner, truth, other)).collect();
        }
        if !gives_number {
            return targets
                .iter()
                .zip(truths)
                .try_for_each(|(target, truth)| self.write(target, truth, PRED));
        }
        let one = match (result_type.class, result_type.bits, truths.len()) {
            (Class::Float, 16, 1) | (Class::HalfPair, _, 2) => 0x3c00,
            (Class::BFloat, 16, 1) | (Class::BFloat, 32, 2) => 0x3f80,
            (Class::Float, 32, 1) => 1f32.to_bits(),
            (_, 16, 1) | (_, 32, _) if result_type.is_integer() => u32::MAX,
            _ => return Err(self.unsupported()),
        };
        let (one, zero) = (self.word(one), self.word(0));
        let parts: Vec<_> = truths.into_iter().map(|truth| self.choose(truth, one, zero)).collect();
        let value = self.pack(&parts, result_type);
        self.result(value, result_type)
    }

    /// Gives two predicates for pairs of halves.
    fn relate(&mut self, [a, b]: [Slot; 2], ty: Type) -> Result<Vec<Slot>> {
        if !is_float(ty) {
            let relation = self.required(&["eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"])?;
            return Ok(vec![self.relate_integers(relation, a, b, ty)]);
        }
        let relation = self.required(&[
            "eq", "ne", "lt", "le", "gt", "ge", "equ", "neu", "ltu", "leu", "gtu", "geu", "num", "nan",
        ])?;
        let flushes = self.has("ftz");
        let (a, b) = (self.reals(a, ty, flushes), self.reals(b, ty, flushes));
        Ok(a.into_iter().zip(b).map(|(a, b)| self.relate_reals(relation, a, b)).collect())
    }

    pub fn relate_integers(&mut self, relation: &str, a: Slot, b: Slot, mut ty: Type) -> Slot {
        if matches!(relation, "lo" | "ls" | "hi" | "hs") {
            ty.class = Class::Unsigned;
        }
        let [below, at_most] = for_type!(
            integer_index(ty),
            [u32, i32, u64, i64],
            [lanewise!(|a: T, b: T| -> bool { a < b }), lanewise!(|a: T, b: T| -> bool { a <= b })]
        );
        match relation {
            "eq" => self.equal(a, b),
            "ne" => self.apply(
                for_type!(is_long(ty), [u32, u64], lanewise!(|a: T, b: T| -> bool { a != b })),
                &[a, b],
            ),
            "lt" | "lo" => self.apply(below, &[a, b]),
            "le" | "ls" => self.apply(at_most, &[a, b]),
            "gt" | "hi" => self.apply(below, &[b, a]),
            _ => self.apply(at_most, &[b, a]),
        }
    }

    fn relate_reals(&mut self, relation: &str, a: Slot, b: Slot) -> Slot {
        let [equal, apart, below, at_most, unordered] = for_type!(
            a.width() == Width::Long,
            [f32, f64],
            [
                lanewise!(|a: T, b: T| -> bool { a == b }),
                lanewise!(|a: T, b: T| -> bool { (a < b) | (b < a) }),
                lanewise!(|a: T, b: T| -> bool { a < b }),
                lanewise!(|a: T, b: T| -> bool { a <= b }),
                lanewise!(|a: T, b: T| -> bool { a.is_nan() | b.is_nan() }),
            ]
        );
        // A relation that holds for NaN is the opposite of one that does not.
        let (formula, inputs) = match relation {
            "eq" | "neu" => (equal, [a, b]),
            "ne" | "equ" => (apart, [a, b]),
            "lt" | "geu" => (below, [a, b]),
            "le" | "gtu" => (at_most, [a, b]),
            "gt" | "leu" => (below, [b, a]),
            "ge" | "ltu" => (at_most, [b, a]),
            _ => (unordered, [a, b]),
        };
        let truth = self.apply(formula, &inputs);
        if relation.ends_with('u') || relation == "num" { self.not(truth) } else { truth }
    }

    /// `selp` chooses by a predicate, and `slct` by a sign.
    pub fn select(&mut self, by_sign: bool) -> Result<()> {
        let (ty, [_, yes, no, condition]) = (self.take_type(|ty| ty.bits >= 16)?, self.operands()?);
        let condition = if by_sign {
            let signed = self.take_type(|ty| ty == F32 || ty == Type::new(Class::Signed, 32))?;
            let (value, zero) = (self.read(condition, signed)?, self.word(0));
            self.modifiers.push("ge");
            self.relate([value, zero], signed)?[0]
        } else {
            self.read(condition, PRED)?
        };
        let (yes, no) = (self.read(yes, ty)?, self.read(no, ty)?);
        let value = self.choose(condition, yes, no);
        self.result(value, ty)
    }

    /// `testp`: each class is a range of magnitudes, read as integers.
    pub fn classify(&mut self) -> Result<()> {
        let ty = self.take_type(|ty| ty.class == Class::Float && ty.bits >= 32)?;
        let (least_normal, infinity) = match is_long(ty) {
            true => (f64::MIN_POSITIVE.to_bits(), f64::INFINITY.to_bits()),
            false => (f32::MIN_POSITIVE.to_bits().into(), f32::INFINITY.to_bits().into()),
        };
        let largest = u64::MAX >> (65 - ty.bits);
        let class = self.required(&["finite", "infinite", "number", "notanumber", "normal", "subnormal"])?;
        let (low, high) = match class {
            "finite" | "normal" => (0, infinity - 1),
            "infinite" => (infinity, infinity),
            "number" => (0, infinity),
            "notanumber" => (infinity + 1, largest),
            _ => (1, least_normal - 1),
        };
        let ([a], mask) = (self.sources([ty])?, self.constant(width_of(ty), largest));
        let magnitude = self.bitwise("and", a, mask);
        let mut truth = self.is_within(magnitude, low..=high);
        // Zero counts as normal.
        if class == "normal" {
            let is_subnormal = self.is_within(magnitude, 1..=least_normal - 1);
            truth = self.bitwise("xor", truth, is_subnormal);
        }
        self.result(truth, PRED)
    }

    fn is_within(&mut self, value: Slot, range: std::ops::RangeInclusive<u64>) -> Slot {
        let bounds = [range.start().wrapping_neg(), range.end() - range.start()];
        let [start, span] = bounds.map(|bound| self.constant(value.width(), bound));
        let (offset, bits) = (self.add(value, start), if value.width() == Width::Long { 64 } else { 32 });
        self.relate_integers("le", offset, span, Type::new(Class::Unsigned, bits))
    }
}
