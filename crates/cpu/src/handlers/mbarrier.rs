//! `mbarrier`: a barrier in 8 bytes of shared memory, whose arrivals and waits are separate instructions.
//!
//! PTX leaves the layout open. The state that an arrival gives back is the barrier's word before it:
//!
//! ```text
//! 63      56 55     40 39        20 19        0
//! | VALID   | phase   | expected   | pending   |
//! ```

use super::address::address_of;
use super::async_copy;
use crate::exec::{Fault, Lane, Machine, Op, Step};
use crate::instruction::{MemoryBarrier, Opcode};
use crate::slot::lanes;

const MAX_COUNT: u32 = (1 << 20) - 1;
/// This tells a barrier from fresh memory and from zeros.
const VALID: u64 = 0xb5;

#[derive(Clone, Copy)]
pub struct Barrier {
    pub phase: u32,
    expected: u32,
    pub pending: u32,
}

impl Barrier {
    #[inline(always)]
    pub fn from_bits(bits: u64) -> Self {
        let phase = u32::from((bits >> 40) as u16);
        Self { phase, expected: (bits >> 20) as u32 & MAX_COUNT, pending: bits as u32 & MAX_COUNT }
    }

    fn to_bits(self) -> u64 {
        let [phase, expected, pending] = [self.phase & 0xffff, self.expected, self.pending].map(u64::from);
        VALID << 56 | phase << 40 | expected << 20 | pending
    }

    /// Gives nothing if more arrive than are expected.
    fn arrive(self, count: u32, drops: bool) -> Option<Self> {
        let expected = self.expected.checked_sub(if drops { count } else { 0 })?;
        Some(match self.pending.checked_sub(count)? {
            0 if count != 0 => Self { phase: self.phase + 1, expected, pending: expected },
            pending => Self { expected, pending, ..self },
        })
    }
}

/// Inputs: the address, and then a count or a parity. To track copies, the warp comes last.
pub unsafe fn run(vm: &mut Machine, op: &Op) -> Step {
    let Opcode::MemoryBarrier(operation) = op.instruction.opcode else {
        unreachable!("the handler fits its opcode")
    };
    let (inputs, mut landed) = (op.instruction.inputs(), None);
    for lane in lanes(vm.rows.mask) {
        let undefined =
            |problem: String| Fault::new("UNDEFINED_BEHAVIOR", lane, op.instruction.origin, problem);
        let address = address_of(vm, op, inputs[0], lane);
        let count = inputs.get(1).map_or(0, |&count| u32::get(&vm.rows, count, lane));
        if let MemoryBarrier::Initialize = operation {
            if !(1..=MAX_COUNT).contains(&count) {
                return Err(undefined(format!("an mbarrier expects 1 to {MAX_COUNT} arrivals, not {count}")));
            }
            let barrier = Barrier { phase: 0, expected: count, pending: count };
            vm.write_bytes(&op.access, lane, address, &barrier.to_bits().to_le_bytes())?;
            continue;
        }
        let bits: u64 = vm.read(&op.access, lane, address)?;
        if bits >> 56 != VALID {
            return Err(undefined("an mbarrier is used before its init, or after its inval".into()));
        }
        let barrier = Barrier::from_bits(bits);
        let drops = match operation {
            MemoryBarrier::Test => {
                let is_over = (barrier.phase ^ count) & 1 != 0;
                if !is_over {
                    vm.time_slice.observe(address ^ bits);
                } else {
                    if landed.replace(address) != Some(address) {
                        async_copy::land_tracked(vm, address, barrier.phase);
                    }
                    vm.acquire(lane, address);
                }
                is_over.set(&mut vm.rows, op.args[0], lane);
                continue;
            }
            MemoryBarrier::Initialize | MemoryBarrier::Invalidate => {
                vm.write_bytes(&op.access, lane, address, &[0; 8])?;
                continue;
            }
            MemoryBarrier::TrackCopies => {
                async_copy::track(
                    vm,
                    vm.rows.first(inputs[2]) as usize,
                    1 << lane,
                    (address, barrier.phase),
                )?;
                false
            }
            MemoryBarrier::Arrive { drops } => {
                bits.set(&mut vm.rows, op.args[0], lane);
                drops
            }
        };
        let next = barrier.arrive(count, drops).ok_or_else(|| {
            undefined(format!("{count} arrive at an mbarrier that waits for {} more", barrier.pending))
        })?;
        vm.write_bytes(&op.access, lane, address, &next.to_bits().to_le_bytes())?;
        vm.release(lane, address);
    }
    Ok(())
}
