use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use model::backend::DeviceInfo;
use model::{DType, Handle, Value};
use napi::{Env, Result};
use napi_derive::napi;
use serde_json::json;

use super::decode::{device_id, device_number};
use super::frame::{Frame, JsObject};
use super::handles::Entry;
use super::instance::{call, call_unframed};
use super::reference::Reference;
use crate::runtime::Host;
use crate::runtime::devices::{self, Choice};

/// Takes `NAPI_CUDA_DEBUG`, since a worker's `process.env` is not the process's. Gives the dtypes, as JSON.
#[napi]
pub fn start(env: Env, frame: Frame, measure_heap: JsObject) -> Result<String> {
    call(env, &frame, "", |js, [debug]| {
        js.runtime.debug.set(matches!(debug, Value::Text(text) if !["", "0"].contains(&text)));
        js.host.measure_heap.replace(Some(Reference::strong(env, measure_heap)));
        let describe = |dtype: DType| json!({ "name": dtype.name(), "typedArray": dtype.typed_array() });
        Ok(DType::all().map(describe).collect::<serde_json::Value>().to_string())
    })
}

#[napi]
pub fn gpu_count(env: Env, frame: Frame) -> Result<u32> {
    call(env, &frame, "devices", |_, []| devices::gpu_count().map(|count| count as u32))
}

/// A choice of device, with the name of the argument or variable that made it.
pub(super) struct NamedChoice(Choice, &'static str);

impl NamedChoice {
    /// `which` comes before `setting`, the value of `NAPI_CUDA_DEVICE`.
    pub fn parse(which: Value, setting: Value) -> model::Result<Self> {
        let (value, name) = match (which, setting) {
            (Value::Undefined, Value::Undefined | Value::Text("")) => return Ok(Self(Choice::Default, "")),
            (Value::Undefined, Value::Text(text)) => {
                (text.parse::<u32>().map_or(setting, |index| Value::Number(index.into())), "NAPI_CUDA_DEVICE")
            }
            _ => (which, "which"),
        };
        let choice = value.named(name, |value| match value {
            Value::Text("cpu") => Ok(Choice::Cpu),
            Value::Text("gpu") => Ok(Choice::Gpu(0)),
            Value::Number(_) => value.count().map(Choice::Gpu),
            _ => Err(value.mismatch("'gpu', 'cpu' or a GPU's index")),
        });
        Ok(Self(choice?, name))
    }

    pub fn resolve(&self) -> model::Result<(devices::DeviceId, Option<model::Error>)> {
        self.0.resolve().map_err(|error| if self.1.is_empty() { error } else { error.of(self.1) })
    }
}

/// Starts the driver on another thread if the choice needs it, and says whether that is still under way.
#[napi]
pub fn is_driver_starting(env: Env, frame: Frame) -> Result<bool> {
    call(env, &frame, "device", |_, [which, setting]| {
        Ok(NamedChoice::parse(which, setting)?.0.is_driver_starting())
    })
}

/// The first fall back to the CPU device in a process comes with a warning.
#[napi]
pub fn select_device(env: Env, frame: Frame) -> Result<String> {
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);
    call(env, &frame, "device", |_, [which, setting]| {
        let (device, reason) = NamedChoice::parse(which, setting)?.resolve()?;
        let warning = reason.filter(|_| !HAS_WARNED.swap(true, Relaxed)).map(|reason| {
            format!("napi-cuda runs kernels on the CPU, as {reason}. NAPI_CUDA_DEVICE=cpu hides this.")
        });
        Ok(json!({ "id": device_number(device), "warning": warning }).to_string())
    })
}

#[napi]
pub fn describe_device(env: Env, frame: Frame) -> Result<String> {
    let describe = |info: &DeviceInfo| {
        let attributes = info.attributes.iter().map(|(name, value)| (name.clone(), (*value).into()));
        json!({
            "kind": if info.is_gpu { "gpu" } else { "cpu" },
            "name": info.name,
            "totalMemory": info.total_memory,
            "computeCapability": { "major": info.compute_capability.0, "minor": info.compute_capability.1 },
            "attributes": attributes.collect::<serde_json::Map<_, _>>(),
        })
    };
    call(env, &frame, "device", |_, [device]| Ok(device_id(device).with_info(describe)?.to_string()))
}

/// Replies with the free, total, live and pooled bytes.
#[napi]
pub fn memory_info(env: Env, mut frame: Frame) -> Result<()> {
    let report = call(env, &frame, "memoryInfo", |js, [device]| js.context(device)?.memory_report())?;
    frame.reply([report.free, report.total, report.live, report.pooled].map(|bytes| bytes as f64));
    Ok(())
}

#[napi]
pub fn is_strict(env: Env, frame: Frame) -> Result<bool> {
    call(env, &frame, "strict", |js, [device]| Ok(js.context(device)?.is_strict()))
}

#[napi]
pub fn set_strict(env: Env, frame: Frame) -> Result<()> {
    call(env, &frame, "", |js, [device, strict]| {
        let context = js.context(device)?;
        strict.named("strict", |strict| context.set_strict(strict.boolean()?))
    })
}

#[napi]
pub fn free(env: Env, id: f64) -> Result<()> {
    call_unframed(env, "free", |js| {
        let entry = js.host.handles.borrow_mut().remove(Handle::from_number(id));
        match entry {
            Some(Entry::Array(array)) => array.free(),
            None => {}
            Some(other) => {
                match &other {
                    Entry::Module(module) => module.free(),
                    Entry::Texture(texture) => texture.free(),
                    Entry::UserCommunicator(communicator) => communicator.free(),
                    _ => {}
                }
                drop(other);
                js.runtime.tidy();
            }
        }
        Ok(())
    })
}

/// Releases what collected objects held. If `waits`, pinned memory is JavaScript's again when it returns.
#[napi]
pub fn sweep(env: Env, frame: Frame) -> Result<()> {
    call(env, &frame, "", |js, [waits]| {
        js.host.sweep();
        if waits.boolean()? {
            js.runtime.tidy_thoroughly()
        } else {
            js.runtime.tidy()
        };
        Ok(())
    })
}
