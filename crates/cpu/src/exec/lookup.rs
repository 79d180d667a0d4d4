//! Finds the region of memory behind an address.

use super::machine::Machine;
use super::regions::{Region, Tracking};
use super::rows::Storage;
use crate::instruction::Access;
use crate::windows::{KERNEL_PARAMS, LOCAL, SHARED};
use model::Address;
use ptx::Space;

impl Access {
    pub(super) fn may_use(&self, space: Space) -> bool {
        let is_read_only = matches!(space, Space::Const | Space::Param);
        // A function's parameters lie in local memory.
        let is_named = |named| named == space || (named, space) == (Space::Param, Space::Local);
        !(self.writes() && is_read_only) && self.space.is_none_or(is_named)
    }
}

impl Machine<'_> {
    /// The region that the address is in or near.
    pub fn region_near(&mut self, address: Address) -> Option<(Region, Space)> {
        let flat = |start, storage: &mut Storage, bytes: usize| Region {
            start,
            bytes: bytes as u64,
            host: storage.start(),
            stride: 0,
            tracking: None,
        };
        if let Some(cell) = LOCAL.cell(address) {
            Some((self.local_region(cell)?, Space::Local))
        } else if let Some(cell) = SHARED.cell(address) {
            let ((storage, bytes, written), start) =
                (self.regions.shared.get_mut(cell)?, SHARED.address(cell));
            let tracking = Tracking { start, written, is_shared: true, shadow: cell };
            let tracking = self.checker.is_some().then_some(tracking);
            Some((Region { tracking, ..flat(start, storage, *bytes) }, Space::Shared))
        } else if let Some(cell) = KERNEL_PARAMS.cell(address) {
            let region = flat(KERNEL_PARAMS.address(cell), &mut self.regions.params, self.job.params.len());
            Some((region, Space::Param))
        } else {
            self.regions.global(self.job, address)
        }
    }

    /// The region that holds these bytes, if they are aligned and the access may use them.
    #[inline(always)]
    pub(super) fn region(&mut self, access: &Access, address: Address, bytes: u64) -> Option<Region> {
        if address & (bytes - 1) != 0 {
            return None;
        }
        let last = &self.regions.sites[access.site as usize];
        if last.holds(address, bytes) { Some(*last) } else { self.find_region(access, address, bytes) }
    }

    fn find_region(&mut self, access: &Access, address: Address, bytes: u64) -> Option<Region> {
        let (mut region, space) = self.region_near(address)?;
        if !region.holds(address, bytes) || !access.may_use(space) {
            return None;
        }
        if space == Space::Global {
            let array = &self.regions.held[&region.start];
            if let Some(checker) = &self.checker {
                let (start, shadow) = (array.start, checker.track(self.job, array));
                region.tracking = Some(Tracking { start, written: &array.written, is_shared: false, shadow });
                let views = self.job.views(access, array);
                if !views.is_empty() {
                    let (_, view) = views
                        .iter()
                        .find(|(_, view)| view.start <= address && address + bytes <= view.end)?;
                    let (host, end) = (region.pointer(view.start, 0), view.end.min(array.range().end));
                    region = Region { start: view.start, bytes: end - view.start, host, ..region };
                }
            } else if access.writes() {
                // A launch that is not strict does not note what it writes.
                array.written.mark_all();
            }
        }
        // A local address means other bytes in each warp.
        if space != Space::Local {
            self.regions.sites[access.site as usize] = region;
        }
        Some(region)
    }

    /// The memory in a cell of the local window, if that call is on the running lanes' stack.
    fn local_region(&mut self, cell: usize) -> Option<Region> {
        let mut index = self.frames.current;
        while self.frames.all[index].depth != cell / 2 {
            index = self.frames.all[index].caller?.0;
        }
        Some(self.frame_region(index, cell % 2 == 1))
    }

    pub(super) fn frame_region(&mut self, index: usize, is_params: bool) -> Region {
        let frame = &mut self.frames.all[index];
        let routine = &self.code.routines[frame.routine];
        let (offset, bytes) =
            if is_params { (routine.params_offset(), routine.param_bytes) } else { (0, routine.local_bytes) };
        Region {
            start: LOCAL.address(2 * frame.depth + usize::from(is_params)),
            bytes: bytes as u64,
            host: frame.memory.start().wrapping_add(offset),
            stride: routine.lane_bytes(),
            tracking: None,
        }
    }
}
