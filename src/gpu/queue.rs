//! The runtime's side of a stream: it turns commands into work, and hands that to the ring.

use std::any::Any;
use std::cell::Cell;
use std::sync::Arc;

use model::Result;
use model::backend::{Command, Event, Fault, Precision, Queue};

use super::commands::work_for;
use super::device::Gpu;
use super::event::GpuEvent;
use super::fill::Fills;
use super::stream::FAULT;
use super::submission::{self, Producer, Sender, StreamState, Work};

pub struct GpuQueue {
    gpu: &'static Gpu,
    fills: &'static Fills,
    producer: Producer<Sender>,
    /// How many callbacks of other libraries have the stream.
    loans: Cell<u32>,
    has_had_work: Cell<bool>,
}

impl GpuQueue {
    pub fn new(gpu: &'static Gpu, fills: &'static Fills) -> Self {
        let stream = StreamState::new(gpu.context, &gpu.events, &gpu.spare_streams, &gpu.activity);
        Self {
            gpu,
            fills,
            producer: gpu.ring.open(stream),
            loans: Cell::new(0),
            has_had_work: Cell::new(false),
        }
    }

    #[inline(always)]
    fn push(&self, work: Work) -> Result<()> {
        self.producer.push(work)?;
        if !self.has_had_work.replace(true) {
            self.gpu.restock_streams();
        }
        while self.loans.get() > 0 && !self.producer.is_drained() {
            std::thread::yield_now();
        }
        Ok(())
    }
}

impl Queue for GpuQueue {
    unsafe fn submit(&self, command: &Command) -> Result<()> {
        // SAFETY: the caller keeps all that the command names alive and in range.
        let work = unsafe { work_for(command, self.fills) };
        let sequel = work.sequel();
        self.push(work)?;
        sequel.map_or(Ok(()), |sequel| self.push(sequel))
    }

    fn record(&self, precision: Precision) -> Result<Arc<dyn Event>> {
        let event = Arc::new(GpuEvent::new(precision));
        self.push(Work::Record(event.clone())).map(|()| event as _)
    }

    fn wait_for(&self, event: &Arc<dyn Event>) -> Result<()> {
        let event: Arc<dyn Any + Send + Sync> = event.clone();
        let event = event.downcast::<GpuEvent>().expect("the runtime gives a backend only its own events");
        event.note_awaited();
        self.push(Work::WaitFor(event))
    }

    fn is_full(&self) -> bool {
        self.producer.is_full()
    }

    fn is_idle(&self) -> bool {
        if !self.producer.is_drained() {
            submission::share_core();
            return false;
        }
        let is_idle = self.producer.stream().is_idle();
        if is_idle {
            self.producer.end_burst();
            self.producer.stream().end_burst();
        }
        is_idle
    }

    fn is_sent(&self) -> bool {
        submission::share_core();
        self.producer.is_drained()
    }

    /// It leaves the context current, which is where libraries on the CUDA runtime look for their device.
    fn lend(&self) -> Result<u64> {
        let _current = self.gpu.context.enter();
        let driver = self.producer.stream().driver()?;
        self.loans.set(self.loans.get() + 1);
        self.gpu.activity.set_lent(driver, true);
        Ok(driver.handle() as u64)
    }

    fn take_back(&self) {
        self.loans.set(self.loans.get() - 1);
        let driver = self.producer.stream().driver().expect("lending it made it");
        self.gpu.activity.set_lent(driver, self.loans.get() > 0);
    }

    fn take_fault(&self) -> Option<Fault> {
        let error = FAULT.get().cloned().or_else(|| self.producer.stream().take_refusal());
        error.map(|error| Fault { error, command: None })
    }
}
