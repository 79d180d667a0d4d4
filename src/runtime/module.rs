//! Modules: compiling or loading one, and finding its kernels, globals and structs by name.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use compile::{Options, Target};
use model::backend::{DeviceInfo, DeviceModule, Kernel};
use model::{
    Access, DType, Error, Field, GlobalInfo, Image, KernelInfo, Layout, Param, Result, RowReads, Shape,
    Values, pack,
};

use super::allocation::OUT_OF_MEMORY;
use super::arguments::{ArrayTable, Found, Gatherer, Scratch};
use super::array::Array;
use super::backing::Backing;
use super::context::Context;
use super::devices::Device;
use super::resource::{Exposure, Resource};
use super::span::Span;

const NAMES_LISTED: usize = 40;

pub enum Source {
    Text(String, Box<Options>),
    Code(Vec<u8>),
}

impl Source {
    /// Any thread can do this.
    pub fn into_image(self, device: &DeviceInfo) -> Result<Image> {
        match self {
            Self::Text(source, options) => compile::compile(&source, &options, &Target::of(device)),
            Self::Code(bytes) if device.is_gpu => compile::inspect(bytes),
            Self::Code(bytes) => compile::embedded_ptx(compile::inspect(bytes)?),
        }
    }
}

/// An image that a device has been asked to load.
pub struct Loaded {
    pub device: Arc<Device>,
    image: Image,
    outcome: Result<Arc<dyn DeviceModule>>,
}

impl Loaded {
    /// Any thread can do this. It may wait for all the device's work.
    pub fn new(device: Arc<Device>, image: Image) -> Self {
        Self { outcome: device.backend.load(&image), device, image }
    }
}

pub struct Module {
    context: Rc<Context>,
    /// Each launch uses it. It holds the device's module, and has the fetched globals attached.
    pub(super) code: Rc<Resource>,
    pub kernels: Vec<KernelInfo>,
    globals: Vec<GlobalInfo>,
    structs: Vec<Field>,
    /// The compiler's warnings.
    pub log: String,
    pub(super) scratch: RefCell<Scratch>,
    /// It is gone once the module is freed, whatever functions remain.
    open: RefCell<Option<Open>>,
}

struct Open {
    module: Arc<dyn DeviceModule>,
    /// These are by index, and there once fetched.
    kernels: Vec<Option<Arc<dyn Kernel>>>,
    globals: HashMap<usize, Rc<Resource>>,
}

impl Context {
    pub fn load(self: &Rc<Self>, source: Source) -> Result<Module> {
        self.finish_load(Loaded::new(self.device.clone(), source.into_image(self.info())?))
    }

    /// This is for code that is known to be good. Its launches can be queued at once, and wait for the load.
    pub fn load_without_waiting(self: &Rc<Self>, image: Image) -> Result<Module> {
        if !self.may_load_in_background(0) {
            return self.finish_load(Loaded::new(self.device.clone(), image));
        }
        let outcome = self.backend().load_in_background(image.clone());
        self.finish_load(Loaded { device: self.device.clone(), image, outcome })
    }

    pub fn finish_load(self: &Rc<Self>, Loaded { image, outcome, .. }: Loaded) -> Result<Module> {
        let module = match outcome {
            // Only this thread can make room.
            Err(error) if error.has_code(OUT_OF_MEMORY) => self.with_room(|| self.backend().load(&image)),
            loaded => loaded,
        }?;
        let (Image { kernels, globals, structs, log, .. }, code) =
            (image, Resource::holding(&self.resources, module.clone()));
        let open = Open { module, kernels: vec![None; kernels.len()], globals: HashMap::new() };
        Ok(Module {
            context: self.clone(),
            code,
            kernels,
            globals,
            structs,
            log,
            scratch: RefCell::default(),
            open: RefCell::new(Some(open)),
        })
    }
}

fn freed() -> Error {
    Error::use_after_free("its CudaModule has been freed")
}

impl Module {
    #[inline]
    pub fn context(&self) -> &Rc<Context> {
        &self.context
    }

    pub(super) fn has_globals(&self) -> bool {
        !self.globals.is_empty()
    }

    pub fn free(&self) {
        self.open.take().iter().flat_map(|open| open.globals.values()).for_each(|global| global.release());
        self.code.release();
    }

    /// Runs `work` on a kernel that has been fetched, unless the module has been freed.
    #[inline(always)]
    pub(super) fn with_kernel<T>(
        &self,
        index: usize,
        work: impl FnOnce(&Arc<dyn Kernel>) -> Result<T>,
    ) -> Result<T> {
        match self.open.borrow().as_ref().and_then(|open| open.kernels[index].as_ref()) {
            Some(kernel) => work(kernel),
            None => Err(freed()),
        }
    }

