//! Whether any of a GPU's streams is busy, and whether work may be sent to them now.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::stream::DriverStream;

#[derive(Default)]
pub struct Activity {
    /// These are all the streams that have had work.
    streams: Mutex<Vec<Weak<DriverStream>>>,
    /// These streams were dropped with work still running, as a terminated worker's are.
    orphans: Mutex<Vec<Arc<DriverStream>>>,
    pauses: AtomicUsize,
    lapses: AtomicUsize,
    detours: AtomicUsize,
}

/// Counts as one of the pauses, lapses or detours while it is held.
pub struct Pause(&'static AtomicUsize);

impl Pause {
    fn of(count: &'static AtomicUsize) -> Self {
        count.fetch_add(1, Ordering::Relaxed);
        Self(count)
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Activity {
    /// No kernel is sent meanwhile, so the device drains. Copies and events still are.
    pub fn pause_kernels(&'static self) -> Pause {
        Pause::of(&self.pauses)
    }

    /// Kernels are sent meanwhile, in spite of any pause.
    pub fn lapse(&'static self) -> Pause {
        Pause::of(&self.lapses)
    }

    /// All work goes through the ring meanwhile, since a library's own thread may be blocking the driver.
    pub fn detour(&'static self) -> Pause {
        Pause::of(&self.detours)
    }

    pub fn is_detoured(&self) -> bool {
        self.detours.load(Ordering::Relaxed) > 0
    }

    pub fn is_paused(&self) -> bool {
        self.pauses.load(Ordering::Relaxed) > 0 && self.lapses.load(Ordering::Relaxed) == 0
    }

    pub fn add_stream(&self, stream: Weak<DriverStream>) {
        let mut streams = self.streams.lock();
        if streams.len() == streams.capacity() {
            streams.retain(|stream| stream.strong_count() > 0);
        }
        streams.push(stream);
    }

    pub fn keep_while_busy(&self, orphan: Option<Arc<DriverStream>>) {
        let mut orphans = self.orphans.lock();
        orphans.extend(orphan);
        orphans.retain(|stream| !stream.is_idle());
    }

    /// The borrower may capture the stream, which a query would spoil. So none is made until it is given back.
    pub fn set_lent(&self, stream: &DriverStream, is_lent: bool) {
        let _no_queries = self.streams.lock();
        stream.is_lent.store(is_lent, Ordering::Relaxed);
    }

    /// A lent stream cannot be asked, and its borrower's capture may forbid asking the others.
    pub fn is_surely_idle(&self) -> bool {
        let is_lent = |stream: Arc<DriverStream>| stream.is_lent.load(Ordering::Relaxed);
        let is_any_lent = self.streams.lock().iter().filter_map(Weak::upgrade).any(is_lent);
        !is_any_lent && self.is_idle()
    }

    pub fn is_idle(&self) -> bool {
        self.keep_while_busy(None);
        let is_idle = |stream: Arc<DriverStream>| stream.is_lent.load(Ordering::Relaxed) || stream.is_idle();
        self.streams.lock().iter().filter_map(Weak::upgrade).all(is_idle)
    }
}
