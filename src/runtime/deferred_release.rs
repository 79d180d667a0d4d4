//! Modules, graphs, plans and pinned memory that have been freed, and wait for the work that uses them.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;

use model::Access;
use model::backend::Event;

use super::backing::Backing;
use super::usage::{Fences, Usage};

#[derive(Default)]
pub struct DeferredReleases {
    in_use: VecDeque<(Backing, Usage)>,
    /// JavaScript's memory must stay where it is until the backend has unpinned it.
    unpinning: VecDeque<(Arc<dyn Event>, Box<dyn Any>)>,
}

impl DeferredReleases {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.in_use.is_empty() && self.unpinning.is_empty()
    }

    pub fn add(&mut self, backing: Backing, usage: Usage) {
        self.in_use.push_back((backing, usage));
    }

    /// Stops at the first that is busy, which goes to the back so that it holds up no other for long.
    #[inline]
    pub fn release_some(&mut self) {
        while !self.in_use.is_empty() && self.release_first() {}
        while self.unpinning.front().is_some_and(|(unpinned, _)| unpinned.is_done()) {
            self.unpinning.pop_front();
        }
    }

    pub fn release_all_idle(&mut self) {
        for _ in 0..self.in_use.len() {
            self.release_first();
        }
    }

    fn release_first(&mut self) -> bool {
        let (backing, usage) = self.in_use.pop_front().expect("there is one");
        if !usage.is_idle() {
            self.in_use.push_back((backing, usage));
            return false;
        }
        if let Backing::Pinned(memory, keeper) = backing {
            self.unpinning.extend(memory.release().map(|unpinned| (unpinned, keeper)));
        }
        true
    }

    /// The work that keeps the first from being dropped.
    pub fn oldest_work(&self) -> Option<Fences> {
        self.in_use.front().map(|(_, usage)| usage.conflicts(Access::Write))
    }

    pub fn holds_pinned_memory(&self) -> bool {
        !self.unpinning.is_empty()
            || self.in_use.iter().any(|(backing, _)| matches!(backing, Backing::Pinned(..)))
    }

    /// Lets JavaScript's memory go, and gives the backend's objects. A GPU holds on to the pages that it has
    /// pinned, but the CPU device must be made to let go of them first.
    pub fn into_objects(self, is_gpu: bool) -> impl Iterator<Item = Box<dyn Send>> {
        self.in_use.into_iter().filter_map(move |(backing, _)| match backing {
            Backing::Pinned(memory, _keeper) => is_gpu.then_some(memory as Box<dyn Send>),
            Backing::Object(object) | Backing::Texture(object, _) => Some(object),
            _ => unreachable!("only those are deferred"),
        })
    }
}
