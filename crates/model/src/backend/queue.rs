//! A backend's side of a stream, and the events in it.

use std::any::Any;
use std::sync::Arc;

use super::command::Command;
use crate::{Error, Result};

/// How many bytes of commands a queue holds before it is full.
pub const QUEUE_BYTES: u64 = 32 << 20;

/// Work that runs in order. No method but `cancel` waits for it, and nor does dropping the queue.
pub trait Queue: Send {
    /// # Safety
    /// The memory and modules that the command names must live until it is done, and the ranges of a
    /// copy, fill or library call must lie inside that memory.
    unsafe fn submit(&self, command: &Command) -> Result<()>;

    /// Gives an event that is done once the work queued so far has ended.
    fn record(&self, precision: Precision) -> Result<Arc<dyn Event>>;

    /// Later work starts after the event.
    fn wait_for(&self, event: &Arc<dyn Event>) -> Result<()>;

    /// Whether `QUEUE_BYTES` of work are waiting, so that the caller should pause.
    fn is_full(&self) -> bool;

    /// Whether all work has ended, well or not, with its `printf` output written.
    fn is_idle(&self) -> bool;

    /// The oldest failure of queued work. One that the device survives is given only once.
    fn take_fault(&self) -> Option<Fault>;

    /// Whether the driver has been given all the work.
    fn is_sent(&self) -> bool {
        true
    }

    /// Gives the driver's stream, for another library to queue on. All work must have been sent, and until
    /// `take_back` each call sends its own before it returns. Only a GPU is asked.
    fn lend(&self) -> Result<u64> {
        unimplemented!("only a GPU has other libraries")
    }

    fn take_back(&self) {}

    /// Stops the running and queued work, where the device can, and returns once it has stopped.
    fn cancel(&self) {}
}

pub struct Fault {
    pub error: Error,
    /// Which call of `submit` failed, counted from 0. A GPU cannot tell.
    pub command: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// The event may come a few launches late, if that lets them be sent together.
    Loose,
    Exact,
    /// The event is exact, and notes the time.
    Timed,
}

/// One point in a queue's work.
pub trait Event: Any + Send + Sync {
    /// Whether the work before this point has ended, well or not.
    fn is_done(&self) -> bool;

    /// Both events are timed and done.
    fn milliseconds_since(&self, start: &dyn Event) -> Result<f64>;
}
