use napi::bindgen_prelude::BufferSlice;
use napi::{Env, Result};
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

#[napi]
pub fn launch_kernel(env: Env, frame: Frame) -> Result<()> {
    call(env, &frame, "", |runtime, []| runtime.launch(frame.values(6)))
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
