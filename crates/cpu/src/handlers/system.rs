//! The instructions that ask about the machine or act on it, and have no arithmetic.

use std::sync::LazyLock;
use std::sync::atomic::{self, Ordering};
use std::time::{Instant, SystemTime};

use crate::code::Uniform;
use crate::exec::{Fault, Lane, Machine, Op, Step};
use crate::instruction::Opcode;
use crate::slot::lanes;

/// Nanoseconds since 1970 that never go back. The device's clock ticks at 1 GHz.
pub unsafe fn read_clock(vm: &mut Machine, op: &Op) -> Step {
    static START: LazyLock<(Instant, SystemTime)> = LazyLock::new(|| (Instant::now(), SystemTime::now()));
    let since_epoch = START.1.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default() + START.0.elapsed();
    vm.rows.fill(op.args[0], since_epoch.as_nanos() as u64);
    Ok(())
}

pub unsafe fn bad_branch_index(vm: &mut Machine, op: &Op) -> Step {
    let problem = "an indexed branch is past the end of its table";
    Err(Fault::new("CUDA_ERROR_INVALID_PC", vm.rows.first_lane(), op.instruction.origin, problem))
}

/// The shortest sleep allowed is none, and a loop that sleeps is waiting for something.
pub unsafe fn sleep(vm: &mut Machine, _: &Op) -> Step {
    vm.time_slice.observe(0);
    Ok(())
}

pub unsafe fn trap(vm: &mut Machine, op: &Op) -> Step {
    let needs_workspace =
        vm.job.metadata().uniforms.iter().any(|&(_, uniform)| uniform == Uniform::GridWorkspace);
    let hint = if needs_workspace && vm.job.workspace == 0 {
        ": a grid's sync() needs { cooperative: true }"
    } else {
        ""
    };
    Err(Fault::new(
        "CUDA_ERROR_LAUNCH_FAILED",
        vm.rows.first_lane(),
        op.instruction.origin,
        format!("the kernel executed a trap{hint}"),
    ))
}

/// `isspacep`.
pub unsafe fn is_in_space(vm: &mut Machine, op: &Op) -> Step {
    for lane in lanes(vm.rows.mask) {
        let address = u64::get(&vm.rows, op.args[1], lane);
        let found = if address == 0 { None } else { vm.region_near(address) };
        found.is_some_and(|(_, space)| op.access.space == Some(space)).set(&mut vm.rows, op.args[0], lane);
    }
    Ok(())
}

/// A loop with a fence may be polling with plain loads.
pub unsafe fn fence(vm: &mut Machine, op: &Op) -> Step {
    atomic::fence(Ordering::SeqCst);
    if let Opcode::Fence(order, scope) = op.instruction.opcode {
        vm.fence(order, scope);
    }
    vm.time_slice.observe(0);
    Ok(())
}

pub unsafe fn malloc(vm: &mut Machine, op: &Op) -> Step {
    let limit = vm.job.state.limits.get(model::Limit::Heap);
    for lane in lanes(vm.rows.mask) {
        let address = vm.job.state.malloc.allocate(&vm.job.heap, u64::get(&vm.rows, op.args[1], lane), limit);
        address.unwrap_or(0).set(&mut vm.rows, op.args[0], lane);
    }
    Ok(())
}

pub unsafe fn free(vm: &mut Machine, op: &Op) -> Step {
    for lane in lanes(vm.rows.mask) {
        let address = u64::get(&vm.rows, op.args[0], lane);
        if address != 0 && !vm.job.state.malloc.free(address) {
            let cause = if vm.job.heap.was_freed(address) { "has been freed" } else { "malloc did not give" };
            let problem = format!("a free of {address:#x}, which {cause}");
            return Err(Fault::new("CUDA_ERROR_ILLEGAL_ADDRESS", lane, op.instruction.origin, problem));
        }
    }
    vm.forget_freed_memory();
    Ok(())
}

pub unsafe fn barrier_votes(vm: &mut Machine, op: &Op) -> Step {
    vm.rows.fill(op.args[0], vm.barrier_votes.into());
    Ok(())
}

pub unsafe fn active_mask(vm: &mut Machine, op: &Op) -> Step {
    vm.rows.fill(op.args[0], vm.rows.mask.into());
    Ok(())
}
