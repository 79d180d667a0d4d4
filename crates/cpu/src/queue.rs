//! Each queue has a thread of its own, so it makes progress whatever the others do.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::engine::Engine;
use super::errors::cannot_start_thread;
use super::event::CpuEvent;
use model::Result;
use model::backend::{Command, Event, Fault, Precision, QUEUE_BYTES, Queue};

/// How often a queue that waits for another looks whether it has been reached or cancelled.
const WAIT_STEP: Duration = Duration::from_micros(100);
/// A thread ends after this long without work, so that streams which are merely kept cost nothing.
const IDLE_LIMIT: Duration = Duration::from_millis(200);

enum Work {
    Run(Command<'static>),
    Record(Arc<CpuEvent>),
    WaitFor(Arc<dyn Event>),
}

impl Work {
    fn bytes(&self) -> u64 {
        let params = if let Self::Run(Command::Launch(launch)) = self { launch.params.len() } else { 0 };
        (size_of::<Self>() + params) as u64
    }
}

pub struct CpuQueue(Arc<Shared>);

struct Shared {
    engine: Arc<Engine>,
    state: Mutex<State>,
    has_work: Condvar,
    is_idle: Condvar,
    cancelled: Arc<AtomicBool>,
}

#[derive(Default)]
struct State {
    work: VecDeque<Work>,
    /// The size of `work` and of the piece that is running.
    pending_bytes: u64,
    commands_run: u64,
    faults: VecDeque<Fault>,
    has_thread: bool,
    is_closed: bool,
}

impl CpuQueue {
    pub fn new(engine: Arc<Engine>) -> Self {
        Self(Arc::new(Shared {
            engine,
            state: Mutex::default(),
            has_work: Condvar::new(),
            is_idle: Condvar::new(),
            cancelled: Arc::default(),
        }))
    }

    fn push(&self, work: Work) -> Result<()> {
        let mut state = self.0.state.lock();
        if !state.has_thread {
            let shared = self.0.clone();
            let builder = std::thread::Builder::new().name("cuda-cpu-queue".into());
            builder.spawn(move || shared.serve()).map_err(cannot_start_thread)?;
            state.has_thread = true;
        }
        state.pending_bytes += work.bytes();
        state.work.push_back(work);
        drop(state);
        self.0.has_work.notify_one();
        Ok(())
    }
}

impl Shared {
    fn serve(&self) {
        while let Some(work) = self.next_work() {
            let bytes = work.bytes();
            let (mut outcome, mut recorded) = (None, None);
            match work {
                Work::Run(command) => outcome = Some(self.engine.run(&command, &self.cancelled)),
                Work::Record(event) => recorded = Some(event),
                Work::WaitFor(event) => {
                    while !event.is_done() && !self.cancelled.load(Ordering::Relaxed) {
                        std::thread::sleep(WAIT_STEP);
                    }
                }
            }
            let mut state = self.state.lock();
            if let Some(outcome) = outcome {
                let command = Some(state.commands_run);
                state.faults.extend(outcome.err().map(|error| Fault { error, command }));
                state.commands_run += 1;
            }
            // This is under the lock, so that whoever sees either the last event or the idle queue sees both.
            recorded.inspect(|event| event.complete());
            state.pending_bytes -= bytes;
            if state.pending_bytes == 0 {
                self.is_idle.notify_all();
            }
        }
    }

    /// Sleeps at once: a spin would often hold the very core that the submitting thread needs.
    fn next_work(&self) -> Option<Work> {
        let mut state = self.state.lock();
        let must_wait = |state: &mut State| state.work.is_empty() && !state.is_closed;
        self.has_work.wait_while_for(&mut state, must_wait, IDLE_LIMIT);
        state.has_thread = !state.work.is_empty();
        if !state.has_thread {
            state.work = VecDeque::new();
        }
        state.work.pop_front()
    }
}

impl Queue for CpuQueue {
    unsafe fn submit(&self, command: &Command) -> Result<()> {
        self.push(Work::Run(command.to_owned()))
    }

    fn record(&self, _: Precision) -> Result<Arc<dyn Event>> {
        let event = Arc::<CpuEvent>::default();
        if self.is_idle() {
            event.complete();
        } else {
            self.push(Work::Record(event.clone()))?;
        }
        Ok(event)
    }

    fn wait_for(&self, event: &Arc<dyn Event>) -> Result<()> {
        if event.is_done() { Ok(()) } else { self.push(Work::WaitFor(event.clone())) }
    }

    fn is_full(&self) -> bool {
        self.0.state.lock().pending_bytes >= QUEUE_BYTES
    }

    fn is_idle(&self) -> bool {
        self.0.state.lock().pending_bytes == 0
    }

    fn take_fault(&self) -> Option<Fault> {
        self.0.state.lock().faults.pop_front()
    }

    fn cancel(&self) {
        self.0.cancelled.store(true, Ordering::Relaxed);
        self.0.is_idle.wait_while(&mut self.0.state.lock(), |state| state.pending_bytes != 0);
        self.0.cancelled.store(false, Ordering::Relaxed);
    }
}

impl Drop for CpuQueue {
    fn drop(&mut self) {
        self.0.state.lock().is_closed = true;
        self.0.has_work.notify_one();
    }
}
