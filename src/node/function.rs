//! A kernel's methods. `launchKernel` and `setArg` stand in users' inner loops, so they take their arguments one
//! by one, and decode only the kinds that they expect.

use std::ptr::null_mut;
use std::rc::Rc;

use model::{Dim3, Error, HostData, Param, Scalar, Value, Values, parse_dim3, take_dim3};
use napi::bindgen_prelude::{BufferSlice, FromNapiValue, JsObjectValue, Object};
use napi::{Env, JsError, Result, sys};
use napi_derive::napi;
use serde_json::json;

use super::compile_options::strings;
use super::decode::as_handle;
use super::frame::{Frame, JsObject};
use super::handles::Handles;
use super::instance::{Instance, call, call_streaming, create};
use crate::runtime::{Arguments, Function, LaunchOptions, MAX_CLUSTER_BLOCKS, Module};

impl Instance {
    /// Runs `work` on a kernel, whose name then stands for the operation in any error.
    #[inline(always)]
    fn with_function<T>(
        &self,
        this: Value,
        work: impl FnOnce(&Function, &Handles) -> model::Result<T>,
    ) -> model::Result<T> {
        let handles = self.host.handles.borrow();
        let function: &Function = as_handle(this).named("this", |this| handles.get(this))?;
        work(function, &handles)
            .map_err(|error| if error.is_fatal() { error } else { error.during(function.name()) })
    }

    /// Takes the function, grid, block, options and args, and the handles that a packed Buffer holds.
    #[inline(always)]
    fn launch(&self, mut values: Values) -> model::Result<()> {
        self.with_function(
            values.take_number().map_or(Value::Undefined, Value::Number),
            |function, handles| {
                let grid = take_dim3("grid", &mut values, 0, function.max_grid)?;
                let block = take_dim3("block", &mut values, 1, function.max_block)?;
                let named_stream;
                let options = if values.take_undefined() {
                    LaunchOptions {
                        stream: &function.context().default_stream,
                        shared_bytes: 0,
                        cooperative: false,
                        cluster: None,
                    }
                } else {
                    let [stream, shared, cooperative, cluster] =
                        values.take_any().options(["stream", "sharedMemory", "cooperative", "cluster"])?;
                    let cooperative = cooperative.optional("cooperative", Value::boolean)?.unwrap_or(false);
                    named_stream = self.stream(function.context(), stream)?;
                    let (shared_bytes, cluster) = (shared_bytes(shared)?, cluster_size(cluster)?);
                    LaunchOptions { stream: &named_stream, shared_bytes, cooperative, cluster }
                };
                let arguments = if let Some(list) = values.take_list() {
                    Arguments::Values(list)
                } else if values.take_undefined() {
                    Arguments::Stored
                } else {
                    Arguments::Packed(
                        values.take_buffer().map_or_else(|| other_bytes(&mut values), Ok)?,
                        values.take_list(),
                    )
                };
                function.launch((grid, block), options, arguments, handles)
            },
        )
    }
}

fn shared_bytes(option: Value) -> model::Result<u64> {
    Ok(option.optional("sharedMemory", Value::count)?.unwrap_or(0))
}

fn cluster_size(option: Value) -> model::Result<Option<Dim3>> {
    (!option.is_undefined()).then(|| parse_dim3("cluster", option, 1, [MAX_CLUSTER_BLOCKS; 3])).transpose()
}

/// Bytes that are not a Buffer, such as one that came from another thread.
#[inline(never)]
fn other_bytes<'a>(values: &mut Values<'a>) -> model::Result<HostData<'a>> {
    match values.take_any() {
        Value::Data(data) if data.scalar().is_none_or(|scalar| scalar == Scalar::U8) => Ok(data),
        other => Err(Error::mismatch("an array of values or a packed Buffer", other).of("args")),
    }
}

/// It is written by hand, since the bookkeeping of a generated wrapper is a tenth of what a launch may cost.
unsafe extern "C" fn launch_kernel(env: sys::napi_env, info: sys::napi_callback_info) -> sys::napi_value {
    let mut argument = null_mut();
    // SAFETY: Node gives a live environment and call, and pads the one argument asked for with `undefined`.
    unsafe {
        sys::napi_get_cb_info(env, info, &mut 1, &mut argument, null_mut(), null_mut());
        let launch =
            |frame: Frame| call_streaming(Env::from_raw(env), &frame, "", 6, |js, values| js.launch(values));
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

/// Takes the function, the index and the value.
#[napi]
pub fn set_arg(env: Env, frame: Frame) -> Result<()> {
    call_streaming(env, &frame, "", 3, |js, mut values| {
        js.with_function(values.take_any(), |function, handles| {
            function.set_arg(values.take_any().named("index", Value::count)?, &mut values, handles)
        })
    })
}

#[napi]
pub fn pack_arguments(env: &Env, frame: Frame) -> Result<BufferSlice<'_>> {
    let bytes = call(*env, &frame, "", |js, [this, values]| {
        js.with_function(this, |function, handles| {
            function.pack_arguments(values.named("values", Value::list)?, handles)
        })
    })?;
    BufferSlice::copy_from(env, bytes)
}

/// Replies with the three lengths of the grid, and then those of the block.
#[napi]
pub fn suggest_launch(env: Env, mut frame: Frame) -> Result<()> {
    let launch = call(env, &frame, "", |js, [this, threads, options]| {
        js.with_function(this, |function, _| {
            let (threads, [shared, cluster]) =
                (threads.named("threads", Value::count)?, options.options(["sharedMemory", "cluster"])?);
            function.suggest_launch(threads, shared_bytes(shared)?, cluster_size(cluster)?)
        })
    })?;
    frame.reply(launch.into_iter().flatten().map(f64::from));
    Ok(())
}

#[napi]
pub fn get_function(env: Env, frame: Frame, owner: JsObject) -> Result<f64> {
    create(env, &frame, owner, "getFunction", |js, [this, name, options]| {
        let (module, [signature]) = (js.get::<Module>("this", this)?, options.options(["signature"])?);
        let function = Function::new(module, name.named("name", Value::text)?)?;
        Ok(Rc::new(match signature.optional("signature", strings)? {
            Some(types) => function.with_signature(&types)?,
            None => function,
        }))
    })
}

#[napi]
pub fn describe_function(env: Env, frame: Frame) -> Result<String> {
    let describe =
        |param: &Param| json!({ "type": param.type_name, "offset": param.offset, "size": param.size });
    call(env, &frame, "", |js, [this]| {
        js.with_function(this, |function, _| {
            let params: Vec<_> = function.params().iter().map(describe).collect();
            Ok(json!({ "name": function.name(), "params": params, "attributes": function.attributes })
                .to_string())
        })
    })
}
