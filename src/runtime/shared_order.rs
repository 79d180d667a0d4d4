//! The order of several threads' work on shared memory.
//!
//! Each thread that holds it has a `Resource` of its own, with its own record of its own streams. It cannot ask
//! another thread's streams how far they are, so each piece of work on shared memory is followed by an event,
//! which is published with the memory. Others wait for those events as they would for their own streams' positions.

use model::{Access, Result};
use parking_lot::{ReentrantMutex, ReentrantMutexGuard};

use super::resource::{Resource, ResourceManager, Use, all_uses};
use super::stream::{Fence, Stream};
use super::usage::Fences;

/// It is held from when work on shared memory is ordered until it is published, so that all threads agree on
/// one order. With a lock for each array, work on two could deadlock.
static TURN: ReentrantMutex<()> = ReentrantMutex::new(());

pub type Turn = ReentrantMutexGuard<'static, ()>;

/// Gives nothing unless some of the uses are shared.
#[inline(always)]
pub fn take_turn(resources: &ResourceManager, uses: &[Use]) -> Option<Turn> {
    let is_shared =
        !resources.shared.borrow().is_empty() && uses.iter().any(|used| used.0.shared.get().is_some());
    is_shared.then(|| TURN.lock())
}

/// Makes `stream` wait for the conflicting work of other threads.
pub fn order(_: &Turn, stream: &Stream, uses: &[Use]) -> Result<()> {
    all_uses(uses, |resource, access| {
        let Some(shared) = resource.shared_memory() else { return Ok(()) };
        shared
            .work
            .lock()
            .conflicts(Some(stream.number()), access)
            .try_for_each(|event| stream.queue.wait_for(event))
    })
}

/// Tells other threads of the last work on `stream`, which `order` came before.
pub fn publish(_: &Turn, stream: &Stream, uses: &[Use]) -> Result<()> {
    let event = stream.mark_end()?;
    all_uses(uses, |resource, access| {
        if let Some(shared) = resource.shared_memory() {
            shared.work.lock().publish(stream.number(), access, event.clone());
        }
        if access == Access::Write && resource.shared.get().is_some() {
            stream.last_shared_write.set(stream.position());
        }
        Ok(())
    })
}

/// Gives the work of all threads that this access must wait for, if the memory is shared.
pub fn conflicts(resource: &Resource, access: Access) -> Result<Fences> {
    let Some(shared) = resource.shared_memory() else { return Ok(Fences::new()) };
    let events: Vec<_> = shared.work.lock().conflicts(None, access).cloned().collect();
    events.into_iter().map(|event| Fence::at_event(resource.manager.backend(), event)).collect()
}
