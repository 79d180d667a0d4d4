//! Holds one warp's access against a shadow, and records it there.

use std::ops::Range;

use super::order::Order;
use super::shadow::{Class, Plane, Run, Shadow};
use super::stamp::{Distance, Stamp};
use crate::instruction::{Access, AccessKind};
use crate::slot::{LANES, lanes};

/// An access by some lanes of a warp.
pub struct Touch<'a> {
    pub order: &'a Order,
    pub sites: &'a [Access],
    /// This is the stamp of lane 0, whether that runs or not.
    pub now: Stamp,
    pub class: Class,
    /// Each lane uses `1 << shift` bytes.
    pub shift: u32,
    /// Tells whether a lane stores what another lane does, or else what these bytes hold already.
    pub stores_same: &'a dyn Fn(usize, Option<usize>, Range<usize>) -> bool,
}

pub struct Race {
    pub lane: usize,
    pub earlier: Stamp,
    /// Both accesses use these bytes of the array.
    pub bytes: Range<usize>,
}

impl Touch<'_> {
    /// Whether the access has no rival in a shadow of shared memory, and so can wait in a backlog.
    #[inline(always)]
    pub fn can_defer(&self, shadow: &Shadow) -> bool {
        shadow.is_small(self.shift)
            && !self.class.may_conflict(self.class)
            && self.rivals(shadow).next().is_none()
    }

    #[inline(always)]
    pub fn defer(&self, shadow: &mut Shadow, offsets: &[usize; LANES], mask: u32) {
        let own = shadow.plane_for(self.class, self.shift);
        shadow.planes[own].defer(offsets, mask, self.now, self.order);
    }

    /// Tries the quick way for lanes that lie one after another from lane 0's `offset`. Without success, it
    /// records nothing.
    #[inline(always)]
    pub fn try_run(&self, shadow: &mut Shadow, offset: usize, mask: u32) -> bool {
        shadow.catch_up(self.order);
        let (line, column) = ((offset >> self.shift) / LANES, (offset >> self.shift) % LANES);
        let (first, columns) = (self.now - column as u64, u64::from(mask) << column);
        let parts = [
            (line, Run { first, columns: columns as u32 }),
            (line + 1, Run { first: first + LANES as u64, columns: (columns >> LANES) as u32 }),
        ];
        for plane in self.rivals(shadow) {
            for (line, run) in parts {
                if run.columns != 0 && !(plane.shift == self.shift && self.follows(plane, line, run)) {
                    return false;
                }
            }
        }
        let own = shadow.plane_for(self.class, self.shift);
        for (line, run) in parts {
            if run.columns != 0 {
                shadow.planes[own].record_run(line, run, self.order);
            }
        }
        true
    }

    #[inline(always)]
    fn follows(&self, plane: &Plane, line: usize, run: Run) -> bool {
        let precedes = |earlier: Run| {
            let common = earlier.columns & run.columns;
            let ([a, b], [now_a, now_b]) = (earlier.ends(common), run.ends(common));
            common == 0 || self.order.plainly_precedes(a, now_a) && self.order.plainly_precedes(b, now_b)
        };
        plane.runs(line).is_some_and(|[latest, earlier]| precedes(latest) && precedes(earlier))
    }

    /// Checks each lane in the mask, and records those in `recorded`.
    pub fn apply(
        &self,
        shadow: &mut Shadow,
        offsets: &[usize; LANES],
        mask: u32,
        recorded: u32,
    ) -> Result<(), Race> {
        shadow.catch_up(self.order);
        let own = shadow.plane_for(self.class, self.shift);
        for plane in self.rivals(shadow).filter(|&plane| !std::ptr::eq(plane, &shadow.planes[own])) {
            lanes(mask).try_for_each(|lane| self.check(shadow, plane, offsets, mask, lane))?;
        }
        if !self.class.may_conflict(self.class) {
            let plane = &mut shadow.planes[own];
            lanes(recorded).for_each(|lane| {
                plane.record(offsets[lane] >> self.shift, self.now + lane as u64, self.order)
            });
            return Ok(());
        }
        // The lanes of one store may race with each other.
        for lane in lanes(mask) {
            self.check(shadow, &shadow.planes[own], offsets, mask, lane)?;
            if recorded >> lane & 1 == 1 {
                shadow.planes[own].record(offsets[lane] >> self.shift, self.now + lane as u64, self.order);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn rivals<'s>(&self, shadow: &'s Shadow) -> impl Iterator<Item = &'s Plane> {
        let class = self.class;
        shadow.planes.iter().filter(move |plane| !plane.is_empty() && class.may_conflict(plane.class))
    }

    #[inline(always)]
    fn check(
        &self,
        shadow: &Shadow,
        plane: &Plane,
        offsets: &[usize; LANES],
        mask: u32,
        lane: usize,
    ) -> Result<(), Race> {
        let (offset, now, step) = (offsets[lane], self.now + lane as u64, 1 << self.shift.min(plane.shift));
        let mut start = offset;
        loop {
            for earlier in plane.get(start >> plane.shift) {
                if !self.order.precedes(earlier, now) {
                    let race = Race { lane, earlier, bytes: start..start + step };
                    // The earlier store may be that of a lane in this very instruction, which has not happened yet.
                    let other = earlier.wrapping_sub(self.now) as usize;
                    let other =
                        (other < lane && mask >> other & 1 == 1 && offsets[other] == offset).then_some(other);
                    if !self.is_allowed(shadow, plane.class, &race, other) {
                        return Err(race);
                    }
                }
            }
            start += step;
            if start == offset + (1 << self.shift) {
                return Ok(());
            }
        }
    }

    /// Whether two accesses that nothing orders are still no race.
    #[inline(never)]
    fn is_allowed(&self, shadow: &Shadow, class: Class, race: &Race, other_lane: Option<usize>) -> bool {
        let (now, layout) = (self.now + race.lane as u64, &self.order.layout);
        if class.scope.is_some() && self.class.scope.is_some() {
            return layout.distance(race.earlier, now) != Distance::Grid;
        }
        let site = |stamp| &self.sites[layout.site(stamp)];
        if class.writes != self.class.writes && (site(race.earlier).takes_guess || site(now).takes_guess) {
            return true;
        }
        if !class.writes {
            return self.order.have_converged(race.earlier, now);
        }
        let is_store = |stamp| site(stamp).kind == AccessKind::Write;
        is_store(race.earlier)
            && is_store(now)
            && (self.stores_same)(race.lane, other_lane, race.bytes.clone())
            || class.scope.is_some() && self.was_observed(shadow, race.bytes.start, now)
    }

    /// Atomic writes happen before whatever follows an atomic read of their result, even with no fence. So the
    /// thread that draws the last ticket may reset the counter. A plain read is allowed only where there are
    /// fences, as it would otherwise pass whenever its thread happened to run last.
    fn was_observed(&self, shadow: &Shadow, offset: usize, now: Stamp) -> bool {
        shadow.planes.iter().filter(|plane| plane.class.scope.is_some()).any(|plane| {
            let [latest, _] = plane.get(offset >> plane.shift);
            let Access { kind, ignores_result, .. } = self.sites[self.order.layout.site(latest)];
            let is_enough = self.order.has_knowledge() || self.class.writes && kind == AccessKind::Update;
            latest != 0
                && kind != AccessKind::Write
                && !ignores_result
                && is_enough
                && self.order.precedes(latest, now)
        })
    }
}
