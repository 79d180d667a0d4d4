//! Slow work that runs on threads of our own, for lib/job.js.

use std::rc::Rc;
use std::sync::LazyLock;

use model::Value;
use napi::bindgen_prelude::Object;
use napi::{Env, Result};
use napi_derive::napi;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::decode::as_handle;
use super::frame::Frame;
use super::instance::Instance;
use super::job_state::{Job, Jobs};

/// This is not libuv's pool, whose four threads `fs` needs.
static THREADS: LazyLock<std::result::Result<ThreadPool, rayon::ThreadPoolBuildError>> =
    LazyLock::new(|| {
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(8);
        ThreadPoolBuilder::new()
            .num_threads(threads)
            .stack_size(8 << 20)
            .thread_name(|_| "cuda-load".into())
            .build()
    });

pub enum Thread {
    OfThePool,
    /// This is for work that mostly waits, and would keep compiles from the pool.
    OfItsOwn,
}

/// Gives the result of the job that `handle` names, which has ended.
pub fn take_result<T: 'static>(js: &Instance, handle: Value) -> model::Result<T> {
    js.get::<Job>("this", as_handle(handle))?.take()
}

/// Replies with the job's handle, and gives a promise of its end.
pub fn spawn<'env, T: Send + 'static>(
    env: &'env Env,
    mut frame: Frame,
    thread: Thread,
    work: impl FnOnce(&Jobs) -> model::Result<T> + Send + 'static,
) -> Result<Object<'env>> {
    let cannot_start = |error: &dyn std::error::Error| napi::Error::from_reason(error.to_string());
    let (js, job) = (Instance::of(env)?, Job::default());
    let (running, jobs, (deferred, promise)) = (job.clone(), js.jobs.clone(), env.create_deferred()?);
    let run = move || {
        running.run(|| work(&jobs));
        let _ = jobs.step(|| {
            deferred.resolve(|_| Ok(()));
            Ok(())
        });
    };
    match thread {
        Thread::OfThePool => THREADS.as_ref().map_err(|error| cannot_start(error))?.spawn(run),
        Thread::OfItsOwn => {
            drop(std::thread::Builder::new().spawn(run).map_err(|error| cannot_start(&error))?)
        }
    }
    frame.reply([js.hold(Rc::new(job)).to_number()]);
    Ok(promise)
}

/// This is for `process.exit()`, which runs no cleanup hooks.
#[napi]
pub fn stop_jobs(env: Env) -> Result<()> {
    Instance::of(&env).map(|js| js.jobs.stop())
}
