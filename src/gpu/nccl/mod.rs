//! Communicators, on NCCL.
//!
//! They are non-blocking, so a call only starts NCCL's own thread on queuing the work. The stream's later work
//! stays in the ring until that is done. A watchdog thread for each communicator follows the work that is out,
//! and aborts it when NCCL reports a lost rank or the timeout passes, since its kernels would spin for ever.

mod library;

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock, mpsc};
use std::time::{Duration, Instant};

use compile::toolkit::Target;
use model::backend::{Event, LibraryCall};
use model::collective::{Collective, Communicator, ID_BYTES, Membership};
use model::{Address, Error, Result};
use parking_lot::{Condvar, Mutex};

use self::library::{Comm, Config, IN_PROGRESS, Nccl, UniqueId};
use super::activity::Pause;
use super::device::Gpu;
use super::driver::Shared;
use super::exit;
use super::stream::is_captured;

const WATCH_INTERVAL: Duration = Duration::from_millis(20);
const JOIN_POLL_INTERVAL: Duration = Duration::from_millis(2);
/// NCCL's thread mostly queues work within this, which is less than it takes to come back to it later.
const QUEUING_SPIN: Duration = Duration::from_micros(200);
/// A rank that leaves gives what it has sent this long to go out.
const LEAVING_PATIENCE: Duration = Duration::from_millis(500);
const ABORT_PATIENCE: Duration = Duration::from_secs(2);

pub fn unique_id(target: &Target) -> Result<[u8; ID_BYTES]> {
    let (nccl, mut id) = (Nccl::get(target)?, UniqueId([0; ID_BYTES]));
    // SAFETY: the id has somewhere to go.
    nccl.check(unsafe { (nccl.get_unique_id)(&mut id) }).map(|()| id.0)
}

/// Blocks until all ranks have joined, or the timeout has passed.
pub(super) fn join(gpu: &'static Gpu, membership: Membership) -> Result<Arc<dyn Communicator>> {
    let nccl = Nccl::get(&Target::of(&gpu.info))?;
    let Membership { id, rank, size, .. } = membership;
    let (mut comm, detour) = (std::ptr::null_mut(), (gpu.activity.detour(), Instant::now()));
    let (running, current) = (exit::hold_off(), gpu.context.enter());
    // SAFETY: the context is current, and the configuration has the size that it states.
    nccl.check(unsafe {
        (nccl.init_rank)(&mut comm, size as _, UniqueId(id), rank as _, &mut Config::for_ranks(size))
    })?;
    drop((current, running));

    let state = RankState { comm: Some(Shared(comm)), detour: Some(detour), ..RankState::default() };
    let rank = Arc::new(Rank {
        gpu,
        nccl,
        membership,
        state: Mutex::new(state),
        changed: Condvar::new(),
        failure: OnceLock::new(),
    });
    // From here on, dropping this has the watchdog abort the communicator.
    let (communicator, watchdog) = (NcclCommunicator(rank.clone()), rank.clone());
    let spawned = std::thread::Builder::new().name("cuda-nccl".into()).spawn(move || watchdog.serve());
    spawned.map_err(|error| {
        Error::cuda("CUDA_ERROR_OPERATING_SYSTEM", format!("cannot start a thread: {error}"))
    })?;
    while rank.is_busy(&mut rank.state.lock()) {
        std::thread::sleep(JOIN_POLL_INTERVAL);
    }
    communicator.check().map(|()| Arc::new(communicator) as _)
}

struct NcclCommunicator(Arc<Rank>);

struct Rank {
    gpu: &'static Gpu,
    nccl: &'static Nccl,
    membership: Membership,
    /// Each call into NCCL holds this, but for the abort, which takes the communicator out first.
    state: Mutex<RankState>,
    changed: Condvar,
    /// It is set under that lock, but read without it: each collective asks, and must not wait for the last.
    failure: OnceLock<Error>,
}

#[derive(Default)]
struct RankState {
    comm: Option<Shared<Comm>>,
    /// It is held while NCCL's thread is at work, since that may load kernels and so block the driver. It
    /// comes with the time at which that work began.
    detour: Option<(Pause, Instant)>,
    has_joined: bool,
    /// A call that was only captured does not count.
    has_run: bool,
    /// The start and end of each piece of work that is out.
    watched: VecDeque<(Arc<dyn Event>, Arc<dyn Event>)>,
    is_dropped: bool,
}

