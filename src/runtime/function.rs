//! Launching a kernel, with its arguments and geometry checked against it.

use std::borrow::Cow;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Runtime;
use super::array::Array;
use super::context::Context;
use super::module::Module;
use super::resource::{Exposure, Uses, use_after_free};
use crate::backend::{Command, Kernel, Launch};
use crate::model::pack::{self, ArrayFacts, Pointers};
use crate::model::{Access, Address, Dim3, Error, Handle, Param, Result, Scalar, Value, parse_dim3};

type Bytes = SmallVec<[u8; 256]>;

pub struct Function {
    module: Rc<Module>,
    index: usize,
    name: Rc<str>,
    /// From `setArg`: the packed bytes, and what each argument that has been set points to.
    stored: RefCell<(Vec<u8>, Vec<Option<Stored>>)>,
}

struct Stored {
    uses: Uses,
    arrays: SmallVec<[Rc<Array>; 1]>,
}

/// Gathers what the arguments point to.
struct Gatherer<'a> {
    runtime: &'a Runtime,
    context: &'a Context,
    uses: Uses,
    /// Where wanted, the arrays themselves, since a view can be freed before its memory.
    arrays: Option<SmallVec<[Rc<Array>; 1]>>,
}

impl Pointers for Gatherer<'_> {
    #[inline(always)]
    fn array(&mut self, handle: Handle, access: Access) -> Result<ArrayFacts> {
        let array = self.runtime.array(Value::Handle(handle))?;
        self.context.check_same(array.context())?;
        self.uses.push(array.used(access));
        if let Some(arrays) = &mut self.arrays {
            arrays.push(array.clone());
        }
        Ok(ArrayFacts {
            address: array.address(),
            dtype: array.dtype,
            last_axis: array.shape.last().copied(),
        })
    }

    #[inline]
    fn address(&mut self, address: Address, access: Access) -> Result<()> {
        if let Some(resource) = self.context.addresses.find(address, &self.context.device.freed)? {
            self.uses.push((resource, access));
        }
        Ok(())
    }
}

impl Function {
    pub(super) fn new(module: Rc<Module>, index: usize) -> Self {
        Self { name: module.kernels[index].name.as_str().into(), module, index, stored: RefCell::default() }
    }

    #[inline]
    fn params(&self) -> &[Param] {
        &self.module.kernels[self.index].params
    }

    #[inline]
    fn context(&self) -> &Context {
        &self.module.code.context
    }

    #[inline]
    fn gatherer<'a>(&'a self, runtime: &'a Runtime) -> Gatherer<'a> {
        Gatherer { runtime, context: self.context(), uses: Uses::new(), arrays: None }
    }

    /// Runs `work` on the kernel, and puts its name before any error.
    #[inline]
    fn with_kernel<T>(&self, work: impl FnOnce(&Arc<dyn Kernel>) -> Result<T>) -> Result<T> {
        let named = |error: Error| {
            if error.is_fatal() { error } else { error.prefixed(format_args!("{}: ", self.name)) }
        };
        self.module.with_kernel(self.index, work).map_err(named)
    }

    pub fn describe(&self) -> Result<serde_json::Value> {
        let describe = |param: &Param| serde_json::json!({ "type": param.type_name, "offset": param.offset, "size": param.size });
        let params: Vec<_> = self.params().iter().map(describe).collect();
        self.with_kernel(|kernel| {
            Ok(serde_json::json!({ "name": *self.name, "params": params, "attributes": kernel.attributes() }))
        })
    }

    fn copy_stored(&self, bytes: &mut Bytes, uses: &mut Uses) -> Result<()> {
        let (packed, arguments) = &*self.stored.borrow();
        for (index, Param { type_name, .. }) in self.params().iter().enumerate() {
            let name = format_args!("args[{index}] ({type_name})");
            let Some(Some(stored)) = arguments.get(index) else {
                return Err(Error::wrong_type(format!(
                    "{name} has not been set; pass args, or call setArg({index}, …)"
                )));
            };
            stored
                .arrays
                .iter()
                .try_for_each(|array| array.check_alive())
                .map_err(|error| error.prefixed(name))?;
            if stored.uses.iter().any(|used| used.0.is_released()) {
                return Err(use_after_free(format!("{name} points into an array that was freed")));
            }
            uses.extend(stored.uses.iter().cloned());
        }
        bytes.extend_from_slice(packed);
        Ok(())
    }

    #[inline]
    fn shared_bytes(&self, kernel: &dyn Kernel, option: Value) -> Result<u32> {
        let Some(bytes) = option.optional("sharedMemory", Value::count)? else { return Ok(0) };
        let (limit, fixed) =
            (self.context().info().max_shared_per_block, kernel.attributes().shared_size_bytes);
        let room = limit.saturating_sub(fixed);
        if bytes > room.into() {
            let wanted =
                format!("at most {room} bytes (maxSharedMemoryPerBlockOptin, {limit}, less {fixed} static)");
            return Err(option.out_of_range(wanted).prefixed("sharedMemory"));
        }
        Ok(bytes as u32)
    }

    #[inline]
    fn check_geometry(&self, kernel: &dyn Kernel, launch: &Launch) -> Result<()> {
        let volume = |extents: Dim3| extents.map(u64::from).iter().product::<u64>();
        let (threads, limit) = (volume(launch.block), kernel.attributes().max_threads_per_block);
        if threads > limit.into() {
            return Err(Error::range(format!(
                "block needs at most {limit} threads (maxThreadsPerBlock), got {threads}"
            )));
        }
        if launch.cooperative {
            let resident = kernel.resident_blocks(threads as u32, launch.shared_bytes)?;
            let (blocks, limit) = (volume(launch.grid), resident * self.context().info().multiprocessors);
            if blocks > limit.into() {
                let message = format!(
                    "a cooperative grid needs at most {limit} blocks, which fit on the device at once"
                );
                return Err(Error::range(format!("{message}, got {blocks}")));
            }
        }
        Ok(())
    }
}

