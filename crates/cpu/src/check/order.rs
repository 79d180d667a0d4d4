//! The happens-before order of PTX's memory model, as one block sees it.
//!
//! A block has one clock, which ticks at each synchronisation. A barrier for the whole block, or a
//! `__syncwarp` for a whole warp, only has to note the time. Anything finer gives threads vector clocks.
//!
//! A thread signals by a fence and then an atomic or volatile write, or by a release. That leaves its clock at
//! the address. A thread that reads the address takes the clock over at its next fence, or at once if the read
//! acquires. Three rules go beyond the letter of PTX, because every GPU keeps them and common code relies on them:
//!
//! - A fence counts for all threads that meet its thread at a barrier afterwards.
//! - An atomic operation after a fence acquires too. NVIDIA's own last-block reduction has no second fence.
//! - A shuffle or a vote orders the reads before it, and passes on what its lanes have acquired.

use std::collections::HashMap;

use smallvec::{SmallVec, smallvec};

use super::stamp::{Layout, Stamp};
use super::vector_clock::{Entry, VectorClock};
use crate::instruction::{Access, AccessKind, MemoryOrder, MemoryScope};
use crate::slot::{LANES, lanes};
use model::Address;

/// What has been released at each word of memory.
pub type Signals = HashMap<Address, VectorClock>;

/// What a thread knows of others. The pairs are for the scope of the block, and for that of the device.
#[derive(Clone, Default)]
struct Knowledge {
    acquired: VectorClock,
    /// The thread has read these signals, and its next fence acquires them.
    observed: [VectorClock; 2],
    /// Its last fence covered this, and its next signal releases it.
    fenced: [VectorClock; 2],
}

#[derive(Clone)]
struct WarpOrder {
    /// The time of the last `__syncwarp` of all lanes.
    synced: u32,
    /// The time of each lane's last shuffle or vote.
    converged: [u32; LANES],
    /// Each lane is in one of these masks.
    groups: SmallVec<[(u32, Knowledge); 1]>,
}

pub struct Order {
    pub layout: Layout,
    base: Stamp,
    clock: u32,
    /// The time of the last barrier for the whole block.
    barrier: u32,
    warps: Vec<WarpOrder>,
    /// Whether any thread has any `Knowledge`, and whether threads may differ in it.
    has_knowledge: bool,
    is_uneven: bool,
    /// What the warps have brought to each barrier that has a count of threads.
    arrivals: HashMap<usize, Knowledge>,
    signals: Signals,
}

impl Knowledge {
    fn join(&mut self, other: &Self) {
        self.acquired.join(&other.acquired);
        for scope in 0..2 {
            self.observed[scope].join(&other.observed[scope]);
            self.fenced[scope].join(&other.fenced[scope]);
        }
    }

    /// All that a release at this point covers.
    fn with(&self, own: Entry) -> VectorClock {
        let mut clock = self.acquired.clone();
        clock.join(&own.into());
        clock
    }
}

impl WarpOrder {
    /// Gives the lanes of the mask groups of their own, to be changed.
    fn split(&mut self, mask: u32) -> impl Iterator<Item = &mut Knowledge> {
        for index in 0..self.groups.len() {
            let group = self.groups[index].0;
            if group & mask != 0 && group & !mask != 0 {
                self.groups[index].0 &= mask;
                self.groups.push((group & !mask, self.groups[index].1.clone()));
            }
        }
        self.groups.iter_mut().filter(move |(group, _)| group & mask != 0).map(|(_, knowledge)| knowledge)
    }

    fn common(&self, mask: u32) -> Knowledge {
        let mut all = Knowledge::default();
        self.groups.iter().filter(|(group, _)| group & mask != 0).for_each(|(_, each)| all.join(each));
        all
    }

    fn assign(&mut self, mask: u32, knowledge: Knowledge) {
        self.groups.retain(|(group, _)| {
            *group &= !mask;
            *group != 0
        });
        self.groups.push((mask, knowledge));
    }
}

