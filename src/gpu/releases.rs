//! Modules, plans and pinned memory that have been dropped, and wait for the device to be idle.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use model::Result;
use model::backend::Event;
use parking_lot::{Condvar, Mutex};

use super::submission::Sender;

/// Each release counts as at least this many bytes, and past the limit they stop waiting for a lull.
const NOMINAL_BYTES: u64 = 16 << 20;
const PENDING_BYTES_LIMIT: u64 = 1 << 30;

type Release = Box<dyn FnOnce(&mut Sender) + Send>;

#[derive(Default)]
pub struct Releases {
    pending: Mutex<Pending>,
    is_drained: Condvar,
}

#[derive(Default)]
struct Pending {
    releases: Vec<(Release, Arc<Released>)>,
    bytes: u64,
    over_limit_since: Option<Instant>,
    is_awaited: bool,
    has_thread: bool,
}

#[derive(Default)]
struct Released(AtomicBool);

impl Event for Released {
    fn is_done(&self) -> bool {
        self.0.load(Ordering::Acquire)
    }

    fn milliseconds_since(&self, _: &dyn Event) -> Result<f64> {
        unreachable!("a release is not timed")
    }
}

impl Releases {
    /// Calls `start_thread` unless one is serving the releases already. The event is done once `release` has run.
    pub fn add(&self, bytes: u64, release: Release, start_thread: impl FnOnce() -> bool) -> Arc<dyn Event> {
        let (mut pending, released) = (self.pending.lock(), Arc::<Released>::default());
        pending.releases.push((release, released.clone()));
        pending.bytes += bytes.max(NOMINAL_BYTES);
        // Without a thread they stay pending, and the next release tries again.
        pending.has_thread = pending.has_thread || start_thread();
        released
    }

    /// The device must be idle.
    pub fn run_all(&self, sender: &mut Sender) {
        let mut pending = self.pending.lock();
        (pending.bytes, pending.over_limit_since) = (0, None);
        let batch = std::mem::take(&mut pending.releases);
        drop(pending);
        for (release, released) in batch {
            release(sender);
            released.0.store(true, Ordering::Release);
        }
    }

    /// Gives true if none is left. The thread that serves them must then end.
    pub fn stop_if_drained(&self) -> bool {
        let mut pending = self.pending.lock();
        let is_drained = pending.releases.is_empty();
        if is_drained {
            *pending = Pending::default();
            self.is_drained.notify_all();
        }
        is_drained
    }

    /// Waits until all have been carried out.
    pub fn finish(&self) {
        let mut pending = self.pending.lock();
        pending.is_awaited = pending.has_thread;
        self.is_drained.wait_while(&mut pending, |pending| pending.has_thread);
    }

    /// Beside a kernel that never ends no lull can be made, so the tries come ever further apart.
    pub fn is_urgent(&self) -> bool {
        let mut pending = self.pending.lock();
        let is_trying = |since: &Instant| (since.elapsed().as_secs() + 1).ilog2().is_multiple_of(3);
        pending.is_awaited
            || pending.bytes > PENDING_BYTES_LIMIT
                && is_trying(pending.over_limit_since.get_or_insert_with(Instant::now))
    }
}
