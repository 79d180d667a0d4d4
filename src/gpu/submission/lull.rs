//! Finds a moment with no kernel running, to build a graph in. Beside a kernel the driver may wait for it to end,
//! and that kernel may itself be waiting for work in the ring.

use std::time::{Duration, Instant};

use super::ring::share_core;

/// Kernels that are short enough to gain from a graph drain within this time.
const LONGEST_WAIT: Duration = Duration::from_millis(1);

/// A wait holds up every stream, so after one that was in vain the next comes ever later.
const FIRST_REST: Duration = Duration::from_millis(8);
const LONGEST_REST: Duration = Duration::from_millis(512);

pub struct Lull {
    next_try: Instant,
    rest: Duration,
}

impl Default for Lull {
    fn default() -> Self {
        Self { next_try: Instant::now(), rest: FIRST_REST }
    }
}

impl Lull {
    pub fn is_worth_trying(&self) -> bool {
        Instant::now() >= self.next_try
    }

    /// Gives whether the device has become idle. Nothing may be sent meanwhile.
    pub fn wait(&mut self, is_idle: impl Fn() -> bool) -> bool {
        let deadline = Instant::now() + LONGEST_WAIT;
        while !is_idle() {
            if Instant::now() >= deadline {
                self.next_try = Instant::now() + self.rest;
                self.rest = LONGEST_REST.min(2 * self.rest);
                return false;
            }
            share_core();
        }
        self.rest = FIRST_REST;
        true
    }
}

#[cfg(test)]
#[test]
fn waits_in_vain_grow_rarer_until_one_succeeds() {
    let mut lull = Lull::default();
    assert!(lull.is_worth_trying());
    for rest in [8, 16, 32, 64, 128, 256, 512, 512].map(Duration::from_millis) {
        let start = Instant::now();
        assert!(!lull.wait(|| false));
        assert!(lull.next_try >= start + rest && lull.next_try <= Instant::now() + rest);
    }
    assert!(lull.wait(|| true));
    assert_eq!(lull.rest, FIRST_REST);
}
