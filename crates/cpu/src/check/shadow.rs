//! The latest accesses to each element of one array or variable.
//!
//! Each class and size of access has a plane of its own, made at its first use. A plane keeps two stamps for
//! each element: the latest, and an earlier one that does not happen before it. Of several such, it keeps the
//! one from the furthest thread. Whatever barrier orders those two also orders those that were dropped.
//!
//! Elements go in lines of 32. While consecutive threads access a line's elements at one site and time, a single
//! stamp stands for all. Any other line has a table of 32.
//!
//! Between two barriers, shared memory is mostly only read, or only updated atomically. Such accesses wait in a
//! backlog, which the next barrier drops unless a rival has come first.

use super::order::Order;
use super::stamp::Stamp;
use crate::instruction::MemoryScope;
use crate::slot::{LANES, lanes};

/// This bit marks the number of a table, where there could be a stamp.
const TABLE: u64 = 1 << 63;
/// A plane's backlog holds this many accesses by a warp, in 5 MiB.
const MAX_BACKLOG: usize = 1 << 16;

/// Some elements of a line. The stamp of each is `first` plus its column.
#[derive(Clone, Copy)]
pub struct Run {
    pub first: Stamp,
    pub columns: u32,
}

struct Deferred {
    now: Stamp,
    mask: u32,
    elements: [u16; LANES],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Class {
    pub writes: bool,
    /// Only an atomic or volatile access has a scope.
    pub scope: Option<MemoryScope>,
}

pub struct Plane {
    pub class: Class,
    /// An element has `1 << shift` bytes.
    pub shift: u32,
    /// Each line has its latest and its earlier accesses, as the `first` and `columns` of a run, or as the number
    /// of a table. Pages of zeros take no memory until they are used.
    lines: Vec<([u64; 2], [u32; 2])>,
    backlog: Vec<Deferred>,
    tables: Vec<[Stamp; LANES]>,
    used_lines: Vec<usize>,
}

pub struct Shadow {
    bytes: usize,
    pub(super) planes: Vec<Plane>,
}

impl Class {
    /// Whether two such accesses race unless they are ordered. With a block's scope, that is so only across blocks.
    #[inline(always)]
    pub fn may_conflict(self, other: Self) -> bool {
        let is_device_wide = |class: Self| class.scope == Some(MemoryScope::Device);
        (self.writes || other.writes) && !(is_device_wide(self) && is_device_wide(other))
    }
}

impl Shadow {
    pub fn new(bytes: usize) -> Self {
        Self { bytes, planes: Vec::new() }
    }

    pub fn clear(&mut self) {
        for plane in &mut self.planes {
            plane.used_lines.drain(..).for_each(|line| plane.lines[line] = ([0; 2], [0; 2]));
            plane.backlog.clear();
            plane.tables.clear();
        }
    }

    /// Whether each element has a number that a backlog can hold.
    pub(super) fn is_small(&self, shift: u32) -> bool {
        self.bytes >> shift <= 1 << u16::BITS
    }

    #[inline(always)]
    pub(super) fn catch_up(&mut self, order: &Order) {
        self.planes
            .iter_mut()
            .filter(|plane| !plane.backlog.is_empty())
            .for_each(|plane| plane.catch_up(order));
    }

    /// The place of a plane in `planes`.
    #[inline(always)]
    pub(super) fn plane_for(&mut self, class: Class, shift: u32) -> usize {
        let found = self.planes.iter().position(|plane| (plane.class, plane.shift) == (class, shift));
        found.unwrap_or_else(|| {
            let lines = vec![([0; 2], [0; 2]); self.bytes.div_ceil(LANES << shift)];
            self.planes.push(Plane {
                class,
                shift,
                lines,
                backlog: Vec::new(),
                tables: Vec::new(),
                used_lines: Vec::new(),
            });
            self.planes.len() - 1
        })
    }
}

impl Run {
    /// The stamps at both ends of some columns. What `Order::plainly_precedes` says of both holds in between.
    #[inline(always)]
    pub fn ends(self, columns: u32) -> [Stamp; 2] {
        [columns.trailing_zeros(), (columns | 1).ilog2()].map(|column| self.first + u64::from(column))
    }
}

impl Plane {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.used_lines.is_empty() && self.backlog.is_empty()
    }

