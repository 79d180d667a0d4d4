//! What waits and other work must know of a context's communicators: their failures, and their open groups.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use model::Error;
use model::collective::Status;

#[derive(Default)]
pub struct CommunicatorState {
    pub statuses: Vec<Arc<Status>>,
    /// These are the ids of the resources whose collectives wait for their group to end.
    pub grouped: Vec<u64>,
}

impl CommunicatorState {
    #[inline]
    pub fn take_failure(&mut self) -> Option<Error> {
        let failure_of =
            |status: &Arc<Status>| status.unreported_failure.lock().expect("nothing panics with it").take();
        // A failure comes before the close, so none is lost with a status that is dropped here.
        let closed: Vec<_> =
            self.statuses.extract_if(.., |status| status.is_closed.load(Ordering::Acquire)).collect();
        closed.iter().chain(&self.statuses).filter_map(failure_of).reduce(|first, _| first)
    }

    pub fn are_all_closed(&self) -> bool {
        self.statuses.iter().all(|status| status.is_closed.load(Ordering::Acquire))
    }
}
