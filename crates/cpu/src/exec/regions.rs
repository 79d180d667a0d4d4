//! A block's shared memory and parameters, and the region that each of its accesses used last.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::job::Job;
use super::place::Window;
use super::rows::Storage;
use crate::code::RESERVED_SYMBOL;
use crate::heap::{Allocation, Role};
use crate::instruction::Access;
use crate::written::Written;
use model::Address;
use ptx::Space;

/// One array or variable. Its bytes are aligned on the host as they are on the device, up to 16.
#[derive(Clone, Copy)]
pub struct Region {
    pub start: Address,
    pub bytes: u64,
    pub host: *mut u8,
    /// This is the distance from one lane's copy to the next. Only local memory has copies.
    pub stride: usize,
    /// A strict launch has this for global and shared memory.
    pub tracking: Option<Tracking>,
}

/// What strict checks keep for an array or variable, of which a region may be only a view.
#[derive(Clone, Copy)]
pub struct Tracking {
    pub start: Address,
    pub written: *const Written,
    pub is_shared: bool,
    /// This counts among the block's shadows for shared memory, and else among the launch's.
    pub shadow: usize,
}

impl Region {
    const NONE: Self = Self { start: 0, bytes: 0, host: std::ptr::null_mut(), stride: 0, tracking: None };

    #[inline(always)]
    pub fn holds(&self, address: Address, bytes: u64) -> bool {
        self.bytes.checked_sub(bytes).is_some_and(|last| address.wrapping_sub(self.start) <= last)
    }

    #[inline(always)]
    pub fn pointer(&self, address: Address, lane: usize) -> *mut u8 {
        self.host.wrapping_add(address.wrapping_sub(self.start) as usize).wrapping_add(lane * self.stride)
    }
}

pub struct Regions {
    pub(super) sites: Vec<Region>,
    windows: Vec<Window>,
    /// It keeps what `sites` and `windows` point to alive, even if it is freed meanwhile.
    pub(super) held: BTreeMap<Address, Arc<Allocation>>,
    releases: u64,
    pub(super) shared: Vec<(Storage, usize, Written)>,
    pub(super) params: Storage,
}

impl Regions {
    pub fn new(job: &Job) -> Self {
        let mut params = Storage::new(job.params.len());
        // SAFETY: the storage was made with room for them.
        unsafe { params.start().copy_from_nonoverlapping(job.params.as_ptr(), job.params.len()) };
        Self {
            sites: vec![Region::NONE; job.metadata().sites.len()],
            windows: vec![Window::EMPTY; job.metadata().sites.len()],
            held: BTreeMap::new(),
            releases: job.heap.releases(),
            shared: job
                .shared_sizes()
                .map(|bytes| (Storage::new(bytes), bytes, Written::new(bytes)))
                .collect(),
            params,
        }
    }

    pub fn poison_shared(&mut self) {
        for (storage, bytes, written) in &mut self.shared {
            storage.poison(*bytes);
            written.reset();
        }
    }

    /// Unlike the kernel's own shared memory, what a GPU reserves starts as zeros.
    pub fn clear_reserved(&mut self, job: &Job) {
        for (variable, (storage, bytes, written)) in job.metadata().shared.iter().zip(&mut self.shared) {
            if variable.symbol == RESERVED_SYMBOL {
                // SAFETY: the storage has these bytes.
                unsafe { storage.start().write_bytes(0, *bytes) };
                written.mark_all();
            }
        }
    }

    #[inline(always)]
    pub fn window(&self, access: &Access) -> &Window {
        &self.windows[access.site as usize]
    }

    pub fn set_window(&mut self, access: &Access, window: Window) {
        self.windows[access.site as usize] = window;
    }

    /// Lets go of global memory if any has been freed.
    pub fn refresh(&mut self, job: &Job) {
        let releases = job.heap.releases();
        if std::mem::replace(&mut self.releases, releases) != releases {
            self.sites.fill(Region::NONE);
            self.windows.fill(Window::EMPTY);
            self.held.clear();
        }
    }

    pub(super) fn global(&mut self, job: &Job, address: Address) -> Option<(Region, Space)> {
        let held = self.held.range(..=address).next_back().map(|(_, held)| held);
        let found = match held.filter(|held| held.range().contains(&address)) {
            Some(held) => held,
            None => {
                let found = job.heap.nearest(address)?;
                self.held.entry(found.start).or_insert(found)
            }
        };
        let is_const = matches!(found.role, Role::Variable { is_const: true, .. });
        let region =
            Region { start: found.start, bytes: found.bytes, host: found.host(), stride: 0, tracking: None };
        Some((region, if is_const { Space::Const } else { Space::Global }))
    }
}
