//! Which launches go to the driver together as one graph, and which graphs are kept.
//!
//! The driver takes 3.5 µs for a launch, but about 1 µs a node to rewrite and launch a graph. Building the
//! graph costs as much as 50 launches. So a run of kernels gets one when it is seen for the second time, and
//! only while graphs are paying for themselves. Even a graph of one launch takes the driver half as long as that
//! launch, and starts 2 µs sooner. That repays building it only for a kernel that is launched alone often.

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

/// The device waits while a run is rewritten, so a burst starts with a short one, and each next is twice as long.
const FIRST_RUN: usize = 8;
const LONGEST_RUN: usize = 64;
/// Where a long run has no graph, its parts of this length may: a few kernels have only so many orders.
pub const SHORT_RUN: usize = 4;
pub const SHORTEST_RUN: usize = 3;

/// A graph is due at this sight of a run, and of a lone launch.
const DUE_SIGHT: u32 = 2;
const DUE_LONE_SIGHT: u32 = 32;
/// This stands for the count of a run that the driver would make no graph of.
const REFUSED: u32 = u32::MAX;

const GRAPHS_KEPT: usize = 512;
const SIGHTINGS_KEPT: usize = 4096;

/// Credit is counted in twentieths of a launch's cost. So a program in which no run comes a third time loses
/// 5%, once it has spent what it starts with.
const MOST_CREDIT: u32 = 100_000;
const CREDIT_PER_PLAIN_LAUNCH: u32 = 1;
const CREDIT_PER_NODE_LAUNCHED: u32 = 10;
const COST_PER_GRAPH: u32 = 400;
const COST_PER_NODE: u32 = 40;

/// What a piece of a backlog is, as far as runs go.
#[derive(Clone, Copy)]
pub enum Piece {
    /// A launch that a graph can hold, with its kernel's number.
    Launch(u64),
    /// An event that may be recorded after the run instead.
    LooseEvent,
    Other,
}

#[derive(Debug, PartialEq)]
pub struct Run {
    /// The stream's number and then the kernels'. Launches of one graph never overlap, so streams share none.
    key: SmallVec<[u64; LONGEST_RUN / 2 + 1]>,
    /// How many pieces of the backlog it takes.
    pub pieces: usize,
}

impl Run {
    /// How many pieces the run at this position of a burst may take. Runs end at fixed places, so that a step
    /// which is repeated is cut the same way each time.
    pub fn room_at(position: u32) -> usize {
        let place = position as usize + FIRST_RUN;
        let length = LONGEST_RUN.min(1 << place.ilog2());
        length - place % length
    }

    /// The run at the front of a backlog, if there is one.
    pub fn find(stream: u64, backlog: impl ExactSizeIterator<Item = Piece>, room: usize) -> Option<Self> {
        let length = backlog.len();
        let mut run = Self { key: SmallVec::from_slice(&[stream]), pieces: 0 };
        let mut has_events = false;
        for (index, piece) in backlog.take(room).enumerate() {
            match piece {
                // The newest launch is the likeliest to be a long one that another stream is about to overlap.
                Piece::Launch(_) if has_events && index + 1 == length => break,
                Piece::Launch(kernel) => {
                    run.key.push(kernel);
                    run.pieces = index + 1;
                }
                Piece::LooseEvent => has_events = true,
                Piece::Other => break,
            }
        }
        (run.launches() >= SHORTEST_RUN as u32).then_some(run)
    }

    /// A launch by itself. A node cannot change whether it is cooperative, so that goes with the stream's number.
    #[inline]
    pub fn lone(stream: u64, kernel: u64, is_cooperative: bool) -> Self {
        Self { key: SmallVec::from_slice(&[stream | u64::from(is_cooperative) << 63, kernel]), pieces: 1 }
    }

    fn launches(&self) -> u32 {
        self.key.len() as u32 - 1
    }

    fn cost(&self) -> u32 {
        COST_PER_GRAPH + (COST_PER_NODE + CREDIT_PER_NODE_LAUNCHED) * self.launches()
    }

    fn hash(&self) -> u64 {
        FxBuildHasher.hash_one(&self.key)
    }
}

pub struct RunCache<G> {
    /// Each graph has the time of its last use.
    graphs: FxHashMap<Box<[u64]>, (G, u64)>,
    /// How often each run without a graph has been seen, by its hash.
    sightings: FxHashMap<u64, u32>,
    credit: u32,
    clock: u64,
}

impl<G> Default for RunCache<G> {
    fn default() -> Self {
        Self { graphs: FxHashMap::default(), sightings: FxHashMap::default(), credit: MOST_CREDIT, clock: 0 }
    }
}

impl<G> RunCache<G> {
    /// Counts a sight of the run, and gives its graph. Without one, the launches are to go one by one.
    pub fn graph(&mut self, run: &Run) -> Option<&mut G> {
        self.clock += 1;
        let found = self.graphs.get_mut(&*run.key);
        let earned = if found.is_some() { CREDIT_PER_NODE_LAUNCHED } else { CREDIT_PER_PLAIN_LAUNCH };
        self.credit = (self.credit + earned * run.launches()).min(MOST_CREDIT);
        let Some((graph, last_use)) = found else {
            if self.sightings.len() >= SIGHTINGS_KEPT {
                self.sightings.clear();
            }
            let seen = self.sightings.entry(run.hash()).or_default();
            *seen += u32::from(*seen < DUE_LONE_SIGHT);
            return None;
        };
        *last_use = self.clock;
        Some(graph)
    }

