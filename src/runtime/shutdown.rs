//! Letting go of everything when a thread or page ends, whatever it has in flight.

use std::time::{Duration, Instant};

use super::context::Context;
use super::stream::Fence;
use super::{Runtime, watcher};

/// How long an ending thread waits for a GPU that uses its pinned memory. After that the driver still holds
/// the pages, so a late write harms nothing.
const PINNED_PATIENCE: Duration = Duration::from_secs(1);

impl Drop for Runtime {
    fn drop(&mut self) {
        for context in &self.contexts {
            context.streams().iter().for_each(|stream| stream.queue.cancel());
        }
        self.handles.remove_where(&*self.host, |_| true);
        self.contexts.iter().for_each(|context| close(context));
    }
}

fn close(context: &Context) {
    drop(context.recording.take());
    context.plans.take();
    context.addresses.clear();

    let mut leftovers: Vec<Box<dyn Send>> = Vec::new();
    let mut host_memory = Vec::new();
    let start = Instant::now();
    for remains in context.graveyard.borrow_mut().drain() {
        while remains.host_memory.is_some() && !remains.usage.is_idle() && start.elapsed() < PINNED_PATIENCE {
            std::thread::sleep(watcher::pause_after(start.elapsed()));
        }
        leftovers.push(remains.object);
        host_memory.extend(remains.host_memory);
    }
    leftovers.extend(context.pool.borrow_mut().drain().map(|memory| memory as Box<dyn Send>));
    leftovers.extend(context.bounce.borrow_mut().drain().map(|memory| memory as Box<dyn Send>));

    let ends = context.ends();
    if ends.iter().all(Fence::is_done) {
        drop(leftovers);
    } else {
        // Dropping can wait for other threads' work, which the watcher must not.
        let events = ends.iter().filter_map(|end| end.event().ok().flatten()).collect();
        watcher::watch(
            events,
            Box::new(move || drop(std::thread::Builder::new().spawn(move || drop(leftovers)))),
        );
    }
    host_memory.into_iter().for_each(|reference| context.host.release(reference));
}
