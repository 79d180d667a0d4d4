//! Calls and returns: opening a frame, copying parameters, and checking the depth of the stack.

use std::ops::Range;

use super::fault::{Fault, Step};
use super::frames::Frame;
use super::machine::{Machine, Op};
use crate::code::{BasicBlock, Call, Exit, Routine};
use crate::slot::{Area, LANES, Slot, lanes};
use crate::windows::{LOCAL, MAX_CELL_BYTES};

const MAX_DEPTH: usize = LOCAL.cells / 2;
/// This bounds one thread's frames, with their registers.
const MAX_STACK_BYTES: usize = 2 * MAX_CELL_BYTES as usize;
const RETURN_ADDRESS_BYTES: usize = 8;

impl<'a> Machine<'a> {
    /// Makes the frame current, and gives its code.
    #[inline(always)]
    pub(super) fn enter(&mut self, frame: usize) -> &'a [BasicBlock<Op>] {
        self.frames.current = frame;
        let frame = &mut self.frames.all[frame];
        // SAFETY: `open_frame` sized the registers for the routine, and moves them only for another call.
        unsafe { self.rows.attach(Area::Frame, &mut frame.registers) };
        frame.blocks
    }

    /// Opens a frame for the running lanes, and enters it.
    pub(super) fn open_frame(&mut self, routine: usize, caller: Option<(usize, u32)>) -> usize {
        let (frames, code) = (&mut self.frames, &self.code.routines[routine]);
        let index = frames.free.pop().unwrap_or_else(|| {
            frames.used += 1;
            frames.used - 1
        });
        if index == frames.all.len() {
            frames.all.push(Frame::default());
        }
        let below = caller.map(|(frame, _)| &frames.all[frame]);
        let (depth, stack_bytes) = below.map_or((0, 0), |frame| (frame.depth + 1, frame.stack_bytes));
        let frame = &mut frames.all[index];
        (frame.routine, frame.blocks, frame.depth, frame.caller) = (routine, &code.blocks, depth, caller);
        (frame.lanes, frame.stack_bytes) = (self.rows.mask, stack_bytes + code.stack_bytes());
        frame.registers.grow(code.frame_bytes as usize);
        self.enter(index);
        if code.lane_bytes() != 0 {
            let memory = &mut self.frames.all[index].memory;
            memory.grow(code.lane_bytes() * LANES);
            memory.poison(code.lane_bytes() * LANES);
            // SAFETY: every frame starts with these two rows of longs.
            unsafe {
                self.rows.row_mut(Slot::LOCAL_BASE).fill(LOCAL.address(2 * depth));
                self.rows.row_mut(Slot::PARAM_BASE).fill(LOCAL.address(2 * depth + 1));
            }
        }
        index
    }

    /// Starts the running lanes' call at the end of a basic block, and gives the new frame.
    pub(super) fn call(&mut self, at: u32, call: &Call, target: u64) -> Step<usize> {
        let (code, functions, caller) = (self.code, &self.job.metadata().functions, self.frames.current);
        let Frame { routine, depth, stack_bytes, .. } = self.frames.all[caller];
        let (lane, origin) = (self.rows.first_lane(), code.routines[routine].blocks[at as usize].origin);
        let fault = |problem: String| Fault::new("CUDA_ERROR_LAUNCH_FAILED", lane, origin, problem);
        let found = functions.binary_search_by_key(&target, |&(address, _)| address);
        let found = found.map_err(|_| fault(format!("a call to {target:#x}, which is no function")))?;
        let index = functions[found].1;
        let callee = &code.routines[index];
        let fits = |ours: &[Range<usize>], theirs: &[Range<usize>]| {
            ours.iter().map(Range::len).eq(theirs.iter().map(Range::len))
        };
        if !fits(&call.arguments, &callee.arguments) || !fits(&call.results, &callee.results) {
            return Err(fault("a call whose arguments do not match the function's".into()));
        }
        if depth + 1 == MAX_DEPTH || stack_bytes + callee.stack_bytes() > MAX_STACK_BYTES {
            let limits = format!("{MAX_DEPTH} calls and {MAX_STACK_BYTES} bytes");
            return Err(fault(format!("a stack overflow: the limits are {limits}")));
        }
        let limit = self.job.state.limits.get(model::Limit::Stack);
        if self.is_strict()
            && let Some((calls, bytes)) = self.recursion(index).filter(|&(_, bytes)| bytes > limit)
        {
            let problem = format!(
                "a GPU would overflow its stack: {calls} recursive calls take about {bytes} bytes, and \
                 limits.stackSize is {limit}. Raise it with device.setLimits({{ stackSize }})"
            );
            return Err(Fault::new("CUDA_ERROR_ILLEGAL_ADDRESS", lane, origin, problem));
        }
        let frame = self.open_frame(index, Some((caller, at)));
        self.copy_params((caller, &call.arguments), (frame, &callee.arguments));
        Ok(frame)
    }

    /// The calls since a routine was first entered, and about what they take on a GPU's stack. The driver makes
    /// room for any calls that do not recurse.
    fn recursion(&self, callee: usize) -> Option<(usize, u64)> {
        let bytes_of = |routine: usize| {
            let Routine { saved_bytes, local_bytes, .. } = self.code.routines[routine];
            (RETURN_ADDRESS_BYTES + saved_bytes + local_bytes).next_multiple_of(8) as u64
        };
        let (mut bytes, mut found) = (bytes_of(callee), None);
        for (calls, frame) in (2..).zip(self.frames.stack()) {
            bytes += bytes_of(frame.routine);
            found = if frame.routine == callee { Some((calls, bytes)) } else { found };
        }
        found
    }

    /// Returns the running lanes to a frame and a basic block, unless they leave the kernel.
    pub(super) fn leave(&mut self) -> Option<(usize, u32)> {
        let (routines, callee) = (&self.code.routines, self.frames.current);
        let (caller, at) = self.frames.all[callee].caller?;
        let block = &routines[self.frames.all[caller].routine].blocks[at as usize];
        if let Exit::Call(call) = &block.exit {
            let results = &routines[self.frames.all[callee].routine].results;
            self.copy_params((callee, results), (caller, &call.results));
        }
        self.frames.all[callee].lanes &= !self.rows.mask;
        if self.frames.all[callee].lanes == 0 {
            self.frames.free.push(callee);
        }
        Some((caller, block.next))
    }

    fn copy_params(&mut self, from: (usize, &[Range<usize>]), to: (usize, &[Range<usize>])) {
        let (source, target) = (self.frame_region(from.0, true), self.frame_region(to.0, true));
        for (from, to) in from.1.iter().zip(to.1) {
            for lane in lanes(self.rows.mask) {
                // SAFETY: each range lies within its own frame's `.param` bytes, and `call` found them equally long.
                unsafe {
                    let bytes = source.host.add(lane * source.stride + from.start);
                    bytes
                        .copy_to_nonoverlapping(target.host.add(lane * target.stride + to.start), from.len());
                }
            }
        }
    }
}
