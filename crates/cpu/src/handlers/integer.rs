//! The meaning of each `Integer` opcode.

use super::formula::Formula;
use crate::instruction::Integer;
use crate::slot::Width;

/// `width` is that of the output.
pub fn formula(operation: Integer, width: Width) -> Formula {
    if width == Width::Bit {
        return match operation {
            Integer::And => on_predicates!(|a, b| a & b),
            Integer::Or => on_predicates!(|a, b| a | b),
            Integer::Xor => on_predicates!(|a, b| a ^ b),
            Integer::Copy => on_predicates!(|a| a),
            _ => unreachable!("predicates have no arithmetic"),
        };
    }
    macro_rules! at_width {
        ($($formula:tt)+) => {
            for_type!(width == Width::Long, [u32, u64], lanewise!($($formula)+))
        };
    }
    match operation {
        Integer::Copy => at_width!(|a: T| -> T { a }),
        Integer::Add => at_width!(|a: T, b: T| -> T { a.wrapping_add(b) }),
        Integer::Subtract => at_width!(|a: T, b: T| -> T { a.wrapping_sub(b) }),
        Integer::Multiply => at_width!(|a: T, b: T| -> T { a.wrapping_mul(b) }),
        Integer::MultiplyAdd => at_width!(|a: T, b: T, c: T| -> T { a.wrapping_mul(b).wrapping_add(c) }),
        Integer::MultiplyWide { is_signed } => for_type!(
            is_signed,
            [u32, i32],
            lanewise!(|a: T, b: T| -> i64 { i64::from(a).wrapping_mul(b.into()) })
        ),
        Integer::Widen { is_signed } => {
            for_type!(is_signed, [u32, i32], lanewise!(|a: T| -> i64 { a.into() }))
        }
        Integer::Narrow => lanewise!(|a: u64| -> u32 { a as u32 }),
        Integer::ShiftLeft => at_width!(|a: T, b: u32| -> T { a.unbounded_shl(b) }),
        Integer::And => at_width!(|a: T, b: T| -> T { a & b }),
        Integer::Or => at_width!(|a: T, b: T| -> T { a | b }),
        Integer::Xor => at_width!(|a: T, b: T| -> T { a ^ b }),
        Integer::Select => {
            at_width!(|condition: bool, yes: T, no: T| -> T { if condition { yes } else { no } })
        }
    }
}
