//! The text of what strict checks find: who, where, which element, and the usual cure.

use super::fault::Fault;
use super::machine::Machine;
use crate::check::{Distance, Layout, Race};
use crate::instruction::{Access, AccessKind, MemoryOrder};
use crate::slot::LANES;
use crate::windows::GLOBAL;
use model::Address;

impl Machine<'_> {
    /// `start` is the address of the array.
    #[cold]
    pub(super) fn describe_race(
        &mut self,
        access: &Access,
        start: Address,
        race: &Race,
        layout: Layout,
    ) -> Box<Fault> {
        let earlier = &self.job.metadata().sites[layout.site(race.earlier)];
        let now = layout.base(self.block) + (self.warp * LANES + race.lane) as u64;
        let problem = format!(
            "data race on {}. This {} is not ordered with the {} at {}, {}. {}",
            self.name_element(access, start + race.bytes.start as u64, race.bytes.len() as u64),
            noun(access),
            noun(earlier),
            self.job.describe_places([earlier.origin]),
            self.job.describe_thread(layout.block(race.earlier), Layout::thread(race.earlier)),
            cure([earlier, access], layout.distance(race.earlier, now)),
        );
        Fault::new("DATA_RACE", race.lane, access.origin, problem)
    }

    #[cold]
    pub(super) fn describe_uninitialized(
        &mut self,
        access: &Access,
        lane: usize,
        address: Address,
        bytes: usize,
    ) -> Box<Fault> {
        let cure = match GLOBAL.contains(&address) {
            true => "An array from alloc() starts with no values: write it first, or make it with zeros()",
            false => {
                "Shared memory starts with no values in each block: write it first, and then call __syncthreads()"
            }
        };
        let element = self.name_element(access, address, bytes as u64);
        let problem = format!("this {} uses {element}, which nothing has written. {cure}", noun(access));
        Fault::new("UNINITIALIZED_READ", lane, access.origin, problem)
    }
}

fn noun(access: &Access) -> &'static str {
    match (access.kind, access.order) {
        (AccessKind::Update, _) => "atomic operation",
        (AccessKind::Read, MemoryOrder::Weak) => "read",
        (AccessKind::Write, MemoryOrder::Weak) => "write",
        (AccessKind::Read, _) => "atomic or volatile read",
        (AccessKind::Write, _) => "atomic or volatile write",
    }
}

fn cure(accesses: [&Access; 2], distance: Distance) -> String {
    let ordering = match distance {
        Distance::Warp => {
            "call __syncwarp() or __syncthreads() between them: a warp's lanes do not run in lockstep"
        }
        Distance::Block => "call __syncthreads() between them",
        Distance::Grid => {
            "put them in separate launches: blocks run in any order. \
             A flag or a lock orders blocks only with __threadfence() before it is set and after it is read"
        }
    };
    match accesses.iter().filter(|access| access.order != MemoryOrder::Weak).count() {
        2 => {
            "An atomic of block scope, such as atomicAdd_block, does not cover other blocks: use device scope"
                .into()
        }
        1 => format!("Make both accesses atomic, or {ordering}"),
        _ if distance == Distance::Grid => format!("Use an atomic such as atomicAdd, or {ordering}"),
        _ => format!("If both threads update it, use an atomic such as atomicAdd. Otherwise {ordering}"),
    }
}
