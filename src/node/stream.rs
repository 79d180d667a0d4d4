//! Streams, events and graphs.

use std::rc::Rc;

use napi::{Env, Result};
use napi_derive::napi;

use super::decode::{device_id, handle};
use super::frame::{Frame, JsObject};
use super::instance::{call, call_unframed, create};
use crate::runtime::{Graph, UserEvent, UserStream};

#[napi]
pub fn create_stream(env: Env, frame: Frame, owner: JsObject) -> Result<f64> {
    create(env, &frame, owner, "createStream", |js, [device]| {
        UserStream::new(js.context(device)?).map(Rc::new)
    })
}

#[napi]
pub fn wait_for(env: Env, frame: Frame) -> Result<()> {
    call(env, &frame, "waitFor", |js, [this, event]| {
        js.get::<UserStream>("this", this)?.wait_for(&*js.get("event", event)?)
    })
}

#[napi]
pub fn create_event(env: Env, frame: Frame, owner: JsObject) -> Result<f64> {
    create(env, &frame, owner, "createEvent", |js, [device]| Ok(Rc::new(UserEvent::new(js.context(device)?))))
}

#[napi]
pub fn record(env: Env, frame: Frame) -> Result<()> {
    call(env, &frame, "record", |js, [this, options]| {
        let event: Rc<UserEvent> = js.get("this", this)?;
        event.record(&js.stream_in(&event.context, options)?)
    })
}

#[napi]
pub fn elapsed_since(env: Env, end: f64, start: f64) -> Result<f64> {
    call_unframed(env, "elapsedSince", |js| {
        let handles = js.host.handles.borrow();
        let event = |name, id| handle(id).named(name, |event| handles.get::<UserEvent>(event));
        event("this", end)?.milliseconds_since(event("start", start)?)
    })
}

#[napi]
pub fn begin_capture(env: Env, frame: Frame) -> Result<()> {
    call(env, &frame, "capture", |js, [device]| js.context(device)?.begin_capture())
}

#[napi]
pub fn abandon_capture(env: Env, frame: Frame) -> Result<()> {
    call(env, &frame, "capture", |js, [device]| {
        js.runtime.existing_context(device_id(device)).inspect(|context| context.abandon_capture());
        Ok(())
    })
}

#[napi]
pub fn end_capture(env: Env, frame: Frame, owner: JsObject) -> Result<f64> {
    create(env, &frame, owner, "capture", |js, [device]| {
        js.runtime
            .existing_context(device_id(device))
            .expect("the capture has begun")
            .end_capture()
            .map(Rc::new)
    })
}

#[napi]
pub fn launch_graph(env: Env, frame: Frame) -> Result<()> {
    call(env, &frame, "launch", |js, [this, options]| {
        let graph: Rc<Graph> = js.get("this", this)?;
        graph.launch(&js.stream_in(graph.context(), options)?)
    })
}