impl Runtime {
    #[inline]
    fn function(&self, this: Value) -> Result<&Function> {
        self.handles.this(this).map(|function| &**function)
    }

    pub fn describe_function(&self, this: Value) -> Result<serde_json::Value> {
        self.function(this)?.describe()
    }

    /// `held` lists the arrays that `pack_arguments` put into a Buffer.
    #[inline]
    pub fn launch(&self, [this, grid, block, args, options, held]: [Value; 6]) -> Result<()> {
        let function = self.function(this)?;
        let (context, params) = (function.context(), function.params());
        function.with_kernel(|kernel| {
            let info = context.info();
            let (grid, block) =
                (parse_dim3("grid", grid, 0, info.max_grid)?, parse_dim3("block", block, 1, info.max_block)?);
            let [stream, shared, cooperative] = options.options(["stream", "sharedMemory", "cooperative"])?;
            let stream = self.stream(context, stream)?;
            let shared_bytes = function.shared_bytes(&**kernel, shared)?;
            let cooperative = cooperative.optional("cooperative", Value::boolean)?.unwrap_or(false);

            let (mut gatherer, mut bytes) = (function.gatherer(self), Bytes::new());
            let packed = match args {
                Value::List(values) => {
                    bytes.resize(pack::packed_size(params), 0);
                    pack::pack_all(params, values, &mut bytes, &mut gatherer).map(|()| &bytes[..])
                }
                Value::Data(data) if data.scalar().is_none_or(|scalar| scalar == Scalar::U8) => self
                    .check_held(context, held)
                    .and_then(|()| pack::check_packed(params, data, &mut gatherer)),
                Value::Undefined => function.copy_stored(&mut bytes, &mut gatherer.uses).map(|()| &bytes[..]),
                _ => Err(args.mismatch("an array of values or a packed Buffer").prefixed("args")),
            }?;

            let launch = Launch {
                kernel: Cow::Borrowed(kernel),
                grid,
                block,
                shared_bytes,
                cooperative,
                params: packed.into(),
            };
            function.check_geometry(&**kernel, &launch)?;
            if grid.contains(&0) {
                return context.check_usable();
            }
            gatherer.uses.push((function.module.code.clone(), Access::Read));
            context.submit(stream, &Command::Launch(launch), &gatherer.uses, Some(&function.name))
        })
    }

    /// Addresses alone would not do: a freed array's may belong to a new array by now.
    #[inline]
    fn check_held(&self, context: &Context, held: Value) -> Result<()> {
        let Value::List(mut arrays) = held else { return Ok(()) };
        arrays.try_for_each(|array| {
            array.named("an argument in the packed Buffer", |array| {
                context.check_same(self.array(array)?.context())
            })
        })
    }

    pub fn pack_arguments(&self, this: Value, values: Value) -> Result<Vec<u8>> {
        let function = self.function(this)?;
        function.with_kernel(|_| {
            let Value::List(values) = values else {
                return Err(values.mismatch("an array").prefixed("values"));
            };
            let (mut gatherer, mut bytes) =
                (function.gatherer(self), vec![0; pack::packed_size(function.params())]);
            pack::pack_all(function.params(), values, &mut bytes, &mut gatherer)?;
            gatherer
                .uses
                .iter()
                .for_each(|used| function.context().addresses.expose(&used.0, Exposure::Packed));
            Ok(bytes)
        })
    }

    pub fn set_arg(&self, this: Value, index: Value, value: Value) -> Result<()> {
        let function = self.function(this)?;
        let params = function.params();
        function.with_kernel(|_| {
            let position = index.named("index", Value::count)? as usize;
            let Some(param) = params.get(position) else {
                return Err(index
                    .out_of_range(format!("an integer below {}, the number of parameters", params.len()))
                    .prefixed("index"));
            };
            // Packed aside, so that a refused value leaves the last one in place.
            let mut bytes = Bytes::from_elem(0, param.size);
            let mut gatherer = Gatherer { arrays: Some(SmallVec::new()), ..function.gatherer(self) };
            pack::pack_argument(position, param, value, &mut bytes, &mut gatherer)?;
            let (packed, arguments) = &mut *function.stored.borrow_mut();
            packed.resize(pack::packed_size(params), 0);
            packed[param.offset..][..param.size].copy_from_slice(&bytes);
            arguments.resize_with(params.len(), || None);
            arguments[position] =
                Some(Stored { uses: gatherer.uses, arrays: gatherer.arrays.unwrap_or_default() });
            Ok(())
        })
    }

    /// The grid and the block.
    pub fn suggest_launch(&self, this: Value, threads: Value, options: Value) -> Result<[u32; 2]> {
        let function = self.function(this)?;
        function.with_kernel(|kernel| {
            let count = threads.named("threads", Value::count)?;
            let [shared] = options.options(["sharedMemory"])?;
            let block = kernel.best_block_size(function.shared_bytes(&**kernel, shared)?)?.max(1);
            let limit = u64::from(function.context().info().max_grid[0]) * u64::from(block);
            if count > limit {
                return Err(threads
                    .out_of_range(format!("at most {limit} (maxGridDimX blocks of {block})"))
                    .prefixed("threads"));
            }
            Ok([count.div_ceil(block.into()) as u32, block])
        })
    }
}
