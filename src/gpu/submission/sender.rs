//! Gives the ring's work to the driver, in runs where it can.

use std::collections::VecDeque;
use std::collections::vec_deque::Iter;
use std::iter::once;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use crate::gpu::activity::Activity;
use crate::gpu::driver::PrimaryContext;
use crate::gpu::event::EventPool;
use crate::gpu::spare_streams::SpareStreams;
use crate::gpu::stream::{DriverStream, FAULT};
use model::{Error, Result};
use parking_lot::Mutex;

use super::build::build_graph;
use super::chain::Chain;
use super::lull::Lull;
use super::ring::Sink;
use super::runs::{Run, RunCache, SHORT_RUN, SHORTEST_RUN};
use super::throttle::{DIRECT_LIMIT, THREAD_LIMIT, Throttle};
use super::work::{GpuGraph, Work, record};

/// The other streams get their turn after so many pieces of a graph that has not been built.
const PIECES_PER_TURN: usize = 512;

#[derive(Default)]
pub struct Sender {
    chains: RunCache<Chain>,
    lull: Lull,
}

/// The sender's side of a stream.
pub struct StreamState {
    context: PrimaryContext,
    events: &'static EventPool,
    spares: &'static SpareStreams,
    activity: &'static Activity,
    number: u64,
    /// It is taken at the first work, so that an unused stream costs no spare.
    driver: OnceLock<Arc<DriverStream>>,
    throttle: Mutex<Throttle>,
    /// How many pieces have been sent of the graph at the front of the backlog.
    replayed: AtomicUsize,
    /// The first work that the driver refused on the submission thread, for the next wait to report.
    refusal: Mutex<Option<Error>>,
}

impl StreamState {
    pub fn new(
        context: PrimaryContext,
        events: &'static EventPool,
        spares: &'static SpareStreams,
        activity: &'static Activity,
    ) -> Self {
        static CREATED: AtomicU64 = AtomicU64::new(0);
        let number = CREATED.fetch_add(1, Relaxed);
        Self {
            context,
            events,
            spares,
            activity,
            number,
            driver: OnceLock::new(),
            throttle: Mutex::default(),
            replayed: AtomicUsize::new(0),
            refusal: Mutex::default(),
        }
    }

    /// Whether all that has been sent has ended.
    pub fn is_idle(&self) -> bool {
        self.driver.get().is_none_or(|driver| driver.is_idle())
    }

    /// The stream must be idle, with nothing in the ring.
    pub fn end_burst(&self) {
        self.throttle.lock().start_over();
    }

    pub fn take_refusal(&self) -> Option<Error> {
        self.refusal.lock().take()
    }

    /// Only the holder of the ring's lock, or a producer whose work has all been sent, may call it first.
    #[inline]
    pub fn driver(&self) -> Result<&DriverStream> {
        if let Some(driver) = self.driver.get() {
            return Ok(driver);
        }
        let driver = Arc::new(self.spares.take()?);
        self.activity.add_stream(Arc::downgrade(&driver));
        Ok(self.driver.get_or_init(|| driver))
    }

    #[inline]
    fn needs_new_stream(&self) -> bool {
        self.driver.get().is_none() && self.spares.is_empty()
    }

    #[inline]
    fn can_take(&self, work: &Work, limit: u64) -> bool {
        work.is_ready()
            && !(work.runs_kernels() && self.activity.is_paused())
            && self.driver.get().is_none_or(|driver| self.throttle.lock().has_room(driver, limit))
    }

    /// The work as a run of its own, if it is a launch that a graph can hold. A borrower may be capturing the
    /// stream, which the launch of a graph would spoil.
    #[inline]
    fn lone_run(&self, work: &Work) -> Option<Run> {
        let launch = work
            .as_launch()
            .filter(|_| self.driver.get().is_some_and(|driver| !driver.is_lent.load(Relaxed)))?;
        Some(Run::lone(self.number, launch.number_in_a_graph()?, launch.setup.cooperative))
    }

    #[inline]
    fn send(&self, work: &Work) -> Result<()> {
        let (driver, weight) = (self.driver()?, work.weight());
        work.send(self.events, driver)?;
        self.throttle.lock().count(self.events, driver, weight)
    }

    /// Nobody is there to take an error, so it is kept, and those who wait for the work are let go.
    fn send_or_keep_error(&self, work: &Work) {
        let sent = FAULT.get().cloned().map_or_else(|| Error::catching_panics(|| self.send(work)), Err);
        let Err(error) = sent else { return };
        let error = match work {
            Work::Launch(launch) if !error.is_fatal() => error.during(launch.kernel_name()),
            _ => error,
        };
        self.keep(error.clone());
        if let Work::Record(event) = work {
            event.note_sent(Err(error));
        }
    }

    /// Sends the next of a graph's pieces, and gives whether those were the last.
    fn replay(&self, graph: &GpuGraph) -> bool {
        let first = self.replayed.load(Relaxed);
        let turn = graph.pieces[first..].iter().take(PIECES_PER_TURN);
        let sent = turn.take_while(|piece| FAULT.get().is_none() && self.can_take(piece, THREAD_LIMIT));
        let next = first + sent.map(|piece| self.send_or_keep_error(piece)).count();
        let is_done = next == graph.pieces.len();
        self.replayed.store(if is_done { 0 } else { next }, Relaxed);
        is_done
    }

    fn keep(&self, error: Error) {
        if error.is_fatal() {
            FAULT.get_or_init(|| error);
        } else {
            self.refusal.lock().get_or_insert(error);
        }
    }
}

impl Drop for StreamState {
    fn drop(&mut self) {
        self.activity.keep_while_busy(self.driver.take());
    }
}

