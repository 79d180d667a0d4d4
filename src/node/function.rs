use std::ptr::null_mut;

use napi::bindgen_prelude::{BufferSlice, FromNapiValue, JsObjectValue, Object};
use napi::{Env, JsError, Result, sys};
use napi_derive::napi;

use super::call::{call, create};
use super::frame::{Frame, JsObject};

/// The base of lib/function.js's class. Finding `self` costs a method 200 ns, so the two calls that stand
/// in users' inner loops, `launchKernel` and `setArg`, are free functions that find their kernel in the frame.
#[napi]
pub struct CudaFunction {
    handle: f64,
}

#[napi]
impl CudaFunction {
    #[napi(constructor)]
    pub fn new(handle: f64) -> Self {
        Self { handle }
    }

    #[napi]
    pub fn pack_arguments<'env>(&self, env: &'env Env, frame: Frame) -> Result<BufferSlice<'env>> {
        BufferSlice::copy_from(
            env,
            call(*env, &frame, "", |runtime, [values]| runtime.pack_arguments(self.handle, values))?,
        )
    }

    #[napi]
    pub fn suggest_launch(&self, env: Env, mut frame: Frame) -> Result<()> {
        let launch = call(env, &frame, "", |runtime, [threads, options]| {
            runtime.suggest_launch(self.handle, threads, options)
        })?;
        frame.reply(launch.map(f64::from));
        Ok(())
    }
}

/// Written by hand, since the bookkeeping of a generated wrapper is a tenth of what a launch may cost.
unsafe extern "C" fn launch_kernel(env: sys::napi_env, info: sys::napi_callback_info) -> sys::napi_value {
    let mut argument = null_mut();
    // SAFETY: Node gives a live environment and call, and pads the one argument asked for with `undefined`.
    unsafe {
        sys::napi_get_cb_info(env, info, &mut 1, &mut argument, null_mut(), null_mut());
        let launch = |frame: Frame| {
            call(Env::from_raw(env), &frame, "", |runtime, []| runtime.launch(frame.values(6)))
        };
        if let Err(error) = Frame::from_napi_value(env, argument).and_then(launch) {
            JsError::from(error).throw_into(env);
        }
    }
    null_mut()
}

#[napi(module_exports)]
pub fn export_launch_kernel(mut exports: Object, env: Env) -> Result<()> {
    exports.set_named_property("launchKernel", env.create_function::<(), ()>("launchKernel", launch_kernel)?)
}

#[napi]
pub fn set_arg(env: Env, frame: Frame) -> Result<()> {
    call(env, &frame, "", |runtime, []| runtime.set_arg(frame.values(3)))
}

#[napi]
pub fn get_function(env: Env, frame: Frame, owner: JsObject) -> Result<f64> {
    create(env, &frame, owner, "getFunction", |runtime, [this, name]| runtime.get_function(this, name))
}

#[napi]
pub fn describe_function(env: Env, frame: Frame, handle: f64) -> Result<String> {
    call(env, &frame, "", |runtime, []| Ok(runtime.describe_function(handle)?.to_string()))
}