    /// The latest and the earlier access to an element, where 0 is none.
    #[inline(always)]
    pub fn get(&self, element: usize) -> [Stamp; 2] {
        let (Some((firsts, columns)), column) = (self.lines.get(element / LANES), element % LANES) else {
            return [0; 2];
        };
        let stamp = |age: usize| match firsts[age] {
            table @ TABLE.. => self.tables[(table - TABLE) as usize][column],
            first if columns[age] >> column & 1 == 1 => first + column as u64,
            _ => 0,
        };
        [stamp(0), stamp(1)]
    }

    /// A line's latest and earlier accesses, unless it has a table.
    #[inline(always)]
    pub fn runs(&self, line: usize) -> Option<[Run; 2]> {
        let (firsts, columns) = self.lines[line];
        let run = |age: usize| Run { first: firsts[age], columns: columns[age] };
        ((firsts[0] | firsts[1]) & TABLE == 0).then(|| [run(0), run(1)])
    }

    #[inline(always)]
    pub fn record_run(&mut self, line: usize, run: Run, order: &Order) {
        if let Some([latest, earlier]) = self.runs(line) {
            if latest.columns == 0 {
                self.used_lines.push(line);
            }
            let (firsts, columns) = &mut self.lines[line];
            if latest.columns == 0 || latest.first == run.first {
                (firsts[0], columns[0]) = (run.first, run.columns | latest.columns);
                return;
            }
            if latest.columns == run.columns && (earlier.columns == 0 || earlier.columns == run.columns) {
                let (now, old) = (run.ends(run.columns), latest.ends(run.columns));
                let stays = !(order.precedes(old[0], now[0]) && order.precedes(old[1], now[1]));
                if stays
                    && (earlier.columns == 0
                        || displaces(old[0], earlier.ends(run.columns)[0], now[0], order))
                {
                    (firsts[1], columns[1]) = (latest.first, latest.columns);
                }
                firsts[0] = run.first;
                return;
            }
        }
        lanes(run.columns)
            .for_each(|column| self.record(line * LANES + column, run.first + column as u64, order));
    }

    #[inline(always)]
    pub fn record(&mut self, element: usize, now: Stamp, order: &Order) {
        let (line, column) = (element / LANES, element % LANES);
        let latest = std::mem::replace(&mut self.table(line, 0)[column], now);
        if !order.precedes(latest, now) {
            let earlier = &mut self.table(line, 1)[column];
            if displaces(latest, *earlier, now, order) {
                *earlier = latest;
            }
        }
    }

    #[inline(always)]
    pub fn defer(&mut self, offsets: &[usize; LANES], mask: u32, now: Stamp, order: &Order) {
        if self.backlog.len() == MAX_BACKLOG {
            self.catch_up(order);
        }
        let elements = std::array::from_fn(|lane| (offsets[lane] as u32 >> self.shift) as u16);
        self.backlog.push(Deferred { now, mask, elements });
    }

    #[inline(never)]
    fn catch_up(&mut self, order: &Order) {
        let mut backlog = std::mem::take(&mut self.backlog);
        for Deferred { now, mask, elements } in backlog.drain(..) {
            lanes(mask).for_each(|lane| self.record(elements[lane].into(), now + lane as u64, order));
        }
        self.backlog = backlog;
    }

    #[inline(always)]
    fn table(&mut self, line: usize, age: usize) -> &mut [Stamp; LANES] {
        if self.lines[line].0[age] < TABLE {
            self.make_table(line, age);
        }
        &mut self.tables[(self.lines[line].0[age] - TABLE) as usize]
    }

    #[inline(never)]
    fn make_table(&mut self, line: usize, age: usize) {
        let (firsts, columns) = &mut self.lines[line];
        if firsts[0] == 0 {
            self.used_lines.push(line);
        }
        let (first, mut table) =
            (std::mem::replace(&mut firsts[age], TABLE + self.tables.len() as u64), [0; LANES]);
        lanes(columns[age]).for_each(|column| table[column] = first + column as u64);
        self.tables.push(table);
    }
}

/// Whether the access that was the latest until now is more worth keeping than the earlier one.
#[inline(always)]
fn displaces(latest: Stamp, earlier: Stamp, now: Stamp, order: &Order) -> bool {
    order.layout.distance(latest, now) >= order.layout.distance(earlier, now) || order.precedes(earlier, now)
}
