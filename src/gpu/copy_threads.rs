//! Threads that join the caller in a short piece of work.
//!
//! Waking a thread takes longer than copying a megabyte. So the caller never waits for one to start, and
//! while jobs come back to back the threads stay awake between them.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

const MAX_HELPERS: usize = 12;
const BACK_TO_BACK: Duration = Duration::from_millis(1);

pub trait ParallelCopy: Send + Sync {
    /// Returns once nothing is left to do, which may be at once.
    fn help(&self);
}

#[derive(Clone)]
struct Posting {
    job: Arc<dyn ParallelCopy>,
    helpers: usize,
    lingers: bool,
}

#[derive(Default)]
struct Board {
    posting: Option<Posting>,
    last_end: Option<Instant>,
    threads: Vec<Thread>,
}

impl Board {
    fn is_back_to_back(&self) -> bool {
        self.last_end.is_some_and(|end| end.elapsed() < BACK_TO_BACK)
    }
}

static BOARD: LazyLock<Mutex<Board>> = LazyLock::new(Mutex::default);
static POSTINGS: AtomicU64 = AtomicU64::new(0);

/// Whether the last job ended so recently that another is likely to follow this one too.
pub fn is_back_to_back() -> bool {
    BOARD.lock().is_back_to_back()
}

/// Runs `lead`, which learns how many threads were asked to help with `job`: at most `wanted`.
pub fn with_helpers<T>(job: Arc<dyn ParallelCopy>, wanted: usize, lead: impl FnOnce(usize) -> T) -> T {
    static SPARE_CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(0, |cores| cores.get() - 1));
    // The board holds one job. A second would hide the first from the threads it counts on, so it works alone.
    static TURN: Mutex<()> = Mutex::new(());
    let Some(_turn) = TURN.try_lock() else { return lead(0) };
    let mut board = BOARD.lock();
    let wanted = wanted.min(MAX_HELPERS).min(*SPARE_CORES);
    for index in board.threads.len()..wanted {
        // With fewer threads the job is only slower.
        let Ok(started) = thread::Builder::new().name("cuda-copy".into()).spawn(move || serve(index)) else {
            break;
        };
        board.threads.push(started.thread().clone());
    }
    let threads = board.threads[..wanted.min(board.threads.len())].to_vec();
    let lingers = board.is_back_to_back();
    board.posting = Some(Posting { job, helpers: threads.len(), lingers });
    drop(board);
    POSTINGS.fetch_add(1, Ordering::Release);
    threads.iter().for_each(Thread::unpark);
    let result = lead(threads.len());
    BOARD.lock().last_end = Some(Instant::now());
    result
}

fn serve(index: usize) {
    let (mut seen, mut awake_until) = (0, Instant::now());
    loop {
        while POSTINGS.load(Ordering::Acquire) == seen {
            if Instant::now() < awake_until { thread::yield_now() } else { thread::park() }
        }
        seen = POSTINGS.load(Ordering::Acquire);
        // Blocking on the lock could put the thread to sleep.
        let posting =
            std::iter::repeat_with(|| BOARD.try_lock()).find_map(|board| Some(board?.posting.clone()));
        if let Some(Posting { job, lingers, .. }) =
            posting.flatten().filter(|posting| index < posting.helpers)
        {
            job.help();
            awake_until = Instant::now() + if lingers { BACK_TO_BACK } else { Duration::ZERO };
        }
    }
}

#[cfg(test)]
#[test]
fn each_of_several_callers_gets_the_help_it_was_promised() {
    struct Flag(std::sync::atomic::AtomicBool);
    impl ParallelCopy for Flag {
        fn help(&self) {
            self.0.store(true, Ordering::Release);
        }
    }
    let call = || {
        let (job, start) = (Arc::new(Flag(false.into())), Instant::now());
        with_helpers(job.clone(), 1, |helpers| {
            while helpers > 0 && !job.0.load(Ordering::Acquire) {
                assert!(start.elapsed() < Duration::from_secs(20), "no thread came");
                thread::yield_now();
            }
        });
    };
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..50).for_each(|_| call()));
        }
    });
}
