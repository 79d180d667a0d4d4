//! A queue, with a count of how far its work has got.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use model::backend::{Backend, Event, Fault, Precision, Queue};
use model::{Error, Result};

use super::label::{Label, Reach};

/// Marks are queried, and so dropped, once for each this many.
const MARKS_BETWEEN_QUERIES: usize = 256;
const LAUNCHES_REMEMBERED: usize = 32;

/// Each piece of work takes the next position, from 1. A position is only a number until somebody needs
/// to wait for it, so a program that never does pays for no event.
pub struct Stream {
    pub(super) queue: Box<dyn Queue>,
    bit: u64,
    number: u64,
    submitted: Cell<u64>,
    /// Work up to here is known to have ended.
    completed: Cell<u64>,
    /// Events after some of the positions past `completed`, in order.
    marks: RefCell<VecDeque<Mark>>,
    /// Somebody waits for the last position, so it must be marked before more work hides it.
    mark_wanted: Cell<bool>,
    kernel_positions: Cell<KernelPositions>,
    /// The latest kernels and their positions, to name in a fault.
    launches: RefCell<VecDeque<(Rc<str>, u64)>>,
    commands: Cell<u64>,
    /// The queue's next fault, which belongs to a later command than has been asked about.
    next_fault: RefCell<Option<Fault>>,
    /// The position of the last write to memory that other threads share.
    pub(super) last_shared_write: Cell<u64>,
    /// How many promises in a row have waited long for it.
    pub(super) long_waits: Cell<u32>,
    /// Its user has freed it, and it is kept until its work is done.
    pub(super) is_freed: Cell<bool>,
}

struct Mark {
    position: u64,
    event: Arc<dyn Event>,
}

/// The positions of the last kernel, and of the last that can load pointers from memory.
#[derive(Clone, Copy, Default)]
pub struct KernelPositions {
    pub any: u64,
    pub loading_pointers: u64,
}

/// A point in a stream's work.
#[derive(Clone)]
pub struct Fence {
    pub stream: Rc<Stream>,
    pub position: u64,
}

impl Stream {
    pub(super) fn new(backend: &dyn Backend, bit_index: u32) -> Result<Rc<Self>> {
        static CREATED: AtomicU64 = AtomicU64::new(0);
        Ok(Rc::new(Self {
            number: CREATED.fetch_add(1, Relaxed),
            last_shared_write: Cell::new(0),
            queue: backend.create_queue()?,
            bit: 1 << bit_index,
            submitted: Cell::new(0),
            completed: Cell::new(0),
            marks: RefCell::default(),
            mark_wanted: Cell::new(false),
            kernel_positions: Cell::default(),
            launches: RefCell::default(),
            commands: Cell::new(0),
            next_fault: RefCell::default(),
            long_waits: Cell::new(0),
            is_freed: Cell::new(false),
        }))
    }

    /// It is unique in the process.
    pub(super) fn number(&self) -> u64 {
        self.number
    }

    /// Stands for the stream in a set. Where two streams share one, they only wait more than they need.
    #[inline]
    pub(super) fn bit(&self) -> u64 {
        self.bit
    }

    #[inline]
    pub(super) fn position(&self) -> u64 {
        self.submitted.get()
    }

    /// The end of the work queued so far.
    #[inline]
    pub(super) fn end(self: &Rc<Self>) -> Fence {
        Fence { stream: self.clone(), position: self.position() }
    }

    /// Queues one piece of work. With `mark_each`, later waits can tell it from the piece before.
    #[inline(always)]
    pub(super) fn push(&self, mark_each: bool, work: impl FnOnce(&dyn Queue) -> Result<()>) -> Result<()> {
        if self.mark_wanted.get() {
            self.event_after(self.position())?;
        } else if mark_each {
            self.mark_after(self.position(), Precision::Loose)?;
        }
        work(&*self.queue)?;
        self.submitted.set(self.position() + 1);
        Ok(())
    }

    /// Queues an event that notes the time. It takes a position, and is that position's mark.
    pub(super) fn record_timed(&self) -> Result<Arc<dyn Event>> {
        let event = self.queue.record(Precision::Timed)?;
        self.submitted.set(self.position() + 1);
        self.add_mark(event.clone());
        Ok(event)
    }

    /// An event that follows the work that has just been queued.
    pub(super) fn mark_end(&self) -> Result<Arc<dyn Event>> {
        let event = self.queue.record(Precision::Loose)?;
        self.add_mark(event.clone());
        Ok(event)
    }

    /// An event that follows `position`, or none if that is known to be done.
    pub(super) fn event_after(&self, position: u64) -> Result<Option<Arc<dyn Event>>> {
        self.mark_after(position, Precision::Exact)?;
        Ok(self.find_mark(position).filter(|_| !self.is_known_done(position)).map(|mark| mark.1))
    }