    /// Whether the run should get a graph before its next sight.
    #[inline]
    pub fn is_due(&self, run: &Run) -> bool {
        let due = if run.launches() == 1 { DUE_LONE_SIGHT } else { DUE_SIGHT };
        self.credit >= run.cost()
            && self.sightings.get(&run.hash()).is_some_and(|seen| (due - 1..REFUSED).contains(seen))
    }

    /// The run must be due.
    pub fn add(&mut self, run: &Run, built: Option<G>) {
        self.credit -= run.cost();
        let Some(graph) = built else {
            self.sightings.insert(run.hash(), REFUSED);
            return;
        };
        self.sightings.remove(&run.hash());
        if self.graphs.len() == GRAPHS_KEPT {
            let oldest = self.graphs.values().map(|entry| entry.1).min();
            self.graphs.retain(|_, entry| Some(entry.1) != oldest);
        }
        self.graphs.insert(run.key.as_slice().into(), (graph, self.clock));
    }

    /// Drops the graphs that hold any of these kernels.
    pub fn forget(&mut self, kernels: Range<u64>) {
        self.graphs.retain(|key, _| !key[1..].iter().any(|kernel| kernels.contains(kernel)));
    }
}

#[cfg(test)]
mod tests {
    use super::Piece::{Launch, LooseEvent, Other};
    use super::*;

    fn find(backlog: &[Piece], position: u32) -> Option<(u32, usize)> {
        Run::find(0, backlog.iter().copied(), Run::room_at(position)).map(|run| (run.launches(), run.pieces))
    }

    impl<G> RunCache<G> {
        fn see(&mut self, run: &Run, build: impl FnOnce() -> Option<G>) -> Option<&mut G> {
            if self.is_due(run) {
                self.add(run, build());
            }
            self.graph(run)
        }
    }

    fn run_of(stream: u64, kernels: &[u64]) -> Run {
        Run::find(stream, kernels.iter().copied().map(Launch), LONGEST_RUN).unwrap()
    }

    #[test]
    fn a_run_ends_at_other_work_and_at_fixed_places_in_a_burst() {
        assert_eq!(find(&[Launch(1); 2], 0), None);
        assert_eq!(find(&[Launch(1), Launch(2), Launch(3), Other, Launch(4)], 0), Some((3, 3)));
        let lengths = [0, 5, 8, 24, 56, 64, 120].map(|position| find(&[Launch(1); 99], position).unwrap().1);
        assert_eq!(lengths, [8, 3, 16, 32, 64, 56, 64]);
    }

    #[test]
    fn loose_events_join_a_run_but_do_not_pass_the_newest_launch() {
        let backlog = [[LooseEvent, Launch(1)]; 4].concat();
        assert_eq!(find(&backlog, 0), Some((3, 6)));
    }

    #[test]
    fn a_graph_is_built_at_the_second_sight_for_each_stream_and_goes_with_its_kernel() {
        let mut cache = RunCache::default();
        let mut ask = |stream, made| cache.see(&run_of(stream, &[1, 2, 3]), || Some(made)).copied();
        assert_eq!([ask(0, 'a'), ask(0, 'b'), ask(0, 'c'), ask(9, 'd')], [None, Some('b'), Some('b'), None]);
        cache.forget(4..9);
        assert_eq!(cache.graphs.len(), 1);
        cache.forget(3..4);
        assert_eq!(cache.graphs.len(), 0);
    }

    #[test]
    fn a_lone_launch_gets_a_graph_once_it_is_frequent_and_a_cooperative_one_its_own() {
        let (mut cache, [plain, cooperative]) =
            (RunCache::default(), [false, true].map(|is| Run::lone(0, 7, is)));
        for _ in 1..DUE_LONE_SIGHT {
            assert!(!cache.is_due(&plain) && cache.see(&plain, || Some('a')).is_none());
        }
        assert!(cache.is_due(&plain) && !cache.is_due(&cooperative));
        assert_eq!(cache.see(&plain, || Some('b')), Some(&mut 'b'));
        assert!(!cache.is_due(&plain) && cache.see(&cooperative, || Some('c')).is_none());
        cache.forget(7..8);
        assert!(!cache.is_due(&plain) && cache.see(&plain, || Some('d')).is_none());
    }

    #[test]
    fn a_graph_that_the_driver_refuses_is_not_asked_for_again() {
        let (mut cache, mut tries) = (RunCache::<()>::default(), 0);
        for _ in 0..1000 {
            cache.see(&Run::lone(0, 7, false), || {
                tries += 1;
                None
            });
        }
        assert_eq!(tries, 1);
    }

    #[test]
    fn runs_that_never_come_a_third_time_cost_a_twentieth_and_the_cache_stays_bounded() {
        let (mut cache, mut built) = (RunCache::default(), 0);
        for kernel in (0..200_000).map(|turn| turn / 2) {
            cache.see(&run_of(0, &[kernel; 8]), || {
                built += 1;
                Some(())
            });
        }
        let spent = built * (COST_PER_GRAPH + 8 * COST_PER_NODE);
        assert!(built > GRAPHS_KEPT as u32 && spent <= MOST_CREDIT + 200_000 * 8, "{built}");
        assert_eq!(cache.graphs.len(), GRAPHS_KEPT);
    }
}
