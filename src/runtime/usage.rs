//! Which queued work uses a thing. Ordering, waiting and safe release all follow from this.

use std::rc::Rc;

use smallvec::SmallVec;

use super::stream::{Fence, Stream};
use model::{Access, Result};

pub type Fences = SmallVec<[Fence; 2]>;

/// It has one entry a stream, since a stream's later work follows its earlier work.
#[derive(Clone, Default)]
pub struct Usage(SmallVec<[Entry; 1]>);

#[derive(Clone)]
struct Entry {
    stream: Rc<Stream>,
    last_use: u64,
    /// It is 0 if the stream only read.
    last_write: u64,
}

impl Entry {
    /// The position that work with this access must follow.
    fn conflict(&self, access: Access) -> u64 {
        if access == Access::Write { self.last_use } else { self.last_write }
    }
}

impl Usage {
    /// Makes `stream` wait for the conflicting work of other streams.
    #[inline(never)]
    pub fn order(&self, stream: &Rc<Stream>, access: Access) -> Result<()> {
        for entry in self.0.iter().filter(|entry| !Rc::ptr_eq(&entry.stream, stream)) {
            if let Some(event) = entry.stream.event_after(entry.conflict(access))? {
                stream.queue.wait_for(&event)?;
            }
        }
        Ok(())
    }

    /// Notes the last work on `stream`, which `order` came before.
    #[inline]
    pub fn note_ordered(&mut self, stream: &Rc<Stream>, access: Access) {
        self.note(stream, stream.position(), access);
        if access == Access::Write && self.0.len() > 1 {
            // The write followed them all, so it stands for them.
            self.0.retain(|entry| Rc::ptr_eq(&entry.stream, stream));
        }
    }

    /// Allows for work up to `position` that may write without having been ordered.
    #[inline]
    pub fn assume_write(&mut self, stream: &Rc<Stream>, position: u64) {
        if !stream.is_known_done(position) {
            self.note(stream, position, Access::Write);
        }
    }

    #[inline]
    fn note(&mut self, stream: &Rc<Stream>, position: u64, access: Access) {
        let index = self.0.iter().position(|entry| Rc::ptr_eq(&entry.stream, stream));
        let index = index.unwrap_or_else(|| self.add(stream));
        let entry = &mut self.0[index];
        entry.last_use = entry.last_use.max(position);
        if access == Access::Write {
            entry.last_write = entry.last_use;
        }
    }

    #[inline(never)]
    fn add(&mut self, stream: &Rc<Stream>) -> usize {
        self.0.retain(|entry| !entry.stream.is_known_done(entry.last_use));
        self.0.push(Entry { stream: stream.clone(), last_use: 0, last_write: 0 });
        self.0.len() - 1
    }

    /// The same work, taken to have written.
    pub fn as_writes(&self) -> Self {
        Self(self.0.iter().map(|entry| Entry { last_write: entry.last_use, ..entry.clone() }).collect())
    }

    /// The work that this access must wait for.
    pub fn conflicts(&self, access: Access) -> Fences {
        let fence = |entry: &Entry| Fence { stream: entry.stream.clone(), position: entry.conflict(access) };
        self.0.iter().map(fence).collect()
    }

    #[inline]
    pub fn is_idle(&self) -> bool {
        self.0.iter().all(|entry| entry.stream.is_done(entry.last_use))
    }
}
