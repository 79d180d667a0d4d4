use std::rc::Rc;

use model::{DType, HandleKind, Layout, Value, parse_shape_of_length, safe_integer};
use napi::{Env, Result};
use napi_derive::napi;

use super::decode::layout;
use super::frame::{Bytes, Frame, JsObject};
use super::instance::{Instance, call, create};
use super::reference::Reference;
use crate::runtime::Array;

/// Gives the new array's handle, and describes it in the frame, for lib/array.js.
#[inline(always)]
pub(super) fn create_array<const N: usize>(
    env: Env,
    mut frame: Frame,
    owner: JsObject,
    operation: &str,
    make: impl FnOnce(&Instance, [Value; N]) -> model::Result<Rc<Array>>,
) -> Result<f64> {
    let mut made = None;
    let handle = create(env, &frame, owner, operation, |js, arguments| {
        make(js, arguments).inspect(|array| made = Some(array.clone()))
    })?;
    if let Some(array) = made {
        let Layout { shape, dtype, length } = &array.layout;
        let head = [*dtype as u64, *length, array.layout.bytes(), array.byte_offset(), shape.len() as u64];
        frame.reply(head.iter().chain(shape).map(|&number| number as f64));
    }
    Ok(handle)
}

#[napi]
pub fn alloc(env: Env, frame: Frame, owner: JsObject) -> Result<f64> {
    create_array(env, frame, owner, "alloc", |js, [device, shape, dtype]| {
        js.context(device)?.alloc(layout(shape, dtype)?)
    })
}

#[napi]
pub fn zeros(env: Env, frame: Frame, owner: JsObject) -> Result<f64> {
    create_array(env, frame, owner, "zeros", |js, [device, shape, dtype, options]| {
        let (context, layout) = (js.context(device)?, layout(shape, dtype)?);
        let stream = js.stream_in(&context, options)?;
        let array = context.alloc(layout)?;
        array.fill(&stream, [0; 16]).map(|()| array)
    })
}

/// Gives how much host memory `pinned` must be given.
#[napi]
pub fn pinned_bytes(env: Env, frame: Frame) -> Result<f64> {
    call(env, &frame, "pinned", |js, [device, shape, dtype]| {
        let (context, layout) = (js.context(device)?, layout(shape, dtype)?);
        context.prepare_to_pin(&layout).map(|()| layout.bytes() as f64)
    })
}

#[napi]
pub fn pinned(env: Env, frame: Frame, owner: JsObject, host: Bytes) -> Result<f64> {
    create_array(env, frame, owner, "pinned", |js, [device, shape, dtype]| {
        let (context, layout) = (js.context(device)?, layout(shape, dtype)?);
        // SAFETY: lib/device.js gives the buffer of a WebAssembly.Memory that nobody can grow, and so detach.
        unsafe { context.pin(layout, host.memory, Box::new(Reference::strong(env, host.object))) }
    })
}

#[napi]
pub fn subarray(env: Env, frame: Frame, owner: JsObject) -> Result<f64> {
    create_array(env, frame, owner, "subarray", |js, [this, begin, end]| {
        let array = js.array("this", this)?;
        let rows = array.rows()?;
        let (begin, end) =
            (begin.optional("begin", |at| row(at, rows))?, end.optional("end", |at| row(at, rows))?);
        array.subarray(begin.unwrap_or(0)..end.unwrap_or(rows))
    })
}

/// A negative index counts from the end.
fn row(value: Value, rows: u64) -> model::Result<u64> {
    let wanted = || format!("an integer from -{rows} to {rows}");
    let Value::Number(number) = value else { return Err(value.mismatch(wanted())) };
    let index = safe_integer(number).filter(|index| index.unsigned_abs() <= rows);
    let index = index.ok_or_else(|| value.out_of_range(wanted()))?;
    Ok(if index < 0 { rows - index.unsigned_abs() } else { index as u64 })
}

#[napi]
pub fn reshape(env: Env, frame: Frame, owner: JsObject) -> Result<f64> {
    create_array(env, frame, owner, "reshape", |js, [this, shape]| {
        let array = js.array("this", this)?;
        array.reshape(shape.named("shape", |shape| parse_shape_of_length(shape, array.layout.length))?)
    })
}

#[napi]
pub fn view(env: Env, frame: Frame, owner: JsObject) -> Result<f64> {
    create_array(env, frame, owner, "view", |js, [this, dtype]| {
        js.array("this", this)?.view(dtype.named("dtype", DType::parse)?)
    })
}

#[napi]
pub fn address(env: Env, frame: Frame) -> Result<u64> {
    call(env, &frame, "address", |js, [this]| Ok(js.array("this", this)?.expose_address()))
}

#[napi]
pub fn overlaps(env: Env, frame: Frame) -> Result<bool> {
    call(env, &frame, "overlaps", |js, [this, other]| {
        Ok(js.array("this", this)?.overlaps(&*js.array("other", other)?))
    })
}

#[napi]
pub fn fill(env: Env, frame: Frame) -> Result<()> {
    call(env, &frame, "fill", |js, [this, value, options]| {
        let array = js.array("this", this)?;
        let dtype = array.layout.dtype;
        let pattern = dtype.encode(value).map_err(|error| error.typed(dtype.name()).of("value"))?;
        array.fill(&js.stream_in(array.context(), options)?, pattern)
    })
}

#[napi]
pub fn copy_from(env: Env, frame: Frame) -> Result<()> {
    call(env, &frame, "copyFrom", |js, [this, source, options]| {
        let array = js.array("this", this)?;
        if matches!(source, Value::Handle(handle) if handle.kind() == HandleKind::Texture) {
            return js.copy_from_texture(&array, source, options);
        }
        let source = js.array("source", source)?;
        array.copy_from(&source, &js.stream_in(array.context(), options)?)
    })
}

#[napi]
pub fn fft(env: Env, frame: Frame) -> Result<()> {
    call(env, &frame, "fft", |js, [input, output, rank, inverse, options]| {
        let (input, output) = (js.array("array", input)?, js.array("out", output)?);
        input.context().check_same(output.context()).map_err(|error| error.of("out"))?;
        input.fft(&output, rank.count()?, inverse.boolean()?, &js.stream_in(input.context(), options)?)
    })
}
