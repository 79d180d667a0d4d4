//! Small allocations, cut from slabs of equal pieces, since the driver takes microseconds over each.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use model::backend::Memory;
use model::{Address, Result};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

pub const LARGEST_PIECE: u64 = 64 << 10;
const ALIGNMENT: u64 = 256;
/// A slab is kept while any piece is in use, so it is small.
const SLAB_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub struct Slabs {
    /// The slabs that have a free piece, by the size of their pieces.
    open: Mutex<FxHashMap<u64, Vec<Arc<Slab>>>>,
    spare_bytes: AtomicU64,
}

struct Slab {
    _memory: Mutex<Box<dyn Memory>>,
    address: Address,
    piece_bytes: u64,
    pieces: u64,
    /// It has a bit for each free piece, and changes only under the lock of `Slabs::open`.
    free: AtomicU64,
}

struct SlabPart {
    slabs: &'static Slabs,
    slab: Arc<Slab>,
    index: u32,
}

impl Slabs {
    pub fn spare_bytes(&self) -> u64 {
        self.spare_bytes.load(Relaxed)
    }

    pub fn allocate(
        &'static self,
        bytes: u64,
        allocate_slab: impl FnOnce(u64) -> Result<Box<dyn Memory>>,
    ) -> Result<Box<dyn Memory>> {
        let piece_bytes = bytes.next_multiple_of(ALIGNMENT);
        let mut open = self.open.lock();
        let slabs = open.entry(piece_bytes).or_default();
        if slabs.is_empty() {
            let pieces = (SLAB_BYTES / piece_bytes).min(u64::BITS.into());
            let memory = allocate_slab(pieces * piece_bytes)?;
            let (address, free) = (memory.address(), (u64::MAX >> (64 - pieces)).into());
            slabs.push(Arc::new(Slab { _memory: memory.into(), address, piece_bytes, pieces, free }));
            self.spare_bytes.fetch_add(pieces * piece_bytes, Relaxed);
        }
        let slab = slabs.last().expect("a slab has a free piece").clone();
        let free = slab.free.load(Relaxed);
        slab.free.store(free & (free - 1), Relaxed);
        if free.is_power_of_two() {
            slabs.pop();
        }
        self.spare_bytes.fetch_sub(piece_bytes, Relaxed);
        Ok(Box::new(SlabPart { slabs: self, slab, index: free.trailing_zeros() }))
    }
}

impl Memory for SlabPart {
    fn address(&self) -> Address {
        self.slab.address + u64::from(self.index) * self.slab.piece_bytes
    }
}

impl Drop for SlabPart {
    fn drop(&mut self) {
        let Self { slabs, slab, index } = self;
        let mut open = slabs.open.lock();
        let list = open.get_mut(&slab.piece_bytes).expect("the size has been allocated");
        let were_free = slab.free.fetch_or(1 << *index, Relaxed);
        slabs.spare_bytes.fetch_add(slab.piece_bytes, Relaxed);
        if were_free == 0 {
            list.push(slab.clone());
        } else if u64::from(were_free.count_ones()) + 1 == slab.pieces {
            let place = list.iter().rposition(|listed| Arc::ptr_eq(listed, slab));
            list.swap_remove(place.expect("a slab with a free piece is listed"));
            slabs.spare_bytes.fetch_sub(slab.pieces * slab.piece_bytes, Relaxed);
        }
    }
}

#[cfg(test)]
#[test]
fn pieces_never_overlap_and_empty_slabs_are_given_back() {
    struct Range(Address, #[expect(dead_code, reason = "it is only counted")] Arc<()>);
    impl Memory for Range {
        fn address(&self) -> Address {
            self.0
        }
    }
    let (slabs, held): (&'static Slabs, _) = (Box::leak(Box::default()), Arc::new(()));
    let (mut random, mut next, mut live) = (fastrand::Rng::with_seed(1), 0, Vec::new());
    for _ in 0..20_000 {
        let bytes = random.choice([1, 256, 257, 5000, LARGEST_PIECE]).unwrap();
        let slab = |bytes| {
            next += bytes;
            Ok(Box::new(Range(next - bytes, held.clone())) as _)
        };
        live.push((slabs.allocate(bytes, slab).unwrap(), bytes));
        if random.bool() {
            live.swap_remove(random.usize(..live.len()));
        }
    }
    live.sort_by_key(|piece| piece.0.address());
    assert!(live.windows(2).all(|pair| pair[0].0.address() + pair[0].1 <= pair[1].0.address()));
    assert!(live.iter().all(|piece| piece.0.address() % ALIGNMENT == 0));
    drop(live);
    assert_eq!((Arc::strong_count(&held), slabs.spare_bytes()), (1, 0));
}
