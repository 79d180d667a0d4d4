//! Chooses the handler for each instruction of a kernel.

use super::formula::Formula;
use super::{
    async_copy, atomics, collectives, integer, matrix, mbarrier, printf, system, tensor_core, texture,
    transfers,
};
use crate::code::{BasicBlock, Code, Exit, Routine};
use crate::exec::{Handler, Op};
use crate::instruction::{Instruction, Opcode};

fn choose(instruction: &Instruction, formulas: &[Formula]) -> Handler {
    let (outputs, inputs) = (instruction.outputs(), instruction.inputs());
    let checked = |formula: Formula| {
        let widths = instruction.operands.iter().map(|operand| operand.width());
        let wanted = [formula.output].into_iter().chain(formula.inputs.iter().copied());
        assert!(widths.eq(wanted), "an instruction has operands of the wrong width");
        (formula.handler)()
    };
    match instruction.opcode {
        Opcode::Integer(operation) => checked(integer::formula(operation, outputs[0].width())),
        Opcode::Compute(index) => checked(formulas[index]),
        Opcode::Load { bytes } => transfers::handler(false, bytes, outputs.len()),
        Opcode::Store { bytes } => transfers::handler(true, bytes, inputs.len() - 1),
        Opcode::Atomic(operation, ty) => atomics::handler(operation, ty),
        Opcode::Fence(..) => system::fence,
        Opcode::IsInSpace => system::is_in_space,
        Opcode::SyncWarp => |_, _| Ok(()),
        Opcode::Shuffle(mode) => collectives::shuffle(mode),
        Opcode::Ballot => collectives::ballot(),
        Opcode::Match => collectives::match_values,
        Opcode::Reduce(_) => collectives::reduce,
        Opcode::CopyAsync { .. } => async_copy::start,
        Opcode::CommitCopies => async_copy::commit,
        Opcode::WaitForCopies => async_copy::wait,
        Opcode::MemoryBarrier(_) => mbarrier::run,
        Opcode::MultiplyMatrices(_) => tensor_core::handler(),
        Opcode::TransferFragment { .. } => matrix::transfer_fragment,
        Opcode::TransferRows => matrix::transfer_rows,
        Opcode::TransposeMatrix => matrix::transpose,
        Opcode::Texture { .. } => texture::sampler(),
        Opcode::Surface { .. } => texture::surface,
        Opcode::Malloc => system::malloc,
        Opcode::Free => system::free,
        Opcode::ActiveMask => system::active_mask,
        Opcode::BarrierVotes => system::barrier_votes,
        Opcode::Clock => system::read_clock,
        Opcode::Sleep => system::sleep,
        Opcode::Trap => system::trap,
        Opcode::BadBranchIndex => system::bad_branch_index,
        Opcode::Printf => printf::vprintf,
        Opcode::AssertFail => printf::assert_fail,
    }
}

/// `formulas` are those to which the code's `Opcode::Compute` refer.
pub fn bind_code(code: Code<Instruction>, formulas: &[Formula]) -> Code<Op> {
    let bind = |instruction| Op::new(choose(&instruction, formulas), instruction);
    Code {
        routines: code.routines.into_iter().map(|routine| bind_routine(routine, &bind)).collect(),
        launch_prologue: code.launch_prologue.into_iter().map(bind).collect(),
        block_prologue: code.block_prologue.into_iter().map(bind).collect(),
    }
}

fn bind_routine(routine: Routine, bind: &impl Fn(Instruction) -> Op) -> Routine<Op> {
    let Routine { blocks, frame_bytes, local_bytes, param_bytes, saved_bytes, arguments, results } = routine;
    let blocks = blocks.into_iter().map(|block| bind_block(block, bind)).collect();
    Routine { blocks, frame_bytes, local_bytes, param_bytes, saved_bytes, arguments, results }
}

fn bind_block(
    BasicBlock { ops, exit, next, origin }: BasicBlock,
    bind: &impl Fn(Instruction) -> Op,
) -> BasicBlock<Op> {
    let exit = match exit {
        Exit::Next => Exit::Next,
        Exit::Branch { predicate, taken } => Exit::Branch { predicate, taken },
        Exit::Call(call) => Exit::Call(call),
        Exit::Barrier(barrier) => Exit::Barrier(barrier),
        Exit::Collective { members, op } => Exit::Collective { members, op: Box::new(bind(*op)) },
        Exit::Return => Exit::Return,
        Exit::Quit => Exit::Quit,
    };
    BasicBlock { ops: ops.into_iter().map(bind).collect(), exit, next, origin }
}
