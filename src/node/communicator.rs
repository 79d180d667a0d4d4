//! Communicators and their collectives.

use std::rc::Rc;
use std::time::Duration;

use model::collective::{ID_BYTES, Membership, Pattern, Reduction};
use model::{Error, Value};
use napi::bindgen_prelude::{BufferSlice, Object};
use napi::{Env, Result};
use napi_derive::napi;

use super::array::create_array;
use super::decode::device_id;
use super::frame::{Frame, JsObject};
use super::instance::{Instance, call, create};
use super::job::{Thread, spawn, take_result};
use super::toolchain::machine;
use crate::gpu;
use crate::runtime::devices::{self, DeviceId};
use crate::runtime::{Array, UserCommunicator};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const MOST_RANKS: u32 = 1 << 20;

#[napi]
pub fn communicator_id(env: &Env, frame: Frame) -> Result<BufferSlice<'_>> {
    BufferSlice::copy_from(
        env,
        call(*env, &frame, "communicatorId", |_, []| gpu::nccl::unique_id(&machine()?))?,
    )
}

fn integer(value: Value, range: std::ops::Range<u32>) -> model::Result<u32> {
    let wanted = format!("an integer from {} to {}", range.start, range.end - 1);
    let Value::Number(number) = value else { return Err(value.mismatch(wanted)) };
    let is_good = f64::from(number as u32) == number && range.contains(&(number as u32));
    if is_good { Ok(number as u32) } else { Err(value.out_of_range(wanted)) }
}

fn membership(options: Value) -> model::Result<Membership> {
    let [id, rank, size, timeout] = options.options(["id", "rank", "size", "timeout"])?;
    let wanted = format!("the {ID_BYTES} bytes from communicatorId()");
    let id = id.named("id", |id| match id {
        Value::Data(data) => data.bytes.try_into().map_err(|_| id.out_of_range(&wanted)),
        _ => Err(id.mismatch(&wanted)),
    })?;
    let size = size.named("size", |size| integer(size, 1..MOST_RANKS + 1))?;
    let rank = rank.named("rank", |rank| integer(rank, 0..size))?;
    let timeout = timeout.optional("timeout", |timeout| match timeout {
        Value::Number(milliseconds) if milliseconds > 0.0 => {
            Ok(Duration::try_from_secs_f64(milliseconds / 1e3).unwrap_or(Duration::MAX))
        }
        Value::Number(_) => Err(timeout.out_of_range("a positive number of milliseconds")),
        _ => Err(timeout.mismatch("a number of milliseconds")),
    })?;
    Ok(Membership { id, rank, size, timeout: timeout.unwrap_or(DEFAULT_TIMEOUT), status: Default::default() })
}

type Joined = (DeviceId, Membership, std::sync::Arc<dyn model::collective::Communicator>);

#[napi]
pub fn begin_join(env: &Env, frame: Frame) -> Result<Object<'_>> {
    let (device, membership) = call(*env, &frame, "createCommunicator", |js, [device, options]| {
        let (device, membership) = (device_id(device), membership(options)?);
        devices::require_gpu(device)?;
        js.runtime.existing_context(device).map_or(Ok(()), |context| context.check_usable())?;
        Ok((device, membership))
    })?;
    spawn(env, frame, Thread::OfItsOwn, move |jobs| -> model::Result<Joined> {
        let joined = jobs.step(|| device.open())?.backend.join(membership.clone())?;
        Ok((device, membership, joined))
    })
}

/// Replies with the rank and the size.
#[napi]
pub fn finish_join(env: Env, mut frame: Frame, owner: JsObject) -> Result<f64> {
    let mut place = [0; 2];
    let handle = create(env, &frame, owner, "createCommunicator", |js, [job]| {
        let (device, membership, joined): Joined = take_result(js, job)?;
        place = [membership.rank, membership.size];
        Ok(Rc::new(UserCommunicator::new(&js.runtime.context(device)?, &membership, joined)))
    })?;
    frame.reply(place.map(f64::from));
    Ok(handle)
}

fn reduction(op: Value) -> model::Result<Reduction> {
    op.named("op", |op| match op {
        Value::Undefined | Value::Text("sum") => Ok(Reduction::Sum),
        Value::Text("product") => Ok(Reduction::Product),
        Value::Text("min") => Ok(Reduction::Min),
        Value::Text("max") => Ok(Reduction::Max),
        _ => Err(op.mismatch("one of \"sum\", \"product\", \"min\", \"max\"")),
    })
}

impl Instance {
    /// Takes the communicator, the method's name, its array, its rank and its options. Gives the array that the
    /// work writes: a new one only if `allocates`.
    fn collective(
        &self,
        [this, method, array, rank, options]: [Value; 5],
        allocates: bool,
    ) -> model::Result<Rc<Array>> {
        let method = method.text()?;
        let queue = || {
            let communicator: Rc<UserCommunicator> = self.get("this", this)?;
            let (context, ranks) = (communicator.context(), 0..communicator.size);
            let own = |name, value| {
                let array = self.array(name, value)?;
                context.check_same(array.context()).map(|()| array).map_err(|error: Error| error.of(name))
            };
            let (input, peer) =
                (own("array", array)?, || rank.named("rank", |rank| integer(rank, ranks.clone())));
            let (pattern, out, stream) = match method {
                "allReduce" | "reduceScatter" => {
                    let [op, out, stream] = options.options(["op", "out", "stream"])?;
                    let pattern =
                        if method == "allReduce" { Pattern::AllReduce } else { Pattern::ReduceScatter };
                    (pattern(reduction(op)?), out, stream)
                }
                "allGather" => options
                    .options(["out", "stream"])
                    .map(|[out, stream]| (Pattern::AllGather, out, stream))?,
                "broadcast" => {
                    let [root, stream] = options.options(["root", "stream"])?;
                    let root = root.optional("root", |root| integer(root, ranks.clone()))?.unwrap_or(0);
                    (Pattern::Broadcast { root }, array, stream)
                }
                "send" => (Pattern::Send { to: peer()? }, array, options.options(["stream"])?[0]),
                _ => (Pattern::Receive { from: peer()? }, array, options.options(["stream"])?[0]),
            };
            let stream = self.stream(context, stream)?;
            let output = match allocates {
                true => context.alloc(communicator.result_layout(pattern, &input.layout)?)?,
                false => own("out", out)?,
            };
            communicator.queue(pattern, &input, &output, stream).map(|()| output)
        };
        queue().map_err(|error| if error.is_fatal() { error } else { error.during(method) })
    }
}

#[napi]
pub fn collective(env: Env, frame: Frame) -> Result<()> {
    call(env, &frame, "", |js, arguments| js.collective(arguments, false).map(drop))
}

#[napi]
pub fn collective_into_new(env: Env, frame: Frame, owner: JsObject) -> Result<f64> {
    create_array(env, frame, owner, "", |js, arguments| js.collective(arguments, true))
}

#[napi]
pub fn begin_group(env: Env, frame: Frame) -> Result<()> {
    call(env, &frame, "group", |js, [this]| js.get::<UserCommunicator>("this", this)?.begin_group())
}

/// Queues the group, or else drops it.
#[napi]
pub fn end_group(env: Env, frame: Frame) -> Result<()> {
    call(env, &frame, "group", |js, [this, queues]| {
        let communicator = js.get::<UserCommunicator>("this", this);
        if queues.boolean()? {
            return communicator?.end_group();
        }
        // The callback's own error is the one to throw, also where it has freed the communicator.
        communicator.iter().for_each(|communicator| communicator.drop_group());
        Ok(())
    })
}
