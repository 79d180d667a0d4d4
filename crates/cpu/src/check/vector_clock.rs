//! For each thread of the grid, a time before which its accesses are known to have happened.
//!
//! A grid may have millions of threads, and each may hold such a clock. So a clock is a tree with 32 branches
//! at each level (lanes, warps, and then blocks), whose nodes are shared between clocks. A time at an inner node
//! holds for all threads below it. The newest entry stays outside the tree, since most clocks have no other.

use std::rc::Rc;

use crate::slot::lanes;

const BRANCHES: usize = 32;
const BITS: u32 = BRANCHES.ilog2();

/// What some lanes of a warp have done, and what barriers have ordered before them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Entry {
    /// The key of the warp's first lane.
    pub warp: u64,
    pub lanes: u32,
    /// These are the times of those lanes, of the whole warp and of the whole block.
    pub times: [u32; 3],
    /// All clocks of a launch have the same number of levels.
    pub levels: u32,
}

#[derive(Clone, Default)]
struct Node {
    times: [u32; BRANCHES],
    children: [Option<Rc<Node>>; BRANCHES],
}

#[derive(Clone, Default)]
pub struct VectorClock {
    tree: Option<Rc<Node>>,
    /// Only an empty clock has none.
    newest: Option<Entry>,
}

impl Entry {
    pub fn levels_for(key_bits: u32) -> u32 {
        key_bits.div_ceil(BITS)
    }

    fn time_of(&self, key: u64) -> u32 {
        match key ^ self.warp {
            lane @ ..32 => self.times[usize::from(self.lanes >> lane & 1 == 0)],
            32..1024 => self.times[2],
            _ => 0,
        }
    }

    fn includes(&self, other: &Self) -> bool {
        self.warp == other.warp && other.lanes & !self.lanes == 0 && self.times[0] >= other.times[0]
    }
}

impl From<Entry> for VectorClock {
    fn from(entry: Entry) -> Self {
        Self { tree: None, newest: Some(entry) }
    }
}

impl VectorClock {
    pub fn is_empty(&self) -> bool {
        self.newest.is_none()
    }

    /// Whether an access that a thread made at some time is known to have happened.
    pub fn covers(&self, key: u64, time: u32) -> bool {
        let Some(newest) = &self.newest else { return false };
        time < newest.time_of(key) || self.tree_covers(key, time, newest.levels, 0)
    }

    /// Looks from the root down to the level `lowest`.
    fn tree_covers(&self, key: u64, time: u32, levels: u32, lowest: u32) -> bool {
        let mut node = &self.tree;
        for level in (lowest..levels).rev() {
            let Some(found) = node else { break };
            if time < found.times[branch(key, level)] {
                return true;
            }
            node = &found.children[branch(key, level)];
        }
        false
    }

    /// Takes the later time for each thread.
    pub fn join(&mut self, other: &Self) {
        let Some(theirs) = other.newest else { return };
        join_trees(&mut self.tree, &other.tree);
        match self.newest {
            Some(ours) if ours.includes(&theirs) => return,
            Some(ours) if !theirs.includes(&ours) => self.insert(ours),
            _ => {}
        }
        self.newest = Some(theirs);
    }

    fn insert(&mut self, entry: Entry) {
        let Entry { warp, lanes: mask, times, levels } = entry;
        // An entry is inserted whole, so its own lanes tell whether it is there. Copying nodes is then needless.
        if lanes(mask).all(|lane| self.tree_covers(warp + lane as u64, times[0] - 1, levels, 0)) {
            return;
        }
        let mut slot = &mut self.tree;
        for level in (0..levels).rev() {
            let node = Rc::make_mut(slot.get_or_insert_default());
            let mut raise = |branch: usize, time: u32| node.times[branch] = node.times[branch].max(time);
            match level {
                0 => lanes(mask).for_each(|lane| raise(lane, times[0])),
                1 if mask == u32::MAX => return raise(branch(warp, level), times[0]),
                1 | 2 => raise(branch(warp, level), times[level as usize]),
                _ => {}
            }
            slot = &mut node.children[branch(warp, level)];
        }
    }
}

fn branch(key: u64, level: u32) -> usize {
    (key >> (BITS * level)) as usize % BRANCHES
}

fn is_same(a: &Option<Rc<Node>>, b: &Option<Rc<Node>>) -> bool {
    a.as_ref().map(Rc::as_ptr) == b.as_ref().map(Rc::as_ptr)
}

/// Reuses a node of either tree where it can, so that the next join of the two stops there at once.
fn join_trees(target: &mut Option<Rc<Node>>, source: &Option<Rc<Node>>) {
    let (Some(ours), Some(theirs)) = (target.as_ref(), source) else {
        *target = target.take().or_else(|| source.clone());
        return;
    };
    if Rc::ptr_eq(ours, theirs) {
        return;
    }
    let times: [u32; BRANCHES] = std::array::from_fn(|branch| ours.times[branch].max(theirs.times[branch]));
    let (mut is_ours, mut is_theirs, mut changes) = (times == ours.times, times == theirs.times, Vec::new());
    for (branch, (old, other)) in ours.children.iter().zip(&theirs.children).enumerate() {
        if !is_same(old, other) {
            let mut child = old.clone();
            join_trees(&mut child, other);
            (is_ours, is_theirs) = (is_ours && is_same(&child, old), is_theirs && is_same(&child, other));
            changes.push((branch, child));
        }
    }
    if is_theirs {
        target.clone_from(source);
    } else if !is_ours && let Some(node) = target.as_mut().map(Rc::make_mut) {
        node.times = times;
        changes.into_iter().for_each(|(branch, child)| node.children[branch] = child);
    }
}

#[cfg(test)]
#[test]
fn random_joins_match_a_table_of_times() {
    const KEYS: usize = 3 * 1024;
    let mut random = fastrand::Rng::with_seed(1);
    let mut clocks = vec![(VectorClock::default(), vec![0; KEYS]); 6];
    let (mut synced, mut barriers) = ([0; KEYS / 32], [0; 3]);
    for time in 1..400 {
        let warp = 32 * random.usize(..3) + random.usize(..3);
        match random.u8(..8) {
            0 => barriers[warp / 32] = time,
            1 => synced[warp] = time,
            _ => {}
        }
        let times = [time, synced[warp].max(barriers[warp / 32]), barriers[warp / 32]];
        let lanes = [u32::MAX, 1 << random.u32(..3), random.u32(1..)][random.usize(..3)];
        let entry = Entry { warp: 32 * warp as u64, lanes, times, levels: 4 };
        let (clock, table) = match random.bool() {
            true => (entry.into(), (0..KEYS as u64).map(|key| entry.time_of(key)).collect()),
            false => clocks[random.usize(..6)].clone(),
        };
        let (ours, wanted) = &mut clocks[random.usize(..6)];
        ours.join(&clock);
        for (key, (wanted, theirs)) in (0..).zip(wanted.iter_mut().zip(table)) {
            *wanted = theirs.max(*wanted);
            assert!(!ours.covers(key, *wanted) && (*wanted == 0 || ours.covers(key, *wanted - 1)));
        }
    }
}
