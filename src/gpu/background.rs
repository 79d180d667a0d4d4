//! Loading on a thread of our own, since the driver loads only on an idle device.

use std::sync::{Arc, OnceLock};

use model::{Error, Result};
use parking_lot::{Condvar, Mutex};
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::activity::Activity;

/// Something that is being loaded, such as a module or an FFT plan.
pub struct Background<T> {
    value: OnceLock<T>,
    attempt: Mutex<Attempt>,
    has_ended: Condvar,
}

#[derive(Default)]
struct Attempt {
    is_running: bool,
    failure: Option<Error>,
}

/// The thread that loads. Each GPU has its own, so that none waits for another's kernels.
#[derive(Default)]
pub struct Preparer(OnceLock<ThreadPool>);

fn start_preparer() -> ThreadPool {
    let builder = ThreadPoolBuilder::new().num_threads(1).stack_size(8 << 20);
    builder.thread_name(|_| "cuda-prepare".into()).build().expect("a thread can be started")
}

impl<T: Send + Sync + 'static> Background<T> {
    pub fn new(value: Option<T>) -> Arc<Self> {
        let value = value.map_or_else(OnceLock::new, OnceLock::from);
        Arc::new(Self { value, attempt: Mutex::default(), has_ended: Condvar::new() })
    }

    /// Begins an attempt, unless one is under way or has succeeded. Kernels that are queued from now on
    /// start after it, as they would if the caller had waited: one of them could keep the device busy for good.
    pub fn start(
        self: &Arc<Self>,
        preparer: &Preparer,
        activity: &'static Activity,
        make: impl FnOnce() -> Result<T> + Send + 'static,
    ) {
        let mut attempt = self.attempt.lock();
        if attempt.is_running || self.value.get().is_some() {
            return;
        }
        attempt.is_running = true;
        let (this, pause) = (self.clone(), activity.pause_kernels());
        preparer.0.get_or_init(start_preparer).spawn(move || {
            let failure = Error::catching_panics(make).map(|value| drop(this.value.set(value))).err();
            *this.attempt.lock() = Attempt { is_running: false, failure };
            this.has_ended.notify_all();
            drop(pause);
        });
    }

    #[inline]
    pub fn get(&self) -> Option<&T> {
        self.value.get()
    }

    /// Whether `outcome` has its answer.
    #[inline]
    pub fn is_settled(&self) -> bool {
        self.get().is_some() || !self.attempt.lock().is_running
    }

    /// The value, or else why the last attempt failed. Call it only once it has been settled.
    #[inline]
    pub fn outcome(&self) -> Result<&T> {
        if let Some(value) = self.get() {
            return Ok(value);
        }
        let failure = self.attempt.lock().failure.clone();
        self.get().ok_or_else(|| failure.expect("an attempt has ended"))
    }

    pub fn wait(&self) -> Result<&T> {
        if self.get().is_none() {
            self.has_ended.wait_while(&mut self.attempt.lock(), |attempt| attempt.is_running);
        }
        self.outcome()
    }
}