    #[inline(never)]
    fn mark_after(&self, position: u64, precision: Precision) -> Result<()> {
        if position == self.position() {
            self.mark_wanted.set(false);
        }
        let is_marked = self.marks.borrow().back().is_some_and(|last| last.position >= position);
        if !is_marked && !self.is_known_done(position) {
            self.add_mark(self.queue.record(precision)?);
        }
        Ok(())
    }

    fn add_mark(&self, event: Arc<dyn Event>) {
        if self.marks.borrow().len() % MARKS_BETWEEN_QUERIES == MARKS_BETWEEN_QUERIES - 1 {
            self.catch_up();
        }
        self.mark_wanted.set(false);
        self.marks.borrow_mut().push_back(Mark { position: self.position(), event });
    }

    #[inline]
    pub(super) fn is_known_done(&self, position: u64) -> bool {
        position <= self.completed.get()
    }

    /// Asks the device if need be.
    #[inline]
    pub(super) fn is_done(&self, position: u64) -> bool {
        if !self.is_known_done(position) {
            self.ask_about(position);
        }
        self.is_known_done(position)
    }

    #[inline]
    fn ask_about(&self, position: u64) {
        match self.find_mark(position) {
            Some((marked, event)) if event.is_done() => self.complete(marked),
            Some(_) => {}
            None if self.queue.is_idle() => self.complete(self.position()),
            // Without a mark, a stream that is never idle would never be seen to advance.
            None => self.mark_wanted.set(true),
        }
    }

    pub(super) fn is_idle(&self) -> bool {
        self.is_done(self.position())
    }

    #[inline]
    fn find_mark(&self, position: u64) -> Option<(u64, Arc<dyn Event>)> {
        let marks = self.marks.borrow();
        if marks.back()?.position < position {
            return None;
        }
        let mark = &marks[marks.partition_point(|mark| mark.position < position)];
        Some((mark.position, mark.event.clone()))
    }

    /// Finds the last mark that is done.
    pub(super) fn catch_up(&self) {
        let marks = self.marks.borrow();
        let last_done = marks.partition_point(|mark| mark.event.is_done()).checked_sub(1);
        let position = last_done.map(|index| marks[index].position);
        drop(marks);
        position.inspect(|&position| self.complete(position));
    }

    #[inline]
    fn complete(&self, position: u64) {
        self.completed.set(position);
        let mut marks = self.marks.borrow_mut();
        let done = marks.partition_point(|mark| mark.position <= position);
        marks.drain(..done);
    }

    /// Gives the queue's own number for the command that has just been submitted.
    pub(super) fn count_command(&self) -> u64 {
        self.commands.replace(self.commands.get() + 1)
    }

    /// The commands must have ended, and be asked about in order.
    pub(super) fn take_fault_of(&self, command: u64) -> Option<Error> {
        let mut next = self.next_fault.borrow_mut();
        *next = next.take().or_else(|| self.queue.take_fault());
        next.take_if(|fault| fault.command <= Some(command)).map(|fault| fault.error)
    }

    /// Notes what the last piece of work runs.
    #[inline(always)]
    pub(super) fn note_launch(&self, Label { name, reach }: &Label) {
        let (any, before) = (self.position(), self.kernel_positions.get());
        self.kernel_positions.set(match reach {
            Reach::Operands => before,
            Reach::StoresPointers => KernelPositions { any, ..before },
            Reach::LoadsPointers => KernelPositions { any, loading_pointers: any },
        });
        let mut launches = self.launches.borrow_mut();
        match launches.back_mut() {
            Some((last, position)) if Rc::ptr_eq(last, name) => *position = self.position(),
            _ => {
                if launches.len() == LAUNCHES_REMEMBERED {
                    launches.pop_front();
                }
                launches.push_back((name.clone(), self.position()));
            }
        }
    }

    pub(super) fn kernel_positions(&self) -> KernelPositions {
        self.kernel_positions.get()
    }

    /// Follows a wait that found no fault, which clears the launches that had ended by then.
    #[inline]
    pub(super) fn forget_ended_launches(&self) {
        self.launches.borrow_mut().retain(|&(_, position)| !self.is_known_done(position));
    }

    pub(super) fn recent_launches(&self) -> Vec<Rc<str>> {
        self.launches.borrow().iter().map(|launch| launch.0.clone()).collect()
    }
}

impl Fence {
    /// Another thread's event, as the one mark of a stream that takes no work.
    pub fn at_event(backend: &dyn Backend, event: Arc<dyn Event>) -> Result<Self> {
        let stream = Stream::new(backend, 0)?;
        stream.submitted.set(1);
        stream.add_mark(event);
        Ok(stream.end())
    }

    pub fn is_done(&self) -> bool {
        self.stream.is_done(self.position)
    }

    pub fn is_known_done(&self) -> bool {
        self.stream.is_known_done(self.position)
    }

    /// Keeps a later wait for this point from also waiting for work that is queued meanwhile.
    pub fn want_mark(&self) {
        if !self.is_known_done() {
            self.stream.mark_wanted.set(true);
        }
    }

    pub fn event(&self) -> Result<Option<Arc<dyn Event>>> {
        self.stream.event_after(self.position)
    }
}
