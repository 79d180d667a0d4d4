//! Waits: blocking ones, and the promises that lib/wait.js serves.

use std::rc::Rc;

use model::{HandleKind, Value};
use napi::bindgen_prelude::Object;
use napi::{Env, Result};
use napi_derive::napi;

use super::decode::handle;
use super::frame::{Frame, JsObject};
use super::handles::Held;
use super::instance::{Instance, call, call_unframed, create};
use crate::runtime::{Progress, Promises, UserEvent, UserStream, Wait};

impl Instance {
    /// The work queued on an array, event or stream, or on a device, which is a number.
    fn wait_for(&self, target: Value) -> model::Result<Wait> {
        match target {
            Value::Number(_) => Wait::for_device(&self.context(target)?),
            Value::Handle(handle) if handle.kind() == HandleKind::Event => {
                self.get::<UserEvent>("this", target)?.wait()
            }
            Value::Handle(handle) if handle.kind() == HandleKind::Stream => {
                self.get::<UserStream>("this", target)?.wait()
            }
            _ => self.array("this", target)?.wait(),
        }
    }

    /// Gives the handle of a wait that has joined `promises`, or -1 if there is nothing to wait for.
    #[inline(always)]
    fn begin_wait(&self, promises: Value, target: Value) -> model::Result<f64> {
        let wait = self.wait_for(target)?;
        if wait.is_known_done() {
            return wait.finish().map(|()| -1.0);
        }
        let wait = Rc::new(wait);
        self.promise(promises, wait.clone(), wait)
    }

    /// Holds `state` under a handle, which `poll` gives once the wait has ended.
    pub(super) fn promise<T: Held>(
        &self,
        promises: Value,
        wait: Rc<Wait>,
        state: Rc<T>,
    ) -> model::Result<f64> {
        let (promises, handle) = (self.get::<Promises>("promises", promises)?, self.hold(state).to_number());
        promises.add(handle as u64, wait);
        Ok(handle)
    }
}

#[napi]
pub fn synchronize_sync(env: Env, frame: Frame) -> Result<()> {
    call(env, &frame, "synchronizeSync", |js, [target]| js.wait_for(target)?.finish())
}

#[napi]
pub fn create_promises(env: Env, frame: Frame, owner: JsObject) -> Result<f64> {
    create(env, &frame, owner, "", |_, []| Ok(Rc::<Promises>::default()))
}

#[napi]
pub fn begin_wait(env: Env, frame: Frame) -> Result<f64> {
    call(env, &frame, "synchronize", |js, [promises, target]| js.begin_wait(promises, target))
}

#[napi]
pub fn begin_device_wait(env: Env, promises: f64, device: f64) -> Result<f64> {
    call_unframed(env, "synchronize", |js| js.begin_wait(handle(promises), Value::Number(device)))
}

/// Reports the faults of a wait that has ended, and frees its handle.
#[napi]
pub fn finish_wait(env: Env, id: f64) -> Result<()> {
    call_unframed(env, "synchronize", |js| {
        let wait: Rc<Wait> = js.get("this", handle(id))?;
        js.let_go(id);
        wait.finish()
    })
}

/// Gives the handle of a wait that has ended, -1 to be called again soon, or -2 to leave that to `watch`.
#[napi]
pub fn poll(env: Env, promises: f64) -> Result<f64> {
    call_unframed(env, "", |js| {
        Ok(match js.get::<Promises>("promises", handle(promises))?.poll() {
            Progress::Ended(handle) => handle as f64,
            Progress::Soon => -1.0,
            Progress::Later => -2.0,
        })
    })
}

/// A promise that settles once `poll` has news, or this is called again. It keeps Node alive until then.
#[napi]
pub fn watch(env: &Env, frame: Frame) -> Result<Object<'_>> {
    let promises = call(*env, &frame, "", |js, [promises]| js.get::<Promises>("promises", promises))?;
    let (deferred, promise) = env.create_deferred()?;
    promises.watch(move || deferred.resolve(|_| Ok(())));
    Ok(promise)
}

/// A promise of the event loop's next turn. No test runner can fake it, as they all can `setImmediate`.
#[napi]
pub fn next_turn(env: &Env) -> Result<Object<'_>> {
    let (deferred, promise) = env.create_deferred()?;
    deferred.resolve(|_| Ok(()));
    Ok(promise)
}
