//! What every export does around its work: find this thread's state, and hand errors to JavaScript.

use std::ptr::null_mut;
use std::rc::Rc;

use model::{Error, ErrorKind, Result, Value, Values};
use napi::{Env, check_status, sys};
use serde_json::json;

use super::frame::{Frame, JsObject};
use super::handles::Held;
use super::host::NodeHost;
use super::job_state::Jobs;
use crate::runtime::Runtime;

/// There is one for each worker, page and main thread.
pub struct Instance {
    pub runtime: Runtime,
    pub(super) host: Rc<NodeHost>,
    pub jobs: Jobs,
}

impl Instance {
    /// The result must not outlive the present call.
    #[inline]
    pub fn of(env: &Env) -> napi::Result<&Self> {
        let mut data = null_mut();
        // SAFETY: only `create` sets the data, and its cleanup hook clears it before dropping it.
        unsafe {
            check_status!(sys::napi_get_instance_data(env.raw(), &mut data))?;
            Ok(&*if data.is_null() { Self::create(*env)? } else { data.cast() })
        }
    }

    #[cold]
    fn create(env: Env) -> napi::Result<*mut Self> {
        // Windows would unload the addon under our threads, if only a worker had loaded it and that ended.
        napi::bindgen_prelude::retain_current_module_for_unload_safety();
        let host = Rc::new(NodeHost::new(env));
        let instance = Box::into_raw(Box::new(Self {
            runtime: Runtime::new(host.clone()),
            host,
            jobs: Jobs::default(),
        }));
        // SAFETY: the data is a pointer that `of` alone reads.
        let set = move |data: *mut Self| unsafe {
            sys::napi_set_instance_data(env.raw(), data.cast(), None, null_mut())
        };
        env.add_env_cleanup_hook(instance, move |instance| {
            set(null_mut());
            // SAFETY: the hook runs once, outside any call.
            let instance = unsafe { Box::from_raw(instance) };
            instance.jobs.stop();
            let _ = Error::catching_panics(|| {
                instance.runtime.shut_down(|| instance.host.clear());
                Ok(())
            });
        })?;
        check_status!(set(instance)).map(|()| instance)
    }
}

/// Runs `work` on the frame's `N` arguments. Errors name `operation`, unless that is empty.
#[inline(always)]
pub fn call<const N: usize, T>(
    env: Env,
    frame: &Frame,
    operation: &str,
    work: impl FnOnce(&Instance, [Value; N]) -> Result<T>,
) -> napi::Result<T> {
    call_streaming(env, frame, operation, N, |instance, arguments| work(instance, arguments.take_array()))
}

/// As `call`, for work that takes its arguments one by one.
#[inline(always)]
pub fn call_streaming<T>(
    env: Env,
    frame: &Frame,
    operation: &str,
    count: usize,
    work: impl FnOnce(&Instance, Values) -> Result<T>,
) -> napi::Result<T> {
    call_unframed(env, operation, |instance| work(instance, frame.arguments(count)))
}

/// As `call`, for an export whose arguments are all handles. Node-API passes those quicker than a frame does.
#[inline(always)]
pub fn call_unframed<T>(
    env: Env,
    operation: &str,
    work: impl FnOnce(&Instance) -> Result<T>,
) -> napi::Result<T> {
    let instance = Instance::of(&env)?;
    Error::catching_panics(|| work(instance))
        .map_err(|error| to_javascript(operation, instance.runtime.report(error)))
}

/// As `call`, for work that makes what `owner` is to stand for. Gives its handle.
#[inline(always)]
pub fn create<const N: usize, T: Held>(
    env: Env,
    frame: &Frame,
    owner: JsObject,
    operation: &str,
    make: impl FnOnce(&Instance, [Value; N]) -> Result<Rc<T>>,
) -> napi::Result<f64> {
    call(env, frame, operation, |instance, arguments| {
        let made = make(instance, arguments)?;
        Ok(instance.host.adopt(made, owner, &instance.runtime).to_number())
    })
}

/// The error as JSON. lib/errors.js builds the real one, so that it belongs to the caller's realm.
#[cold]
fn to_javascript(operation: &str, error: Error) -> napi::Error {
    let error = if operation.is_empty() { error } else { error.during(operation) };
    let message = error.message();
    let description = match error.kind() {
        ErrorKind::Type => json!({ "kind": "type", "message": message }),
        ErrorKind::Range => json!({ "kind": "range", "message": message }),
        ErrorKind::Cuda { code, fatal } => {
            json!({ "kind": "cuda", "message": message, "code": code, "fatal": fatal })
        }
        ErrorKind::Compile { log } => json!({ "kind": "compile", "message": message, "log": log }),
    };
    napi::Error::from_reason(description.to_string())
}
