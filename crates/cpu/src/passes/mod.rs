//! The steps between decoding a routine and choosing its handlers. Each works on instructions as data.

mod addressing;
mod allocate;
mod block_area;
mod dead_code;
mod order;
mod provenance;
mod retry_loops;
mod simplify;
mod usage;
mod volatiles;

pub use block_area::{BlockArea, MAX_AREA_BYTES};
pub use volatiles::demote_data;

use crate::code::Routine;

/// Leaves the routine with a row for each of its virtual registers, and tells whether it has loops.
pub fn run(area: &mut BlockArea, routine: &mut Routine, registers: usize) -> bool {
    routine.blocks = order::by_flow(std::mem::take(&mut routine.blocks));
    provenance::run(area, &mut routine.blocks, registers);
    retry_loops::run(&mut routine.blocks, registers);
    volatiles::find_polls(&mut routine.blocks, registers);
    simplify::run(area, &mut routine.blocks, registers);
    addressing::run(area, &mut routine.blocks, registers);
    dead_code::run(&mut routine.blocks, registers);
    allocate::run(area, routine, registers)
}
