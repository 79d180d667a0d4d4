//! Streams, events, graphs and waits.

use napi::bindgen_prelude::Object;
use napi::{Env, Result};
use napi_derive::napi;

use super::call::{call, create};
use super::frame::{Frame, JsObject};
use crate::runtime;

#[napi]
pub fn create_stream(env: Env, frame: Frame, owner: JsObject) -> Result<f64> {
    create(env, &frame, owner, "createStream", |runtime, [device]| runtime.create_stream(device))
}

#[napi]
pub fn wait_for(env: Env, frame: Frame) -> Result<()> {
    call(env, &frame, "waitFor", |runtime, [this, event]| runtime.wait_for(this, event))
}

#[napi]
pub fn create_event(env: Env, frame: Frame, owner: JsObject) -> Result<f64> {
    create(env, &frame, owner, "createEvent", |runtime, [device]| runtime.create_event(device))
}

#[napi]
pub fn record(env: Env, frame: Frame) -> Result<()> {
    call(env, &frame, "record", |runtime, [this, options]| runtime.record(this, options))
}

#[napi]
pub fn elapsed_since(env: Env, frame: Frame) -> Result<f64> {
    call(env, &frame, "elapsedSince", |runtime, [this, start]| runtime.elapsed_since(this, start))
}

#[napi]
pub fn begin_capture(env: Env, frame: Frame) -> Result<()> {
    call(env, &frame, "capture", |runtime, [device]| runtime.begin_capture(device))
}

#[napi]
pub fn abandon_capture(env: Env, frame: Frame) -> Result<()> {
    call(env, &frame, "capture", |runtime, [device]| {
        runtime.abandon_capture(device);
        Ok(())
    })
}

#[napi]
pub fn end_capture(env: Env, frame: Frame, owner: JsObject) -> Result<f64> {
    create(env, &frame, owner, "capture", |runtime, [device]| runtime.end_capture(device))
}

#[napi]
pub fn launch_graph(env: Env, frame: Frame) -> Result<()> {
    call(env, &frame, "launch", |runtime, [this, options]| runtime.launch_graph(this, options))
}

#[napi]
pub fn synchronize_sync(env: Env, frame: Frame) -> Result<()> {
    call(env, &frame, "synchronizeSync", |runtime, [target]| runtime.synchronize(target))
}

#[napi]
pub fn begin_wait(env: Env, frame: Frame) -> Result<f64> {
    call(env, &frame, "synchronize", |runtime, [target]| Ok(runtime.begin_wait(target)?.to_number()))
}

#[napi]
pub fn poll(env: Env, frame: Frame) -> Result<bool> {
    call(env, &frame, "", |runtime, [pending]| runtime.poll(pending))
}

/// A promise that settles once `poll` would give true. It keeps Node alive until then.
#[napi]
pub fn watch(env: &Env, frame: Frame) -> Result<Object<'_>> {
    let events = call(*env, &frame, "", |runtime, [pending]| runtime.events_to_watch(pending))?;
    let (deferred, promise) = env.create_deferred()?;
    runtime::watch(events, Box::new(move || deferred.resolve(|_| Ok(()))));
    Ok(promise)
}
