//! The most recently used FFT plans, which are kept because they are slow to make.

use std::rc::Rc;
use std::sync::Arc;

use model::backend::{Fft, FftPlan};

use super::resource::Resource;

/// The tables of the plans that are kept take at most this share of the device, unless one alone takes more.
const TABLES_SHARE: u64 = 128;
const PLANS_KEPT: usize = 64;

#[derive(Clone)]
pub struct CachedPlan {
    pub plan: Arc<dyn FftPlan>,
    /// It keeps the plan for queued work and graphs, after that has left the cache.
    pub resource: Rc<Resource>,
}

#[derive(Default)]
pub struct PlanCache {
    /// The most recently used comes last.
    entries: Vec<(Fft, CachedPlan)>,
    /// A plan's size is known only once it is made, so the budget is applied again until then.
    pending_budget: Option<u64>,
}

impl PlanCache {
    pub fn bytes(&self) -> u64 {
        let footprints = self.entries.iter().filter_map(|(_, cached)| cached.plan.footprint());
        footprints.map(|footprint| footprint.table_bytes).sum()
    }

    pub fn add(&mut self, transform: Fft, cached: CachedPlan, total_memory: u64) {
        self.entries.push((transform, cached));
        self.pending_budget = Some(total_memory / TABLES_SHARE);
        self.evict();
    }

    #[inline]
    pub fn evict(&mut self) {
        let Some(budget) = self.pending_budget else { return };
        if self.entries.iter().all(|(_, cached)| cached.plan.is_ready()) {
            self.pending_budget = None;
        }
        while self.entries.len() > PLANS_KEPT || self.entries.len() > 1 && self.bytes() > budget {
            self.entries.remove(0);
        }
    }

    /// A plan that has failed is dropped, so that it is tried again.
    pub fn find(&mut self, transform: &Fft) -> Option<CachedPlan> {
        let index = self.entries.iter().rposition(|(known, _)| known == transform)?;
        self.entries[index..].rotate_left(1);
        let has_failed =
            |(_, cached): &mut (Fft, CachedPlan)| cached.plan.is_ready() && cached.plan.footprint().is_none();
        self.entries.pop_if(has_failed).is_none().then(|| self.entries[self.entries.len() - 1].1.clone())
    }
}
