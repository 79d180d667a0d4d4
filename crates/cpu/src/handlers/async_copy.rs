//! `cp.async`. A copy reads its source at once, and lands as late as it may: when something waits for it.
//! A kernel that forgets the wait thus reads old bytes on every run, where a GPU would mostly be lucky.

use smallvec::SmallVec;

use super::address::address_of;
use crate::exec::{Fault, Lane, Machine, Op, PendingCopy, Step, WarpCopies};
use crate::instruction::Opcode;
use crate::slot::lanes;
use model::Address;

/// No shared memory has room for so many, so this only stops a loop without a wait from filling the host's.
const MAX_PENDING: usize = 1 << 16;

impl PendingCopy {
    /// The bytes that the copy replaces, which are reached here without the race checker's knowledge.
    fn target<'v>(&self, vm: &'v mut Machine) -> &'v mut [u8] {
        let (region, _) = vm.region_near(self.address).expect("the target was checked when the copy started");
        // SAFETY: so the bytes lie in the block's shared memory, which only this thread uses.
        unsafe { std::slice::from_raw_parts_mut(region.pointer(self.address, 0), self.bytes.len()) }
    }
}

/// Inputs: the target, the source, how many bytes to read before the zeros, and the warp.
pub unsafe fn start(vm: &mut Machine, op: &Op) -> Step {
    let Opcode::CopyAsync { bytes: size, source } = op.instruction.opcode else {
        unreachable!("the handler fits its opcode")
    };
    let [to, from, source_size, warp, ..] = op.args;
    let warp = vm.rows.first(warp) as usize;
    if vm.copies.of(warp).copies.len() > MAX_PENDING {
        land(vm, warp, |_, _| true)?;
    }
    for lane in lanes(vm.rows.mask) {
        let from = vm.rows.value(from, lane).wrapping_add_signed(source.offset);
        let (mut bytes, count) =
            (SmallVec::from_elem(0, size as usize), u32::get(&vm.rows, source_size, lane));
        if count > size {
            let problem = format!("an asynchronous copy of {size} bytes cannot read {count}");
            return Err(Fault::new("UNDEFINED_BEHAVIOR", lane, op.instruction.origin, problem));
        } else if count == size || (count != 0 && !from.is_multiple_of(size.into())) {
            vm.read_bytes(&source, lane, from, &mut bytes)?;
        } else {
            for (index, byte) in bytes[..count as usize].iter_mut().enumerate() {
                *byte = vm.read(&source, lane, from + index as u64)?;
            }
        }
        let address = address_of(vm, op, to, lane);
        vm.begin_write(&op.access, lane, address, size.into())?;
        let WarpCopies { copies, committed } = vm.copies.of(warp);
        let (group, barriers) = (committed[lane], SmallVec::new());
        copies.push(PendingCopy { access: op.access, lane, address, bytes, group, barriers });
    }
    Ok(())
}

/// Input: the warp.
pub unsafe fn commit(vm: &mut Machine, op: &Op) -> Step {
    let warp = vm.copies.of(vm.rows.first(op.args[0]) as usize);
    lanes(vm.rows.mask).for_each(|lane| warp.committed[lane] += 1);
    Ok(())
}

/// Inputs: the warp, and how many of the latest groups may stay pending.
pub unsafe fn wait(vm: &mut Machine, op: &Op) -> Step {
    let (warp, spared, mask) = (vm.rows.first(op.args[0]), vm.rows.first(op.args[1]), vm.rows.mask);
    land(vm, warp as usize, |copy, committed| mask & 1 << copy.lane != 0 && copy.group + spared < committed)
}

/// Lands the running warp's copies that are due, given how many groups their lanes have committed.
fn land(vm: &mut Machine, warp: usize, is_due: impl Fn(&PendingCopy, u64) -> bool) -> Step {
    let WarpCopies { mut copies, committed } = std::mem::take(vm.copies.of(warp));
    for copy in copies.extract_if(.., |copy| is_due(copy, committed[copy.lane])) {
        if copy.barriers.is_empty() {
            vm.write_bytes(&copy.access, copy.lane, copy.address, &copy.bytes)?;
        } else {
            copy.target(vm).copy_from_slice(&copy.bytes);
        }
    }
    *vm.copies.of(warp) = WarpCopies { copies, committed };
    Ok(())
}

/// Makes a barrier's phase wait for the copies that some lanes of the running warp have started.
///
/// Any thread may be the one that waits. So the race checker is told of each write now, while its own thread
/// runs, and the old bytes are put back until the wait.
pub fn track(vm: &mut Machine, warp: usize, mask: u32, phase: (Address, u32)) -> Step {
    let mut copies = std::mem::take(&mut vm.copies.of(warp).copies);
    for copy in copies.iter_mut().filter(|copy| mask & 1 << copy.lane != 0) {
        if copy.barriers.is_empty() {
            let old = SmallVec::<[u8; 16]>::from_slice(copy.target(vm));
            vm.write_bytes(&copy.access, copy.lane, copy.address, &copy.bytes)?;
            copy.target(vm).copy_from_slice(&old);
        }
        if copy.barriers.iter().all(|&(barrier, _)| barrier != phase.0) {
            copy.barriers.push(phase);
        }
    }
    vm.copies.of(warp).copies = copies;
    Ok(())
}

/// Lands the copies that a barrier tracked before its present phase.
pub fn land_tracked(vm: &mut Machine, barrier: Address, phase: u32) {
    let mut pending = std::mem::take(&mut vm.copies);
    let is_due = |copy: &mut PendingCopy| copy.barriers.iter().any(|it| it.0 == barrier && it.1 != phase);
    for copy in pending.0.iter_mut().flat_map(|warp| warp.copies.extract_if(.., is_due)) {
        copy.target(vm).copy_from_slice(&copy.bytes);
    }
    vm.copies = pending;
}