impl Order {
    pub fn new(layout: Layout, warps: usize) -> Self {
        let warp = WarpOrder {
            synced: 0,
            converged: [0; LANES],
            groups: smallvec![(u32::MAX, Knowledge::default())],
        };
        Self {
            layout,
            base: 0,
            clock: 0,
            barrier: 0,
            warps: vec![warp; warps],
            has_knowledge: false,
            is_uneven: false,
            arrivals: HashMap::new(),
            signals: Signals::new(),
        }
    }

    pub fn start(&mut self, block: u64) {
        if self.clock != 0 || self.has_knowledge {
            *self = Self::new(self.layout, self.warps.len());
        }
        self.base = self.layout.base(block);
    }

    /// A block that has used up its clock can be checked no further.
    #[inline(always)]
    pub fn is_exhausted(&self) -> bool {
        self.clock == self.layout.max_clock()
    }

    #[inline(always)]
    pub fn has_knowledge(&self) -> bool {
        self.has_knowledge
    }

    fn tick(&mut self) -> u32 {
        self.clock += u32::from(!self.is_exhausted());
        self.clock
    }

    /// The stamp for an access by the first lane of a warp.
    #[inline(always)]
    pub fn now(&self, warp: usize, site: u32) -> Stamp {
        self.base + self.layout.time(self.clock) + Layout::place(site, warp * LANES)
    }

    /// Whether program order or a whole barrier puts an access before the present one. So it does an empty stamp.
    #[inline(always)]
    pub fn plainly_precedes(&self, earlier: Stamp, now: Stamp) -> bool {
        let (difference, age) = (self.layout.difference(earlier, now), earlier.wrapping_sub(self.base));
        (earlier == 0) | (difference == 0) | (age < self.layout.time(self.barrier))
            || difference < LANES as u64 && age < self.layout.time(self.warp_of(now).synced)
    }

    #[inline(always)]
    pub fn precedes(&self, earlier: Stamp, now: Stamp) -> bool {
        self.plainly_precedes(earlier, now) || self.has_knowledge && self.has_acquired(earlier, now)
    }

    #[inline(always)]
    fn warp_of(&self, stamp: Stamp) -> &WarpOrder {
        &self.warps[Layout::thread(stamp) / LANES]
    }

    #[inline(never)]
    fn has_acquired(&self, earlier: Stamp, now: Stamp) -> bool {
        let (key, time, lane) = (self.layout.key(earlier), self.layout.clock(earlier), now as usize % LANES);
        let groups = &self.warp_of(now).groups;
        groups.iter().any(|(group, knowledge)| group >> lane & 1 == 1 && knowledge.acquired.covers(key, time))
    }

    /// Whether two lanes of a warp have both been in a shuffle or a vote since the earlier access.
    pub fn have_converged(&self, earlier: Stamp, now: Stamp) -> bool {
        let is_past =
            |stamp: Stamp| self.warp_of(now).converged[stamp as usize % LANES] > self.layout.clock(earlier);
        self.layout.difference(earlier, now) < LANES as u64 && is_past(earlier) && is_past(now)
    }

    /// What some lanes have done until now.
    fn entry(&mut self, warp: usize, lanes: u32) -> Entry {
        (self.has_knowledge, self.is_uneven) = (true, true);
        Entry {
            times: [self.tick().max(1), self.warps[warp].synced.max(self.barrier), self.barrier],
            warp: self.layout.key(self.now(warp, 0)),
            lanes,
            levels: Entry::levels_for(self.layout.key_bits()),
        }
    }

    pub fn sync_block(&mut self) {
        self.barrier = self.tick();
        if std::mem::take(&mut self.is_uneven) {
            let mut all = Knowledge::default();
            for (_, each) in self.warps.iter().flat_map(|warp| &warp.groups) {
                // The barrier itself tells the block all that a fence of its scope covered, so any one will do.
                if !each.fenced[0].is_empty() {
                    all.fenced[0] = VectorClock::default();
                }
                all.join(each);
            }
            self.warps.iter_mut().for_each(|warp| warp.assign(u32::MAX, all.clone()));
        }
    }