    /// Gives the kernel's index, with which `with_kernel` finds it from now on.
    pub(super) fn fetch_kernel(&self, name: &str) -> Result<(usize, Arc<dyn Kernel>)> {
        let names = self
            .kernels
            .iter()
            .map(|kernel| [&kernel.name, &kernel.symbol].into_iter().chain(&kernel.aliases));
        let (index, context) = (find("kernel", name, names)?, self.context());
        context.check_usable()?;
        let mut open = self.open.borrow_mut();
        let Open { module, kernels, .. } = open.as_mut().ok_or_else(freed)?;
        let KernelInfo { symbol, params, .. } = &self.kernels[index];
        let kernel = match &mut kernels[index] {
            Some(kernel) => kernel,
            empty => empty.insert(context.with_room(|| module.clone().kernel(symbol))?),
        };
        let room = &mut self.scratch.borrow_mut().bytes;
        room.resize(room.len().max(pack::packed_size(params)), 0);
        Ok((index, kernel.clone()))
    }

    pub fn global(&self, name: &str, dtype: Option<DType>) -> Result<Rc<Array>> {
        let index = find(
            "global",
            name,
            self.globals.iter().map(|global| [&global.name, &global.symbol].into_iter()),
        )?;
        let (global, code) = (&self.globals[index], &self.code);
        let dtype = dtype.unwrap_or(global.element.natural_dtype());
        self.context.check_usable()?;
        let mut open = self.open.borrow_mut();
        let Open { module, globals, .. } = open.as_mut().ok_or_else(freed)?;
        if let std::collections::hash_map::Entry::Vacant(vacant) = globals.entry(index) {
            // Launches that are already queued may use it, or have stored its address.
            let (range, usage) = (module.global(&global.symbol)?, code.usage.borrow().as_writes());
            let resource =
                Resource::new(&code.manager, Backing::Object(Box::new(module.clone())), range, usage);
            resource.known_to.set(code.known_to.get());
            code.attached.borrow_mut().push((resource.clone(), Access::through_pointer(global.constant)));
            vacant.insert(resource);
        }
        let (resource, size) = (globals[&index].clone(), dtype.size() as u64);
        if !(resource.bytes | resource.address).is_multiple_of(size) {
            let (name, bytes, dtype) = (&global.name, resource.bytes, dtype.name());
            return Err(Error::range(format!(
                "{name}, of {bytes} bytes, does not hold whole, aligned {dtype} elements"
            )));
        }
        let check = global.element.check(dtype, resource.bytes, true);
        check.map_err(|error| error.of(&global.name))?;
        let layout = Layout::new(Shape::from_slice(&[resource.bytes / size]), dtype)?;
        Ok(Array::borrowing(&self.context, Span::whole(resource), layout))
    }

    pub fn struct_layout(&self, name: &str) -> Result<&Param> {
        self.context().check_usable()?;
        let names = self.structs.iter().map(|layout| [&layout.name].into_iter());
        Ok(&self.structs[find("struct", name, names)?].param)
    }

    /// `first` is the index of the first of these objects in the user's array.
    pub fn pack_structs(
        &self,
        name: &str,
        first: usize,
        objects: Values,
        table: &impl ArrayTable,
    ) -> Result<Vec<u8>> {
        let (context, found) = (&**self.context(), &mut Found::default());
        let row_reads = self.kernels.iter().map(|kernel| kernel.requirements.row_reads).reduce(RowReads::or);
        let gatherer = &mut Gatherer { table, context, found, row_reads: row_reads.unwrap_or_default() };
        let bytes = pack::pack_structs(self.struct_layout(name)?, first, objects, gatherer)?;
        // The bytes may go anywhere, so their arrays count as those whose address the user has read.
        for array in &found.arrays {
            array.expose_address();
        }
        found.textures.iter().for_each(|used| used.0.expose(Exposure::Read));
        Ok(bytes)
    }
}

/// The index of the item that has `wanted` among its names, spaces aside. The first name is the one to list.
fn find<'a, N: Iterator<Item = &'a String>>(
    what: &str,
    wanted: &str,
    items: impl Iterator<Item = N> + Clone,
) -> Result<usize> {
    let squeezed = |name: &str| {
        name.bytes().filter(|&byte| byte != b' ').eq(wanted.bytes().filter(|&byte| byte != b' '))
    };
    items.clone().position(|mut names| names.any(|name| squeezed(name))).ok_or_else(|| {
        let mut names: Vec<_> = items.filter_map(|mut names| names.next()).map(String::as_str).collect();
        if names.len() > NAMES_LISTED {
            names.splice(NAMES_LISTED.., ["…"]);
        }
        let names = if names.is_empty() { "none".into() } else { names.join(", ") };
        let hint = match what {
            "struct" => " (`structs` lists the structs to describe)",
            _ if wanted.contains('<') => " (`instantiate` lists the templates to compile)",
            _ => "",
        };
        Error::cuda(
            "CUDA_ERROR_NOT_FOUND",
            format!("there is no {what} '{wanted:.200}'; the module has {names}{hint}"),
        )
    })
}
