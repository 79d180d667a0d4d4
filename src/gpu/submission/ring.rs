//! An ordered ring of work from any number of streams, and the thread that serves it.
//!
//! It knows nothing of CUDA. The work travels in one of the standard library's channels, which also does the
//! sleeping and waking. The only other shared state that decides anything is each lane's count of sent bytes.

use std::cell::Cell;
use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, OnceLock, mpsc};
use std::time::{Duration, Instant};

use model::Result;
use model::backend::QUEUE_BYTES;
use parking_lot::{Mutex, MutexGuard};

use crate::gpu::exit;

/// This many pieces of work, each soon after the last, make a burst that is worth waking the thread for.
const BURST_LENGTH: u32 = 4;
const BURST_GAP: Duration = Duration::from_micros(16);

/// Waking takes 40 µs. So the thread stays up a little, and for about as long as the device needs for what it
/// was sent, since a program that waits for one burst tends to follow it with another.
const LEAST_LINGER: Duration = Duration::from_micros(40);
const LINGER_PER_WORK: Duration = Duration::from_micros(8);
const MOST_LINGER: Duration = Duration::from_millis(1);

/// The thread takes no more than this from the channel before it sends some.
const MESSAGES_PER_ROUND: usize = 256;

static HAS_SPARE_CORE: LazyLock<bool> =
    LazyLock::new(|| std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1));

/// Lets the thread run, where a caller that spins for it would hold the only core.
pub fn share_core() {
    if !*HAS_SPARE_CORE {
        std::thread::yield_now();
    }
}

/// Where the work goes. No method may block for long on a producer's thread.
pub trait Sink: Send + 'static {
    type Stream: Send + Sync;
    type Work: Send;

    /// How much memory the work holds. It is never 0.
    fn bytes(work: &Self::Work) -> u64;

    /// Sends on the producer's thread, or gives false if that might block.
    fn send_now(&mut self, stream: &Self::Stream, work: &Self::Work) -> Result<bool>;

    /// Sends the first few of a backlog, and says how many: none if the first has to wait. `position` counts the
    /// work that came before it in this burst.
    fn send_some(&mut self, stream: &Self::Stream, backlog: &VecDeque<Self::Work>, position: u32) -> usize;
}

pub struct Ring<S: Sink> {
    sink: Mutex<S>,
    channel: OnceLock<mpsc::Sender<Message<S>>>,
    lanes_opened: AtomicU64,
    /// It only chooses between two ways that are both right, so a stale value does no harm.
    is_awake: Apart<AtomicBool>,
}

/// Has a cache line to itself.
#[repr(align(128))]
struct Apart<T>(T);

struct Lane<S: Sink> {
    stream: S::Stream,
    sent_bytes: Apart<AtomicU64>,
}

/// Lanes go by number, since two threads that counted references would fight over the count.
enum Message<S: Sink> {
    Work { lane: u64, position: u32, work: S::Work },
    Open(u64, Arc<Lane<S>>),
    Close(u64),
    Wake,
}

/// The end of the ring that one stream's work enters.
pub struct Producer<S: Sink> {
    ring: &'static Ring<S>,
    lane: Arc<Lane<S>>,
    number: Cell<Option<u64>>,
    pushed_bytes: Cell<u64>,
    /// How much work has come since the stream was last seen idle.
    position: Cell<u32>,
    /// How much work has gone straight to the sink in quick succession, and when the last did.
    streak: Cell<(u32, Instant)>,
}

impl<S: Sink> Ring<S> {
    pub fn new(sink: S) -> Self {
        let (lanes_opened, is_awake) = (AtomicU64::new(0), Apart(false.into()));
        Self { sink: Mutex::new(sink), channel: OnceLock::new(), lanes_opened, is_awake }
    }

    pub fn open(&'static self, stream: S::Stream) -> Producer<S> {
        Producer {
            ring: self,
            lane: Arc::new(Lane { stream, sent_bytes: Apart(0.into()) }),
            number: Cell::new(None),
            pushed_bytes: Cell::new(0),
            position: Cell::new(0),
            streak: Cell::new((0, Instant::now())),
        }
    }

    /// Nothing is sent while the guard is held, and producers fill the ring instead.
    pub fn lock(&self) -> MutexGuard<'_, S> {
        self.sink.lock()
    }

    #[inline]
    pub fn try_lock(&self) -> Option<MutexGuard<'_, S>> {
        self.sink.try_lock()
    }

    #[inline]
    fn post(&'static self, message: Message<S>) {
        let channel = self.channel.get_or_init(|| {
            let (sender, receiver) = mpsc::channel();
            let server = Server { ring: self, receiver, lanes: HashMap::new(), backlogs: Vec::new() };
            let builder = std::thread::Builder::new().name("cuda-submit".into());
            builder.spawn(|| server.run()).expect("a thread can be started");
            sender
        });
        channel.send(message).expect("the submission thread never ends");
    }
}

impl<S: Sink> Producer<S> {
    pub fn stream(&self) -> &S::Stream {
        &self.lane.stream
    }

    /// Fails only where the work went straight to the sink, which refused it.
    #[inline]
    pub fn push(&self, work: S::Work) -> Result<()> {
        let position = self.position.replace(self.position.get().wrapping_add(1));
        let is_burst = position > 0 && self.ring.is_awake.0.load(Ordering::Relaxed);
        if !is_burst && self.is_drained() && self.send_now(&work, position)? {
            return Ok(());
        }
        self.pushed_bytes.set(self.pushed_bytes.get() + S::bytes(&work));
        let lane = self.number.get().unwrap_or_else(|| self.introduce());
        self.ring.post(Message::Work { lane, position, work });
        Ok(())
    }

