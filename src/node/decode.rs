//! Turns the values that many calls take into the runtime's types.

use std::rc::Rc;

use model::{DType, Handle, Layout, Result, Value, parse_shape};

use super::handles::Held;
use super::instance::Instance;
use crate::runtime::devices::DeviceId;
use crate::runtime::{Array, Context, Stream, UserStream};

/// JavaScript knows a GPU by its index, and the CPU device as -1.
#[inline]
pub fn device_id(value: Value) -> DeviceId {
    match value {
        Value::Number(index) if index >= 0.0 => DeviceId::Gpu(index as usize),
        _ => DeviceId::Cpu,
    }
}

pub fn device_number(id: DeviceId) -> f64 {
    if let DeviceId::Gpu(index) = id { index as f64 } else { -1.0 }
}

#[inline]
pub fn layout(shape: Value, dtype: Value) -> Result<Layout> {
    Layout::new(shape.named("shape", parse_shape)?, dtype.named("dtype", DType::parse)?)
}

/// lib/ passes the handles that only it holds, and a kernel's, as plain numbers.
#[inline(always)]
pub fn as_handle(value: Value) -> Value {
    if let Value::Number(number) = value { handle(number) } else { value }
}

#[inline(always)]
pub fn handle(number: f64) -> Value<'static> {
    Value::Handle(Handle::from_number(number))
}

impl Instance {
    #[inline]
    pub(super) fn context(&self, device: Value) -> Result<Rc<Context>> {
        self.runtime.context(device_id(device))
    }

    #[inline]
    pub(super) fn get<T: Held>(&self, name: &str, value: Value) -> Result<Rc<T>> {
        value.named(name, |value| self.host.handles.borrow().get(value).cloned())
    }

    #[inline]
    pub(super) fn usable_array(&self, value: Value) -> Result<Rc<Array>> {
        let array = self.host.handles.borrow().get::<Array>(value)?.clone();
        array.check_alive()?;
        array.context().check_usable().map(|()| array)
    }

    #[inline]
    pub(super) fn array(&self, name: &str, value: Value) -> Result<Rc<Array>> {
        value.named(name, |value| self.usable_array(value))
    }

    /// The stream that the `stream` option names.
    #[inline]
    pub(super) fn stream(&self, context: &Context, option: Value) -> Result<Rc<Stream>> {
        if option.is_undefined() {
            return Ok(context.default_stream.clone());
        }
        let user: Rc<UserStream> = self.get("stream", option)?;
        context.check_same(&user.context).map_err(|error| error.of("stream"))?;
        Ok(user.stream.clone())
    }

    /// The stream of an operation that has no other option.
    #[inline]
    pub(super) fn stream_in(&self, context: &Context, options: Value) -> Result<Rc<Stream>> {
        let [stream] = options.options(["stream"])?;
        self.stream(context, stream)
    }

    /// Ends a handle that `hold` gave.
    pub(super) fn let_go(&self, number: f64) {
        self.host.handles.borrow_mut().remove(Handle::from_number(number));
    }

    /// Gives a handle to a promise's state, which lasts until it is freed.
    pub(super) fn hold<T: Held>(&self, held: Rc<T>) -> Handle {
        self.host.handles.borrow_mut().insert(held, None)
    }
}