impl Rank {
    fn check(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// Whether NCCL may yet queue something. It notes any failure that it finds.
    fn is_busy(&self, state: &mut RankState) -> bool {
        let Some(comm) = state.comm.filter(|_| self.failure.get().is_none()) else {
            return !state.watched.is_empty() && !self.membership.status.is_closed.load(Ordering::Acquire);
        };
        // SAFETY: the communicator is alive while it is in the state.
        let code = unsafe { self.nccl.state(comm.0) };
        if let Err(error) = self.nccl.check(code) {
            self.fail(state, error);
            return self.is_busy(state);
        }
        if code != IN_PROGRESS {
            state.detour = None;
            return false;
        }
        let (_, began) = state.detour.get_or_insert_with(|| (self.gpu.activity.detour(), Instant::now()));
        self.time_out_since(*began, state);
        true
    }

    fn time_out_since(&self, start: Instant, state: &RankState) {
        let timeout = self.membership.timeout;
        if self.failure.get().is_none() && start.elapsed() > timeout {
            let what =
                if state.has_joined { "another rank did not take part" } else { "not all ranks joined" };
            let message = format!("{what} within the timeout of {} ms", timeout.as_millis());
            self.fail(state, Error::cuda("NCCL_TIMEOUT", message));
        }
    }

    /// Has the next wait report the failure, if there is one.
    fn report(&self, state: &RankState) {
        if self.failure.get().is_some() && !state.watched.is_empty() {
            let unreported = &self.membership.status.unreported_failure;
            *unreported.lock().expect("nothing panics with it") = self.failure.get().cloned();
        }
    }

    fn fail(&self, state: &RankState, error: Error) {
        let error = error.during(format!("rank {} of {}", self.membership.rank, self.membership.size));
        self.failure.get_or_init(|| error);
        self.report(state);
        self.changed.notify_one();
    }

    fn serve(&self) {
        let (mut state, mut started) = (self.state.lock(), None);
        while self.failure.get().is_none() && !state.is_dropped {
            if state.watched.is_empty() {
                self.changed.wait(&mut state);
                continue;
            }
            self.changed.wait_for(&mut state, WATCH_INTERVAL);
            let _running = exit::hold_off();
            let ended = state.watched.partition_point(|(_, end)| end.is_done());
            started = started.filter(|_| ended == 0);
            state.watched.drain(..ended);
            // A rank that leaves after its last piece of work is no failure, so NCCL is asked only while some is out.
            if let Some((start, _)) = state.watched.front() {
                started = started.or_else(|| start.is_done().then(Instant::now));
                self.is_busy(&mut state);
            }
            started.into_iter().for_each(|started| self.time_out_since(started, &state));
        }
        let is_sound = !self.is_busy(&mut state) && self.failure.get().is_none();
        let comm = state.comm.take().expect("only the watchdog takes it");
        state.detour = None;
        drop(state);
        self.leave(comm.0, is_sound);
    }

    fn leave(&self, comm: Comm, is_sound: bool) {
        let (_detour, _running, _current) =
            (self.gpu.activity.detour(), exit::hold_off(), self.gpu.context.enter());
        // SAFETY: no other thread has the communicator any more.
        unsafe {
            if is_sound {
                let start = Instant::now();
                (self.nccl.finalize)(comm);
                while self.nccl.state(comm) == IN_PROGRESS && start.elapsed() < LEAVING_PATIENCE {
                    std::thread::sleep(JOIN_POLL_INTERVAL);
                }
            }
        }
        // Unlike ncclCommDestroy, the abort waits for no other rank. It stops the kernels at once, but returns only
        // when each graph that captured the communicator has been destroyed.
        let (nccl, context, comm, (ended, end)) =
            (self.nccl, self.gpu.context, Shared(comm), mpsc::channel::<()>());
        let _ = std::thread::Builder::new().name("cuda-nccl".into()).spawn(move || {
            let (_ended, _current) = (ended, context.enter());
            // SAFETY: no other thread has the communicator any more.
            unsafe { (nccl.abort)(comm.get()) };
        });
        let _ = end.recv_timeout(ABORT_PATIENCE);
        self.membership.status.is_closed.store(true, Ordering::Release);
    }
}

impl Communicator for NcclCommunicator {
    fn check(&self) -> Result<()> {
        self.0.check()
    }

    fn call(&self, group: Vec<Collective>) -> Arc<dyn LibraryCall> {
        Arc::new(GroupCall { rank: self.0.clone(), group })
    }

    fn watch(&self, start: Arc<dyn Event>, end: Arc<dyn Event>) {
        let mut state = self.0.state.lock();
        state.watched.push_back((start, end));
        if state.watched.len() == 1 {
            // It may have failed while this work was being queued.
            self.0.report(&state);
            self.0.changed.notify_one();
        }
    }
}

impl Drop for NcclCommunicator {
    fn drop(&mut self) {
        self.0.state.lock().is_dropped = true;
        self.0.changed.notify_one();
    }
}

struct GroupCall {
    rank: Arc<Rank>,
    group: Vec<Collective>,
}

impl LibraryCall for GroupCall {
    fn is_ready(&self) -> bool {
        self.rank.is_ready()
    }

    /// The first call may load code.
    fn may_block(&self) -> bool {
        !self.rank.state.lock().has_run
    }

    unsafe fn run(&self, stream: usize, operands: &[Address]) -> Result<()> {
        let (rank, state) = (&self.rank, &mut *self.rank.state.lock());
        rank.check()?;
        let comm = state.comm.expect("the runtime keeps a communicator until its work is done");
        state.has_joined = true;
        // SAFETY: the caller gives a live stream.
        state.has_run = state.has_run || !unsafe { is_captured(stream as _) };
        // SAFETY: the call is ready, so nothing is in progress, and the caller vouches for the operands.
        unsafe { rank.nccl.run_group(comm.0, stream, &self.group, operands) }
            .inspect_err(|error| rank.fail(state, error.clone()))?;
        let start = Instant::now();
        while rank.is_busy(state) && start.elapsed() < QUEUING_SPIN {
            std::hint::spin_loop();
        }
        Ok(())
    }

    fn is_collective(&self) -> bool {
        true
    }

    fn sequel(&self) -> Option<Arc<dyn LibraryCall>> {
        (self.rank.membership.size > 1).then(|| self.rank.clone() as _)
    }
}

/// As a call it does nothing, but holds its stream's later work back until NCCL has queued the group before it.
impl LibraryCall for Rank {
    fn is_ready(&self) -> bool {
        !self.is_busy(&mut self.state.lock())
    }

    unsafe fn run(&self, _: usize, _: &[Address]) -> Result<()> {
        // The watchdog's report reaches the waits for work that it follows.
        if self.state.lock().watched.is_empty() { self.check() } else { Ok(()) }
    }
}
