//! Events: the driver's, which are pooled, and the runtime's, which exist before the driver hears of them.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use cudarc::driver::sys::{CUevent, CUevent_flags};
use model::Result;
use model::backend::{Event, Precision};
use parking_lot::Mutex;

use super::downcast::own;
use super::driver::{NOT_READY, PrimaryContext, Shared, call, check, get, raw};
use super::stream::{DriverStream, has_ended};
use super::submission;

const EVENTS_KEPT: usize = 4096;

pub struct EventPool {
    context: PrimaryContext,
    /// The first list has the events without timing, and the second those with it.
    spare: [Mutex<Vec<Shared<CUevent>>>; 2],
}

impl EventPool {
    pub fn new(context: PrimaryContext) -> Self {
        Self { context, spare: Default::default() }
    }
}

/// One of the driver's events, which has been recorded.
pub struct DriverEvent {
    pool: &'static EventPool,
    handle: Shared<CUevent>,
    is_timed: bool,
}

impl DriverEvent {
    /// The context must be current.
    pub fn record(pool: &'static EventPool, stream: &DriverStream, is_timed: bool) -> Result<Self> {
        let flags =
            if is_timed { CUevent_flags::CU_EVENT_DEFAULT } else { CUevent_flags::CU_EVENT_DISABLE_TIMING };
        let spare = pool.spare[usize::from(is_timed)].lock().pop();
        // SAFETY: the stream is alive. Waits that were queued for a spare event keep the point that they saw.
        unsafe {
            let handle = spare.map_or_else(|| get!(cuEventCreate(flags as u32)).map(Shared), Ok)?;
            let event = Self { pool, handle, is_timed };
            call!(cuEventRecord(handle.0, stream.handle())).map(|()| event)
        }
    }

    /// The context must be current.
    pub fn has_passed(&self) -> Result<bool> {
        // SAFETY: the event is alive.
        match unsafe { raw!(cuEventQuery(self.handle.0)) } {
            NOT_READY => Ok(false),
            code => check(code, "cuEventQuery").map(|()| true),
        }
    }

    /// The context must be current.
    pub fn hold_back(&self, stream: &DriverStream) -> Result<()> {
        // SAFETY: the stream and the event are alive.
        unsafe { call!(cuStreamWaitEvent(stream.handle(), self.handle.0, 0)) }
    }
}

impl Drop for DriverEvent {
    fn drop(&mut self) {
        let mut spare = self.pool.spare[usize::from(self.is_timed)].lock();
        if spare.len() < EVENTS_KEPT {
            return spare.push(self.handle);
        }
        drop(spare);
        let _current = self.pool.context.enter();
        // SAFETY: nothing uses the handle again. The driver lets a pending record finish.
        unsafe { raw!(cuEventDestroy_v2(self.handle.0)) };
    }
}

pub struct GpuEvent {
    precision: Precision,
    /// A stream waits for it, so it must not come late after all.
    is_awaited: AtomicBool,
    /// It is empty while the record is in the ring. Loose events of one run share the driver's.
    sent: OnceLock<Result<Arc<DriverEvent>>>,
    is_known_done: AtomicBool,
}

impl GpuEvent {
    pub fn new(precision: Precision) -> Self {
        Self { precision, is_awaited: false.into(), sent: OnceLock::new(), is_known_done: false.into() }
    }

    pub fn note_awaited(&self) {
        self.is_awaited.store(true, Relaxed);
    }

    pub fn may_come_late(&self) -> bool {
        self.precision == Precision::Loose && !self.is_awaited.load(Relaxed)
    }

    pub fn is_timed(&self) -> bool {
        self.precision == Precision::Timed
    }

    pub fn sent(&self) -> Option<&Result<Arc<DriverEvent>>> {
        self.sent.get()
    }

    pub fn note_sent(&self, recorded: Result<Arc<DriverEvent>>) {
        self.sent.get_or_init(|| recorded);
    }

    fn driver_event(&self) -> Result<&DriverEvent> {
        self.sent().expect("a done event has been sent").as_deref().map_err(Clone::clone)
    }
}

impl Event for GpuEvent {
    /// An event that could not be recorded counts as done, since that failure is fatal.
    fn is_done(&self) -> bool {
        let is_done = self.is_known_done.load(Relaxed)
            || match self.sent() {
                Some(Ok(event)) => {
                    let (_current, handle) = (event.pool.context.enter(), event.handle.0);
                    // SAFETY: the event is alive.
                    unsafe { has_ended(raw!(cuEventQuery(handle)), || raw!(cuEventSynchronize(handle))) }
                }
                Some(Err(_)) => true,
                None => {
                    submission::share_core();
                    false
                }
            };
        if is_done {
            self.is_known_done.store(true, Relaxed);
        }
        is_done
    }

    fn milliseconds_since(&self, start: &dyn Event) -> Result<f64> {
        let (start, end) = (own::<Self>(start).driver_event()?, self.driver_event()?);
        let (start, end) = (start.handle.0, end.handle.0);
        // The events know their context, so it need not be current. The first version of the call takes five
        // times as long, but drivers before 12.8 have no other.
        // SAFETY: both events are alive.
        unsafe { get!(cuEventElapsedTime_v2(start, end)).or_else(|_| get!(cuEventElapsedTime(start, end))) }
            .map(f64::from)
    }
}
