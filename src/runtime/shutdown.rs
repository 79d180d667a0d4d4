//! Letting go of everything when a thread or page ends, whatever it has in flight.

use std::rc::Weak;
use std::time::{Duration, Instant};

use super::context::Context;
use super::per_thread::Runtime;
use super::stream::Fence;
use super::watcher;

/// How long an ending thread waits for its pinned memory and its communicators. After that the driver still
/// holds the pages, so a late write harms nothing.
const PATIENCE: Duration = Duration::from_secs(1);

impl Runtime {
    /// `drop_objects` must let go of every array, module and other object of this runtime.
    pub fn shut_down(&self, drop_objects: impl FnOnce()) {
        let contexts = self.contexts.take();
        for context in &contexts {
            context
                .resources
                .shared
                .borrow()
                .values()
                .filter_map(Weak::upgrade)
                .for_each(|resource| resource.note_writes_through_tables());
            context.cancel_unless_owing();
        }
        drop_objects();
        contexts.iter().for_each(|context| context.close());
    }
}

impl Context {
    /// Other threads count on the results of work on shared arrays, and so on all that leads up to it.
    fn owes_results(&self) -> bool {
        self.streams().iter().any(|stream| !stream.is_done(stream.last_shared_write.get()))
    }

    fn cancel_unless_owing(&self) {
        if !self.owes_results() {
            self.streams().iter().for_each(|stream| stream.queue.cancel());
        }
    }

    fn close(&self) {
        drop((self.recording.take(), self.plans.take(), self.bounce.take()));
        self.resources.addresses.clear();

        // The CPU device reads pinned memory in place, and that goes with the thread.
        let start = Instant::now();
        while !self.info().is_gpu
            && self.resources.deferred.borrow().holds_pinned_memory()
            && self.owes_results()
        {
            self.resources.deferred.borrow_mut().release_some();
            std::thread::sleep(watcher::pause_after(start.elapsed()));
        }
        self.cancel_unless_owing();
        let start = Instant::now();
        while self.resources.deferred.borrow().holds_pinned_memory() && start.elapsed() < PATIENCE {
            self.resources.deferred.borrow_mut().release_some();
            std::thread::sleep(watcher::pause_after(start.elapsed()));
        }
        let mut objects: Vec<_> = self.resources.deferred.take().into_objects(self.info().is_gpu).collect();
        objects.extend(self.resources.pool.borrow_mut().drain().map(|memory| memory as Box<dyn Send>));

        let ends = self.ends();
        if ends.iter().all(Fence::is_done) {
            drop(objects);
            // What a rank has sent may still be on its way out.
            while !self.communicators.borrow().are_all_closed() && start.elapsed() < PATIENCE {
                std::thread::sleep(watcher::pause_after(start.elapsed()));
            }
            return;
        }
        let events: Vec<_> = ends.iter().filter_map(|end| end.event().ok().flatten()).collect();
        // Dropping can wait for other threads' work, which the watcher must not.
        let drop_elsewhere = move || drop(std::thread::Builder::new().spawn(move || drop(objects)));
        watcher::watch(None, move || events.iter().all(|event| event.is_done()), drop_elsewhere);
    }
}