    fn send_now(&self, work: &S::Work, position: u32) -> Result<bool> {
        let Some(mut sink) = self.ring.try_lock() else { return Ok(false) };
        if !sink.send_now(self.stream(), work)? {
            return Ok(false);
        }
        drop(sink);
        let ((length, last), now) = (self.streak.get(), Instant::now());
        let length = if position > 0 && now - last < BURST_GAP { length.wrapping_add(1) } else { 1 };
        self.streak.set((length, now));
        // The caller goes on sending until the thread is up, so the device never waits for it.
        if length % (8 * BURST_LENGTH) == BURST_LENGTH && *HAS_SPARE_CORE {
            self.ring.post(Message::Wake);
        }
        Ok(true)
    }

    #[cold]
    fn introduce(&self) -> u64 {
        let number = self.ring.lanes_opened.fetch_add(1, Ordering::Relaxed);
        self.number.set(Some(number));
        self.ring.post(Message::Open(number, self.lane.clone()));
        number
    }

    fn backlog_bytes(&self) -> u64 {
        self.pushed_bytes.get() - self.lane.sent_bytes.0.load(Ordering::Acquire)
    }

    /// Whether the sink has had all of this stream's work.
    pub fn is_drained(&self) -> bool {
        self.backlog_bytes() == 0
    }

    pub fn is_full(&self) -> bool {
        self.backlog_bytes() >= QUEUE_BYTES
    }

    /// The next work goes straight to the sink, since a lone launch is quickest so.
    pub fn end_burst(&self) {
        self.position.set(0);
    }
}

impl<S: Sink> Drop for Producer<S> {
    fn drop(&mut self) {
        self.number.get().into_iter().for_each(|number| self.ring.post(Message::Close(number)));
    }
}

struct Server<S: Sink> {
    ring: &'static Ring<S>,
    receiver: mpsc::Receiver<Message<S>>,
    lanes: HashMap<u64, Arc<Lane<S>>>,
    /// Each lane waits by itself, so that a stream which is stuck holds up no other.
    backlogs: Vec<Backlog<S>>,
}

struct Backlog<S: Sink> {
    number: u64,
    lane: Arc<Lane<S>>,
    work: VecDeque<S::Work>,
    /// The position of the first piece.
    position: u32,
}

impl<S: Sink> Server<S> {
    fn run(mut self) {
        let (mut awake_until, mut last_progress) = (Instant::now(), Instant::now());
        loop {
            let received = (0..MESSAGES_PER_ROUND).map_while(|_| self.receive_one()).count();
            let (sent, now) = (self.send_round(), Instant::now());
            if sent > 0 {
                // A trickle earns nothing, so the thread falls asleep and leaves it to its producer.
                let is_burst = sent > 1 || now - last_progress < BURST_GAP;
                last_progress = now;
                if is_burst && *HAS_SPARE_CORE {
                    let earned = awake_until.max(now + LEAST_LINGER) + LINGER_PER_WORK * sent as u32;
                    awake_until = earned.min(now + MOST_LINGER);
                }
            } else if received == MESSAGES_PER_ROUND || now < awake_until {
                std::hint::spin_loop();
            } else {
                self.ring.is_awake.0.store(false, Ordering::Relaxed);
                if self.rest(now - last_progress) && *HAS_SPARE_CORE {
                    awake_until = Instant::now() + LEAST_LINGER;
                }
                self.ring.is_awake.0.store(*HAS_SPARE_CORE, Ordering::Relaxed);
            }
        }
    }

    /// Sleeps until a message comes, and gives true, or while work is stuck only until that is worth another try.
    fn rest(&mut self, stuck_for: Duration) -> bool {
        let running = exit::hold_off();
        self.backlogs.retain(|backlog| !backlog.work.is_empty());
        drop(running);
        if !self.backlogs.is_empty() {
            std::thread::sleep((stuck_for / 16).clamp(Duration::from_micros(20), Duration::from_millis(1)));
            return false;
        }
        let message = self.receiver.recv().expect("the ring keeps its end of the channel");
        self.accept(message);
        true
    }

    fn receive_one(&mut self) -> Option<()> {
        self.receiver.try_recv().ok().map(|message| self.accept(message))
    }

    fn accept(&mut self, message: Message<S>) {
        match message {
            Message::Work { lane, position, work } => {
                let known = self.backlogs.iter().rposition(|backlog| backlog.number == lane);
                let index = known.unwrap_or_else(|| {
                    let (number, lane) = (lane, self.lanes[&lane].clone());
                    self.backlogs.push(Backlog { number, lane, work: VecDeque::new(), position });
                    self.backlogs.len() - 1
                });
                let backlog = &mut self.backlogs[index];
                if backlog.work.is_empty() {
                    backlog.position = position;
                }
                backlog.work.push_back(work);
            }
            Message::Open(number, lane) => drop(self.lanes.insert(number, lane)),
            Message::Close(number) => {
                let _running = exit::hold_off();
                self.lanes.remove(&number);
                self.backlogs.retain(|backlog| !backlog.work.is_empty());
            }
            Message::Wake => {}
        }
    }

    /// Gives each lane one turn.
    fn send_round(&mut self) -> usize {
        let mut total = 0;
        for Backlog { lane, work, position, .. } in &mut self.backlogs {
            if work.is_empty() {
                continue;
            }
            let (mut sink, _running) = (self.ring.lock(), exit::hold_off());
            let sent = sink.send_some(&lane.stream, work, *position);
            drop(sink);
            let bytes = work.drain(..sent).map(|work| S::bytes(&work)).sum();
            lane.sent_bytes.0.fetch_add(bytes, Ordering::Release);
            *position = position.wrapping_add(sent as u32);
            total += sent;
        }
        total
    }
}

#[cfg(test)]
#[path = "ring_tests.rs"]
mod tests;
