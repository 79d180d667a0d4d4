//! Opening a device, compiling and loading: at once, or as a job.

use std::rc::Rc;

use model::{Image, Value};
use napi::bindgen_prelude::Object;
use napi::{Env, Result};
use napi_derive::napi;

use super::compile_options::compile_options;
use super::decode::device_id;
use super::device::NamedChoice;
use super::frame::{Bytes, Frame, JsObject};
use super::instance::{call, create};
use super::job::{Thread, spawn, take_result};
use crate::runtime::{Loaded, Source};

/// Code comes beside the frame. Without it, the input is source text.
fn source(input: Value, options: Value, code: &Option<Bytes>) -> model::Result<Source> {
    match (code, input) {
        (None, _) => {
            Ok(Source::Text(input.named("source", Value::text)?.into(), compile_options(options)?.into()))
        }
        (Some(code), Value::Data(_)) => Ok(Source::Code(code.get().to_vec())),
        _ => Err(input.mismatch("a path, or the bytes of PTX, a cubin or a fatbin").of("pathOrBytes")),
    }
}

fn operation(code: &Option<Bytes>) -> &'static str {
    if code.is_some() { "loadModule" } else { "compile" }
}

#[napi]
pub fn load_sync(env: Env, frame: Frame, owner: JsObject, code: Option<Bytes>) -> Result<f64> {
    create(env, &frame, owner, operation(&code), |js, [device, input, options]| {
        js.context(device)?.load(source(input, options, &code)?).map(Rc::new)
    })
}

/// The frame has the JSON of all of an image but its code, as scripts/kernels.js wrote it.
#[napi]
pub fn load_builtin(env: Env, frame: Frame, owner: JsObject, code: Bytes) -> Result<f64> {
    create(env, &frame, owner, "loadModule", |js, [device, description]| {
        let image = compile::read_description(description.text()?);
        js.context(device)?.load_without_waiting(Image { code: code.get().to_vec(), ..image }).map(Rc::new)
    })
}

/// Without a device's number, the job finds the default from `setting`: starting the driver is slow too.
#[napi]
pub fn begin_load(env: &Env, frame: Frame, code: Option<Bytes>) -> Result<Object<'_>> {
    let (known, choice, source) =
        call(*env, &frame, operation(&code), |js, [device, setting, input, options]| {
            let known = (!device.is_undefined()).then(|| device_id(device));
            known
                .and_then(|id| js.runtime.existing_context(id))
                .map_or(Ok(()), |context| context.check_usable())?;
            Ok((known, NamedChoice::parse(Value::Undefined, setting)?, source(input, options, &code)?))
        })?;
    spawn(env, frame, Thread::OfThePool, move |jobs| {
        let (image, device) = jobs.step(|| {
            let device = known.map_or_else(|| choice.resolve().map(|chosen| chosen.0), Ok)?.open()?;
            Ok((source.into_image(device.backend.info())?, device))
        })?;
        // The load may wait for a long kernel, and an exit need not wait with it.
        Ok(Loaded::new(device, image))
    })
}

#[napi]
pub fn finish_load(env: Env, frame: Frame, owner: JsObject, code: Option<Bytes>) -> Result<f64> {
    create(env, &frame, owner, operation(&code), |js, [job]| {
        let loaded: Loaded = take_result(js, job)?;
        js.runtime.context(loaded.device.id)?.finish_load(loaded).map(Rc::new)
    })
}

#[napi]
pub fn begin_open(env: &Env, frame: Frame) -> Result<Object<'_>> {
    let device = call(*env, &frame, "ready", |_, [device]| Ok(device_id(device)))?;
    spawn(env, frame, Thread::OfThePool, move |jobs| jobs.step(|| device.open().map(drop)))
}

#[napi]
pub fn finish_open(env: Env, frame: Frame) -> Result<()> {
    call(env, &frame, "ready", |js, [job, device]| {
        take_result(js, job).and_then(|()| js.context(device)).map(drop)
    })
}
