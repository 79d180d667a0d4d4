//! Memory that several threads hold, with the events that follow their work on it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Weak};

use model::backend::{Event, Memory};
use model::{Access, Address};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::devices::DeviceId;

/// It lists the memory that has a holder, by its number.
static HELD: LazyLock<Mutex<FxHashMap<u64, Weak<Holding>>>> = LazyLock::new(Mutex::default);

/// It lives on after its last holder, until each holder's work is done.
pub struct SharedMemory {
    pub number: u64,
    pub device: DeviceId,
    pub range: (Address, u64),
    pub work: Mutex<Published>,
    _memory: Mutex<Option<Box<dyn Memory>>>,
}

/// Each holder has a count of this, and tokens open while there is one.
pub struct Holding(pub Arc<SharedMemory>);

impl Holding {
    /// Gives the memory a number, by which other threads can find it. An empty array has no `memory`.
    pub fn new(
        device: DeviceId,
        range: (Address, u64),
        memory: Option<Box<dyn Memory>>,
        work: Published,
    ) -> Arc<Self> {
        static SHARED_SO_FAR: AtomicU64 = AtomicU64::new(0);
        let number = SHARED_SO_FAR.fetch_add(1, Relaxed);
        let shared =
            SharedMemory { number, device, range, work: Mutex::new(work), _memory: Mutex::new(memory) };
        let holding = Arc::new(Self(Arc::new(shared)));
        HELD.lock().insert(number, Arc::downgrade(&holding));
        holding
    }

    pub fn find(number: u64) -> Option<Arc<Self>> {
        HELD.lock().get(&number).and_then(Weak::upgrade)
    }
}

impl Drop for Holding {
    fn drop(&mut self) {
        HELD.lock().remove(&self.0.number);
    }
}

/// Each event has the number of its stream.
pub struct Published {
    pub writes: Vec<(u64, Arc<dyn Event>)>,
    /// There is one for each stream that has read since the writes.
    pub reads: Vec<(u64, Arc<dyn Event>)>,
}

impl Published {
    /// The work of other streams that `stream` has yet to be ordered after, for this access.
    pub fn conflicts(&self, stream: Option<u64>, access: Access) -> impl Iterator<Item = &Arc<dyn Event>> {
        let follows_writes = self.reads.iter().any(|read| Some(read.0) == stream);
        let writes = self.writes.iter().filter(move |_| !follows_writes);
        let reads = self.reads.iter().filter(move |_| access == Access::Write);
        writes.chain(reads).filter(move |work| Some(work.0) != stream).map(|work| &work.1)
    }

    pub fn publish(&mut self, stream: u64, access: Access, event: Arc<dyn Event>) {
        if access == Access::Write {
            self.reads.clear();
            self.writes.clear();
            self.writes.push((stream, event));
        } else if let Some(read) = self.reads.iter_mut().find(|read| read.0 == stream) {
            read.1 = event;
        } else {
            self.reads.retain(|read| !read.1.is_done());
            self.reads.push((stream, event));
        }
    }
}
