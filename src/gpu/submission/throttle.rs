//! Keeps the driver's own queue from filling up. With 1,021 launches outstanding on a stream, the next one
//! blocks, and so do other threads' calls. So an event is recorded now and then, and sending stops early.

use std::collections::VecDeque;

use crate::gpu::event::{DriverEvent, EventPool};
use crate::gpu::stream::DriverStream;
use model::Result;

/// These count launches. A JavaScript thread stops first, as streams can share one of the driver's queues.
pub const DIRECT_LIMIT: u64 = 256;
pub const THREAD_LIMIT: u64 = 640;
const BETWEEN_CHECKPOINTS: u64 = 128;

#[derive(Default)]
pub struct Throttle {
    sent: u64,
    completed: u64,
    last_checkpoint: u64,
    checkpoints: VecDeque<(u64, DriverEvent)>,
}

impl Throttle {
    #[inline]
    pub fn has_room(&mut self, stream: &DriverStream, limit: u64) -> bool {
        while self.sent - self.completed >= limit {
            let Some((position, event)) = self.checkpoints.front() else { break };
            let _current = stream.context.enter();
            // After a fault nothing blocks any more.
            if !event.has_passed().unwrap_or(true) {
                return false;
            }
            self.completed = *position;
            self.checkpoints.pop_front();
        }
        true
    }

    /// All that was sent has ended. So a short burst needs no event, which would leave a gap between two kernels.
    #[inline]
    pub fn start_over(&mut self) {
        (self.completed, self.last_checkpoint) = (self.sent, self.sent);
        self.checkpoints.clear();
    }

    #[inline]
    pub fn count(&mut self, events: &'static EventPool, stream: &DriverStream, weight: u64) -> Result<()> {
        self.sent += weight;
        if self.sent - self.last_checkpoint >= BETWEEN_CHECKPOINTS {
            let _current = stream.context.enter();
            self.last_checkpoint = self.sent;
            self.checkpoints.push_back((self.sent, DriverEvent::record(events, stream, false)?));
        }
        Ok(())
    }
}
