//! Takes a kernel and the functions that it calls through decoding, the passes and the choice of handlers.

use std::sync::Arc;

use super::decoder::Decoder;
use super::linker::Linker;
use crate::code::{Code, Metadata};
use crate::exec::Op;
use crate::handlers;
use crate::heap::{Heap, Lease};
use crate::module::LoadedModule;
use crate::passes::{self, MAX_AREA_BYTES};
use crate::slot::Width;
use model::Result;
use ptx::{Space, invalid};

/// Also gives the memory of the variables that are declared inside functions.
pub fn kernel(
    module: &LoadedModule,
    heap: &Arc<Heap>,
    entry: usize,
) -> Result<(Code<Op>, Metadata, Vec<Lease>)> {
    let mut linker = Linker::new(module, heap, entry);
    let mut routines = Vec::new();
    while let Some(&index) = linker.queue.get(routines.len()) {
        let function = &module.syntax.functions[index];
        let (mut routine, registers) = Decoder::new(&mut linker, function).routine()?;
        let has_loops = passes::run(&mut linker.area, &mut routine, registers);
        linker.metadata.is_straight &= !has_loops;
        if linker.area.bytes.max(routine.frame_bytes) > MAX_AREA_BYTES {
            return Err(invalid(function.line, "the function has too many live values"));
        }
        routines.push(routine);
    }
    let Linker { mut metadata, formulas, area, memory, .. } = linker;
    metadata.functions.sort_unstable();
    passes::demote_data(&mut routines);
    for op in routines.iter().flat_map(|routine| &routine.blocks).flat_map(|block| &block.ops) {
        let Some(access) = op.access else { continue };
        metadata.sites[access.site as usize] = access;
        metadata.may_load_pointers |= !matches!(access.space, Some(Space::Param | Space::Local))
            && op.outputs().iter().any(|output| output.width() == Width::Long);
    }
    (metadata.block_bytes, metadata.uniforms, metadata.block_index) =
        (area.bytes, area.uniforms, area.block_index);
    let code = Code { routines, launch_prologue: area.launch_prologue, block_prologue: area.block_prologue };
    Ok((handlers::bind_code(code, &formulas), metadata, memory))
}
