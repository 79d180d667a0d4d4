//! How a handler touches memory for one lane, and synchronises. Only plain loads, stores and atomics go round
//! this, through `locate`, which checks a whole warp at once.
//!
//! Addresses here already include the access's offset, and sizes are 1, 2, 4, 8 or 16 aligned bytes.

use super::element::Element;
use super::fault::Step;
use super::machine::Machine;
use super::place::Place;
use super::regions::Region;
use super::strict::{Request, Values};
use crate::instruction::{Access, AccessKind, MemoryOrder, MemoryScope};
use model::Address;

impl Machine<'_> {
    pub fn read<T: Element>(&mut self, access: &Access, lane: usize, address: Address) -> Step<T> {
        let pointer = self.pointer(access, lane, address, size_of::<T>(), None)?;
        // SAFETY: the pointer has just been checked.
        Ok(unsafe { T::load(pointer.cast()) })
    }

    pub fn read_bytes(&mut self, access: &Access, lane: usize, address: Address, to: &mut [u8]) -> Step {
        let pointer = self.pointer(access, lane, address, to.len(), None)?;
        for (index, byte) in to.iter_mut().enumerate() {
            // SAFETY: the range has just been checked.
            *byte = unsafe { u8::load(pointer.add(index)) };
        }
        Ok(())
    }

    pub fn write_bytes(&mut self, access: &Access, lane: usize, address: Address, from: &[u8]) -> Step {
        let value = |_: &_, _| from.iter().rev().fold(0, |all, &byte| all << 8 | u128::from(byte));
        let pointer = self.pointer(access, lane, address, from.len(), Some(&value))?;
        for (index, byte) in from.iter().enumerate() {
            // SAFETY: the range has just been checked.
            unsafe { byte.store(pointer.add(index)) };
        }
        Ok(())
    }

    /// Announces a write that may land at any time from now until `write_bytes` makes it.
    pub fn begin_write(&mut self, access: &Access, lane: usize, address: Address, bytes: u64) -> Step {
        let region = self.checked_region(access, lane, address, bytes)?;
        let (place, bytes) = (Place::Same(region.pointer(address, lane)), bytes as usize);
        self.check(&region, Request { access, mask: 1 << lane, place, bytes, values: None, is_pending: true })
    }

    /// Orders all that a lane has done before whatever follows a later `acquire` of the address in its block.
    pub fn release(&mut self, lane: usize, address: Address) {
        self.signal(
            lane,
            address,
            Access { kind: AccessKind::Write, order: MemoryOrder::Release, ..Access::default() },
        );
    }

    pub fn acquire(&mut self, lane: usize, address: Address) {
        self.signal(lane, address, Access { order: MemoryOrder::Acquire, ..Access::default() });
    }

    fn signal(&mut self, lane: usize, address: Address, access: Access) {
        if let Some(checker) = &mut self.checker {
            checker.order.signal(self.warp, 1 << lane, &access, address, None);
        }
    }

    /// Orders the running lanes' accesses, as `__syncwarp` does.
    pub fn sync_lanes(&mut self) {
        if let Some(checker) = &mut self.checker {
            checker.order.sync_lanes(self.warp, self.rows.mask);
        }
    }

    pub fn fence(&mut self, order: MemoryOrder, scope: MemoryScope) {
        if let Some(checker) = &mut self.checker {
            checker.order.fence(self.warp, self.rows.mask, order, scope);
        }
    }

    #[inline(always)]
    fn pointer(
        &mut self,
        access: &Access,
        lane: usize,
        address: Address,
        bytes: usize,
        values: Option<Values>,
    ) -> Step<*mut u8> {
        let region = self.checked_region(access, lane, address, bytes as u64)?;
        let pointer = region.pointer(address, lane);
        if self.is_strict() {
            let place = Place::Same(pointer);
            self.check_lane(
                &region,
                Request { access, mask: 1 << lane, place, bytes, values, is_pending: false },
            )?;
        }
        Ok(pointer)
    }

    #[inline(never)]
    fn check_lane(&mut self, region: &Region, request: Request) -> Step {
        self.check(region, request)
    }
}
