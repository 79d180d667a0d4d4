//! The one thread that waits for the device on behalf of all promises.
//!
//! It polls, because a thread blocked on one event could not report another, or be stopped at exit.

use std::sync::{Condvar, Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

struct Watch {
    key: Option<usize>,
    is_over: Box<dyn Fn() -> bool + Send>,
    wake: Box<dyn FnOnce() + Send>,
}

struct Watches {
    watches: Vec<Watch>,
    newest: Option<Instant>,
    exiting: bool,
}

static STATE: Mutex<Watches> = Mutex::new(Watches { watches: Vec::new(), newest: None, exiting: false });
static CHANGED: Condvar = Condvar::new();

/// How long to sleep between polls. It adds at most a few percent to the wait so far.
pub fn pause_after(waited: Duration) -> Duration {
    (waited / 32).clamp(Duration::from_micros(10), Duration::from_millis(1))
}

/// Calls `wake` once `is_over` gives true, or as soon as another watch has the same key.
pub fn watch(
    key: Option<usize>,
    is_over: impl Fn() -> bool + Send + 'static,
    wake: impl FnOnce() + Send + 'static,
) {
    static START: Once = Once::new();
    START.call_once(|| {
        std::thread::Builder::new().name("cuda-watch".into()).spawn(run).expect("a thread can be started");
        // SAFETY: the addon is never unloaded. Handlers run in reverse, so this precedes the driver's own.
        #[cfg(unix)]
        unsafe {
            libc::atexit(stop)
        };
    });
    let mut state = lock();
    state.watches.extract_if(.., |watch| key.is_some() && watch.key == key).for_each(|watch| (watch.wake)());
    state.watches.push(Watch { key, is_over: Box::new(is_over), wake: Box::new(wake) });
    state.newest = Some(Instant::now());
    CHANGED.notify_one();
}

/// Keeps the thread out of a driver that is being torn down. Windows ends threads before that.
#[cfg(unix)]
extern "C" fn stop() {
    lock().exiting = true;
}

fn lock() -> MutexGuard<'static, Watches> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn run() {
    let mut state = lock();
    while !state.exiting {
        state.watches.extract_if(.., |watch| (watch.is_over)()).for_each(|watch| (watch.wake)());
        state = match state.newest.filter(|_| !state.watches.is_empty()) {
            Some(newest) => {
                // A timed wait on a condition variable takes at least 15 ms on Windows, where a sleep is prompt.
                drop(state);
                std::thread::sleep(pause_after(newest.elapsed()));
                lock()
            }
            None => CHANGED.wait(state).unwrap_or_else(PoisonError::into_inner),
        };
    }
}
