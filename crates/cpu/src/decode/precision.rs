//! The conversions between precisions, which both `cvt` and arithmetic use.

use half::f16;
use half::slice::HalfFloatSliceExt;

use super::decoder::Decoder;
use super::types::is_bfloat;
use crate::handlers::Formula;
use crate::handlers::rounding::{self, Rounding};
use crate::slot::{LANES, Slot, Width};
use ptx::Type;

impl Decoder<'_, '_> {
    pub fn widen(&mut self, single: Slot) -> Slot {
        self.apply(lanewise!(|a: f32| -> f64 { a.into() }), &[single])
    }

    pub fn narrow(&mut self, double: Slot, rounding: Rounding) -> Slot {
        if rounding == Rounding::Nearest {
            return self.apply(lanewise!(|a: f64| -> f32 { a as f32 }), &[double]);
        }
        let mode = self.word(rounding as u32);
        self.apply(
            lanewise!(|a: f64, mode: u32| -> f32 { rounding::to_single_directed(a, mode) }),
            &[double, mode],
        )
    }

    pub fn narrow_for_half(&mut self, double: Slot) -> Slot {
        self.apply(lanewise!(|a: f64| -> f32 { rounding::to_single_odd(a) }), &[double])
    }

    pub fn half_to_single(&mut self, half: Slot, ty: Type) -> Slot {
        if is_bfloat(ty) {
            return self.apply(lanewise!(|a: u32| -> u32 { a << 16 }), &[half]);
        }
        let handler = || {
            handler!(|vm, op| {
                let (mut halves, mut singles) = ([f16::ZERO; LANES], [0.0; LANES]);
                for (half, &bits) in halves.iter_mut().zip(vm.rows.row::<u32>(op.args[1])) {
                    *half = f16::from_bits(bits as u16);
                }
                halves.convert_to_f32_slice(&mut singles);
                vm.rows.put::<AVX2, _>(op.args[0], &singles);
                Ok(())
            })
        };
        self.apply(Formula { handler, inputs: &[Width::Word], output: Width::Word }, &[half])
    }

    pub fn single_to_half(&mut self, single: Slot, ty: Type, rounding: Rounding) -> Slot {
        if is_bfloat(ty) {
            let mode = self.word(rounding as u32);
            let round = lanewise!(|a: f32, mode: u32| -> u32 { rounding::to_upper_bits(a, 16, mode) >> 16 });
            return self.apply(round, &[single, mode]);
        }
        if rounding != Rounding::Nearest {
            let mode = self.word(rounding as u32);
            return self.apply(
                each_lane!(|a: f32, mode: u32| -> u32 { rounding::to_half_directed(a, mode) }),
                &[single, mode],
            );
        }
        let handler = || {
            handler!(|vm, op| {
                let (mut halves, mut words) = ([f16::ZERO; LANES], [0u32; LANES]);
                halves.convert_from_f32_slice(vm.rows.row::<f32>(op.args[1]));
                for (word, half) in words.iter_mut().zip(halves) {
                    *word = half.to_bits().into();
                }
                vm.rows.put::<AVX2, _>(op.args[0], &words);
                Ok(())
            })
        };
        self.apply(Formula { handler, inputs: &[Width::Word], output: Width::Word }, &[single])
    }
}

/// The low 32 bits of a whole number under 2^51, in a way that vectorises.
#[inline(always)]
pub fn low_word(whole: f64) -> u32 {
    (whole + (3u64 << 51) as f64).to_bits() as u32
}
