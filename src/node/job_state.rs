//! What a JavaScript thread shares with the threads that run its jobs.

use std::any::Any;
use std::sync::Arc;

use model::{Error, Result};
use parking_lot::{Mutex, RwLock};

/// Keeps a thread from ending under its jobs. Exiting during a compile would destroy NVRTC's state beneath it.
#[derive(Clone, Default)]
pub struct Jobs {
    is_stopped: Arc<RwLock<bool>>,
}

impl Jobs {
    /// Waits for the steps that have begun, and cancels the rest.
    pub fn stop(&self) {
        *self.is_stopped.write() = true;
    }

    pub fn step<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let is_stopped = self.is_stopped.read();
        if *is_stopped {
            Err(Error::cuda("CUDA_ERROR_DEINITIALIZED", "the thread is ending"))
        } else {
            work()
        }
    }
}

type Outcome = Result<Box<dyn Any + Send>>;

/// It holds a job's outcome, from when the job ends until JavaScript takes that.
#[derive(Clone, Default)]
pub struct Job(Arc<Mutex<Option<Outcome>>>);

impl Job {
    pub fn run<T: Send + 'static>(&self, work: impl FnOnce() -> Result<T>) {
        *self.0.lock() = Some(Error::catching_panics(|| Ok(Box::new(work()?) as _)));
    }

    pub fn take<T: 'static>(&self) -> Result<T> {
        let outcome = self.0.lock().take().expect("the job has ended");
        Ok(*outcome?.downcast().expect("the job is of this kind"))
    }
}