impl Sender {
    pub fn forget_kernels(&mut self, numbers: Range<u64>) {
        self.chains.forget(numbers);
    }

    #[inline]
    fn is_due(&self, run: &Run) -> bool {
        self.chains.is_due(run) && self.lull.is_worth_trying()
    }

    /// Builds the run's graph if that is due and the device falls idle, and gives whether it did.
    fn build_if_due(&mut self, stream: &StreamState, run: &Run, backlog: Iter<Work>) -> bool {
        if !self.is_due(run) || !self.lull.wait(|| stream.activity.is_surely_idle()) {
            return false;
        }
        let (launches, _current) =
            (backlog.take(run.pieces).filter_map(Work::as_launch), stream.context.enter());
        self.chains.add(run, Chain::build(stream.context, launches).ok());
        true
    }

    /// Sends a launch of a user's graph, whole or in pieces, and gives whether all of it has gone.
    fn send_captured(&mut self, stream: &StreamState, work: &Work, graph: &GpuGraph) -> bool {
        let is_untouched = stream.replayed.load(Relaxed) == 0;
        let is_idle = || stream.activity.is_surely_idle();
        if is_untouched
            && !graph.is_built()
            && (is_idle() || self.lull.is_worth_trying() && self.lull.wait(is_idle))
            && FAULT.get().is_none()
            // If the driver refuses, the pieces go singly, and so the one at fault is named.
            && let Ok(built) = build_graph(stream.context, stream.events, &graph.pieces)
        {
            graph.executable.get_or_init(|| built);
        }
        if is_untouched && graph.is_built() {
            stream.send_or_keep_error(work);
            return true;
        }
        stream.replay(graph)
    }

    /// Sends the run at the front of a backlog, or else its first piece, and says how many pieces that was.
    fn send_run(&mut self, stream: &StreamState, backlog: Iter<Work>, room: usize) -> usize {
        let run = Run::find(stream.number, backlog.clone().map(Work::as_piece), room);
        let pieces = run.as_ref().map_or(1, |run| run.pieces);
        if let Some(run) = run {
            self.build_if_due(stream, &run, backlog.clone());
            if self.send_as_graph(stream, &run, backlog.clone()) {
                return pieces;
            }
        }
        if pieces <= SHORT_RUN {
            // One by one, a launch that the driver refuses is found and named.
            backlog.take(pieces).for_each(|work| stream.send_or_keep_error(work));
            return pieces;
        }
        let (mut rest, mut sent) = (backlog, 0);
        while sent < pieces {
            let part = self.send_run(stream, rest.clone(), SHORT_RUN.min(pieces - sent));
            rest.nth(part - 1);
            sent += part;
        }
        pieces
    }

    /// Gives false if none of the run has been sent.
    fn send_as_graph<'a>(
        &mut self,
        stream: &StreamState,
        run: &Run,
        backlog: impl Iterator<Item = &'a Work> + Clone,
    ) -> bool {
        let pieces = || backlog.clone().take(run.pieces);
        let launches = || pieces().filter_map(Work::as_launch);
        let (Ok(driver), _current) = (stream.driver(), stream.context.enter()) else { return false };
        let Some(chain) = self.chains.graph(run) else {
            return false;
        };
        // SAFETY: the cache keeps a chain under the kernels that it was built with.
        if unsafe { chain.launch(driver, launches()) }.is_err() {
            return false;
        }
        // However short it is, a graph takes more of the driver's queue than a launch.
        let weight = pieces().map(Work::weight).sum::<u64>().max(SHORTEST_RUN as u64);
        let counted = stream.throttle.lock().count(stream.events, driver, weight);
        let events =
            pieces().filter_map(|work| if let Work::Record(event) = work { Some(&**event) } else { None });
        record(stream.events, driver, events).and(counted).unwrap_or_else(|error| stream.keep(error));
        true
    }
}

impl Sink for Sender {
    type Stream = StreamState;
    type Work = Work;

    #[inline]
    fn bytes(work: &Work) -> u64 {
        work.bytes()
    }

    #[inline]
    fn send_now(&mut self, stream: &StreamState, work: &Work) -> Result<bool> {
        let may_block = work.may_block() || stream.needs_new_stream() || stream.activity.is_detoured();
        if may_block || !stream.can_take(work, DIRECT_LIMIT) {
            return Ok(false);
        }
        match stream.lone_run(work) {
            // Building a graph and its first launch may block, so they are left to the thread.
            Some(run) if self.is_due(&run) => Ok(false),
            Some(run) if self.send_as_graph(stream, &run, once(work)) => Ok(true),
            _ => stream.send(work).map(|()| true),
        }
    }

    fn send_some(&mut self, stream: &StreamState, backlog: &VecDeque<Work>, position: u32) -> usize {
        // After a fault the runtime takes all work to have ended, so the modules that it names may be gone.
        if FAULT.get().is_some() {
            backlog.iter().for_each(|work| stream.send_or_keep_error(work));
            return backlog.len();
        }
        if !stream.can_take(&backlog[0], THREAD_LIMIT) {
            return 0;
        }
        if let Some(graph) = backlog[0].as_graph() {
            return usize::from(self.send_captured(stream, &backlog[0], graph));
        }
        // Otherwise the thread launches no lone graphs: keeping up that way, it would never have a run to send.
        let built = stream.lone_run(&backlog[0]).filter(|run| self.build_if_due(stream, run, backlog.iter()));
        if built.is_some_and(|run| self.send_as_graph(stream, &run, backlog.iter())) {
            return 1;
        }
        let room = if stream.activity.is_paused() { 1 } else { Run::room_at(position) };
        self.send_run(stream, backlog.iter(), room)
    }
}
