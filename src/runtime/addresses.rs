//! Finds the memory behind a raw address. Only memory whose address JavaScript has seen is listed.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};
use std::sync::{Mutex, MutexGuard, PoisonError};

use model::{Address, Error, Result};

const FREED_RANGES_KEPT: usize = 1 << 16;

/// It has the start and end of listed memory that has been freed. Threads share it, as they share the memory.
#[derive(Default)]
pub struct FreedRanges(Mutex<BTreeMap<Address, Address>>);

impl FreedRanges {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<Address, Address>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn insert(&self, start: Address, end: Address) {
        let mut ranges = self.lock();
        if ranges.len() == FREED_RANGES_KEPT {
            ranges.pop_first();
        }
        ranges.insert(start, end);
    }

    pub fn remove_overlapping(&self, start: Address, end: Address) {
        let mut ranges = self.lock();
        while let Some((&overlapping, _)) = ranges.range(..end).next_back().filter(|range| *range.1 > start) {
            ranges.remove(&overlapping);
        }
    }

    fn contains(&self, address: Address) -> bool {
        self.lock().range(..=address).next_back().is_some_and(|(_, &end)| address < end)
    }
}

/// It lists each range of memory by its start, with the `T` that stands for it.
pub struct Addresses<T>(RefCell<BTreeMap<Address, Listing<T>>>);

struct Listing<T> {
    bytes: u64,
    item: Weak<T>,
    /// Once an address has been read, only `free()` may release its memory.
    kept: Option<Rc<T>>,
}

impl<T> Addresses<T> {
    pub fn new() -> Self {
        Self(RefCell::default())
    }

    pub fn insert(&self, (start, bytes): (Address, u64), item: &Rc<T>, keeps_alive: bool) {
        let kept = keeps_alive.then(|| item.clone());
        self.0.borrow_mut().insert(start, Listing { bytes, item: Rc::downgrade(item), kept });
    }

    pub fn remove(&self, start: Address) {
        // Dropping the item may come back here, so the borrow ends first.
        let listing = self.0.borrow_mut().remove(&start);
        drop(listing);
    }

    /// Gives nothing for an address that is not ours. One just past the end counts, as in C, unless a freed array
    /// started there.
    #[inline]
    pub fn find(&self, address: Address, freed: &FreedRanges) -> Result<Option<Rc<T>>> {
        let listed = self.0.borrow();
        match listed.range(..=address).next_back() {
            Some((start, listing)) if address - start < listing.bytes => Ok(listing.item.upgrade()),
            _ if address != 0 && freed.contains(address) => {
                Err(Error::use_after_free(format!("points into an array that was freed (0x{address:x})")))
            }
            Some((start, listing)) if address - start == listing.bytes => Ok(listing.item.upgrade()),
            _ => Ok(None),
        }
    }

    pub fn overlapping(&self, (start, bytes): (Address, u64)) -> Vec<Rc<T>> {
        let listed = self.0.borrow();
        let before_end = listed.range(..start + bytes).rev();
        let overlapping = before_end.take_while(|(first, listing)| *first + listing.bytes > start);
        overlapping.filter_map(|(_, listing)| listing.item.upgrade()).collect()
    }

    pub fn kept_bytes(&self) -> u64 {
        self.0.borrow().values().filter(|listing| listing.kept.is_some()).map(|listing| listing.bytes).sum()
    }

    pub fn clear(&self) {
        drop(self.0.take());
    }
}