    /// A warp comes to a barrier that has a count of threads.
    pub fn arrive(&mut self, warp: usize, barrier: usize) {
        let (own, mut brought) = (self.entry(warp, u32::MAX), self.warps[warp].common(u32::MAX));
        brought.acquired = brought.with(own);
        self.arrivals.entry(barrier).or_default().join(&brought);
    }

    /// Such a barrier opens for the warps in the mask.
    pub fn open(&mut self, barrier: usize, waiting: u32) {
        let all = self.arrivals.remove(&barrier).unwrap_or_default();
        lanes(waiting).for_each(|warp| self.warps[warp].assign(u32::MAX, all.clone()));
        self.is_uneven = true;
    }

    /// `__syncwarp`. The mask has all bits set if it holds all live lanes.
    pub fn sync_lanes(&mut self, warp: usize, mask: u32) {
        self.pool_knowledge(warp, mask);
        if mask == u32::MAX {
            self.warps[warp].synced = self.tick();
        } else {
            let own = self.entry(warp, mask).into();
            self.warps[warp].split(mask).for_each(|knowledge| knowledge.acquired.join(&own));
        }
    }

    /// A shuffle, a vote or another operation that the lanes do together.
    pub fn converge(&mut self, warp: usize, mask: u32) {
        self.pool_knowledge(warp, mask);
        let time = self.tick();
        for (lane, converged) in self.warps[warp].converged.iter_mut().enumerate() {
            *converged = if mask >> lane & 1 == 1 { time } else { *converged };
        }
    }

    fn pool_knowledge(&mut self, warp: usize, mask: u32) {
        let warp = &mut self.warps[warp];
        if warp.groups.iter().all(|(group, _)| mask & !group != 0) {
            warp.assign(mask, warp.common(mask));
        }
    }

    pub fn fence(&mut self, warp: usize, mask: u32, order: MemoryOrder, scope: MemoryScope) {
        let own = self.entry(warp, mask);
        for knowledge in self.warps[warp].split(mask) {
            for scope in (0..=scope as usize).filter(|_| order.acquires()) {
                knowledge.acquired.join(&std::mem::take(&mut knowledge.observed[scope]));
            }
            if order.releases() {
                let covered = knowledge.with(own);
                knowledge.fenced[..=scope as usize].fill(covered);
            }
        }
    }

    /// Whether an atomic or volatile access could pass anything on. In most kernels none can.
    #[inline(always)]
    pub fn may_signal(&self, access: &Access, device: &Signals) -> bool {
        self.has_knowledge || access.order.releases() || !device.is_empty()
    }

    /// Some lanes make an atomic or volatile access to one word. Shared memory has no signals for the device.
    pub fn signal(
        &mut self,
        warp: usize,
        mask: u32,
        access: &Access,
        word: Address,
        device: Option<&mut Signals>,
    ) {
        let own = (access.writes() && access.order.releases()).then(|| self.entry(warp, mask));
        let observes = access.kind != AccessKind::Write && !access.ignores_result;
        let device = device.filter(|_| access.scope == MemoryScope::Device);
        let warp = &mut self.warps[warp];
        for (scope, signals) in [&mut self.signals].into_iter().chain(device).enumerate() {
            for (_, knowledge) in warp.groups.iter().filter(|(group, _)| access.writes() && group & mask != 0)
            {
                let released = own.map_or_else(|| knowledge.fenced[scope].clone(), |own| knowledge.with(own));
                if !released.is_empty() {
                    signals.entry(word).or_default().join(&released);
                }
            }
            let Some(found) = signals.get(&word).filter(|_| observes) else { continue };
            (self.has_knowledge, self.is_uneven) = (true, true);
            for knowledge in warp.split(mask) {
                let follows_fence = access.kind == AccessKind::Update && !knowledge.fenced[scope].is_empty();
                match access.order.acquires() || follows_fence {
                    true => knowledge.acquired.join(found),
                    false => knowledge.observed[scope].join(found),
                }
            }
        }
    }
}
