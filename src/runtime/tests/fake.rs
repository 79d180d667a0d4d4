//! A backend that runs nothing and writes down what it is asked, and a host whose garbage the test controls.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use model::backend::*;
use model::texture::{DeviceTexture, TextureFormat};
use model::{
    Address, DType, Error, Handle, Image, KernelInfo, Kind, Layout, Limit, Param, Pointee, Result, Scalar,
};
use parking_lot::{Mutex, MutexGuard};

use crate::runtime::devices::{Device, DeviceId};
use crate::runtime::garbage::Collector;
use crate::runtime::resource::Exposure;
use crate::runtime::{
    Arguments, Array, ArrayTable, Context, Function, Host, LaunchOptions, Loaded, Module, Stream, Surface,
    Texture, UserStream,
};

pub const CAPACITY: u64 = 8 << 30;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Launch,
    Copy,
    Fill,
    Record,
    /// It waits for this many of the first steps of that queue.
    WaitFor {
        queue: usize,
        steps: usize,
    },
}

#[derive(Default)]
pub struct World {
    pub queues: Vec<QueueState>,
    pub uploads: Vec<Address>,
    /// The driver never refuses, so this may pass the capacity.
    pub allocated: u64,
    pub modules: usize,
    next_address: Address,
}

#[derive(Default)]
pub struct QueueState {
    pub steps: Vec<Step>,
    pub ended: usize,
    pub faults: Vec<Fault>,
}

type Shared = Arc<Mutex<World>>;

struct FakeBackend(Shared, DeviceInfo);
struct FakeMemory(Shared, Address, u64, #[expect(dead_code, reason = "it backs host memory")] Vec<u8>);
struct FakeQueue(Shared, usize);
struct FakeEvent(Shared, usize, usize);
struct FakeModule(Shared, KernelAttributes);

impl FakeBackend {
    fn memory(&self, bytes: u64, host: Vec<u8>) -> Box<dyn Memory> {
        let mut world = self.0.lock();
        world.allocated += bytes;
        world.next_address += 1 << 40;
        Box::new(FakeMemory(self.0.clone(), world.next_address, bytes, host))
    }
}

impl Backend for FakeBackend {
    fn info(&self) -> &DeviceInfo {
        &self.1
    }

    fn memory_info(&self) -> Result<MemoryInfo> {
        Ok(MemoryInfo { free: CAPACITY.saturating_sub(self.0.lock().allocated), spare: 0 })
    }

    fn allocate(&self, bytes: u64) -> Result<Box<dyn Memory>> {
        Ok(self.memory(bytes, Vec::new()))
    }

    fn allocate_host(&self, bytes: usize) -> Result<(Box<dyn Memory>, *mut u8)> {
        let mut host = vec![0; bytes];
        let pointer = host.as_mut_ptr();
        Ok((self.memory(0, host), pointer))
    }

    unsafe fn pin(&self, _: *mut u8, _: usize) -> Result<Box<dyn Memory>> {
        Ok(self.memory(0, Vec::new()))
    }

    unsafe fn upload(&self, to: Address, _: &[u8]) -> Result<()> {
        self.0.lock().uploads.push(to);
        Ok(())
    }

    unsafe fn download(&self, _: Address, _: &mut [u8]) -> Result<()> {
        Ok(())
    }

    fn create_texture(&self, _: &TextureFormat) -> Result<Arc<dyn DeviceTexture>> {
        unreachable!("the tests make no textures")
    }

    fn limit(&self, limit: Limit) -> Result<u64> {
        Ok(limit.default_bytes())
    }

    fn set_limit(&self, _: Limit, _: u64) -> Result<()> {
        unreachable!("the tests set no limits")
    }

    fn create_queue(&self) -> Result<Box<dyn Queue>> {
        let queues = &mut self.0.lock().queues;
        queues.push(QueueState::default());
        Ok(Box::new(FakeQueue(self.0.clone(), queues.len() - 1)))
    }

    fn load(&self, _: &Image) -> Result<Arc<dyn DeviceModule>> {
        self.0.lock().modules += 1;
        Ok(Arc::new(FakeModule(
            self.0.clone(),
            KernelAttributes { max_threads_per_block: 1, ..Default::default() },
        )))
    }

    fn build_graph(&self, _: &[Command]) -> Result<Arc<dyn Graph>> {
        Err(Error::cuda("CUDA_ERROR_NOT_SUPPORTED", "the fake has no graphs"))
    }

    fn plan_fft(&self, _: &Fft) -> Result<Arc<dyn FftPlan>> {
        Err(Error::cuda("CUDA_ERROR_NOT_SUPPORTED", "the fake has no transforms"))
    }
}

impl Memory for FakeMemory {
    fn address(&self) -> Address {
        self.1
    }
}

impl Drop for FakeMemory {
    fn drop(&mut self) {
        self.0.lock().allocated -= self.2;
    }
}

impl FakeQueue {
    fn push(&self, step: Step) -> usize {
        let steps = &mut self.0.lock().queues[self.1].steps;
        steps.push(step);
        steps.len()
    }
}

impl Queue for FakeQueue {
    unsafe fn submit(&self, command: &Command) -> Result<()> {
        self.push(match command {
            Command::Copy { .. } => Step::Copy,
            Command::Fill { .. } => Step::Fill,
            _ => Step::Launch,
        });
        Ok(())
    }

    fn record(&self, _: Precision) -> Result<Arc<dyn Event>> {
        Ok(Arc::new(FakeEvent(self.0.clone(), self.1, self.push(Step::Record) - 1)))
    }

    fn wait_for(&self, event: &Arc<dyn Event>) -> Result<()> {
        let &FakeEvent(_, queue, steps) = (&**event as &dyn Any).downcast_ref().unwrap();
        self.push(Step::WaitFor { queue, steps });
        Ok(())
    }

    fn is_full(&self) -> bool {
        false
    }

    fn is_idle(&self) -> bool {
        let QueueState { steps, ended, .. } = &self.0.lock().queues[self.1];
        *ended == steps.len()
    }

    fn take_fault(&self) -> Option<Fault> {
        let faults = &mut self.0.lock().queues[self.1].faults;
        (!faults.is_empty()).then(|| faults.remove(0))
    }
}

impl Event for FakeEvent {
    fn is_done(&self) -> bool {
        self.0.lock().queues[self.1].ended >= self.2
    }

    fn milliseconds_since(&self, _: &dyn Event) -> Result<f64> {
        Ok(0.0)
    }
}

impl DeviceModule for FakeModule {
    fn kernel(self: Arc<Self>, _: &str) -> Result<Arc<dyn Kernel>> {
        Ok(self)
    }

    fn global(&self, _: &str) -> Result<(Address, u64)> {
        Ok((0, 0))
    }
}

impl Kernel for FakeModule {
    fn attributes(&self) -> &KernelAttributes {
        &self.1
    }

    fn best_block_size(&self, _: u32) -> Result<u32> {
        Ok(1)
    }

    fn resident_blocks(&self, _: u32, _: u32) -> Result<u32> {
        Ok(1)
    }
}

impl Drop for FakeModule {
    fn drop(&mut self) {
        self.0.lock().modules -= 1;
    }
}

/// Dropped arrays wait in a generation, until that is collected.
#[derive(Default)]
pub struct FakeHost {
    pub young: RefCell<Vec<Rc<Array>>>,
    pub old: RefCell<Vec<Rc<Array>>>,
    pub full_collections: Cell<usize>,
}

impl Host for FakeHost {
    fn sweep(&self) {}

    fn collect_young(&self) {
        self.young.take();
    }

    /// It takes a moment, so that the collector has something to ration.
    fn collect_all(&self) {
        std::thread::sleep(std::time::Duration::from_millis(20));
        self.full_collections.set(self.full_collections.get() + 1);
        drop((self.young.take(), self.old.take()));
    }

    fn heap_bytes(&self) -> u64 {
        1 << 40
    }

    /// So a wait for work that no test has ended fails, instead of hanging.
    fn is_stopping(&self) -> bool {
        true
    }
}

struct NoHandles;

impl ArrayTable for NoHandles {
    fn array(&self, _: Handle) -> Result<&Rc<Array>> {
        unreachable!("the tests pass addresses")
    }

    fn texture(&self, _: Handle) -> Result<&Rc<Texture>> {
        unreachable!("the tests pass addresses")
    }

    fn surface(&self, _: Handle) -> Result<&Rc<Surface>> {
        unreachable!("the tests pass addresses")
    }
}

pub struct Fixture {
    world: Shared,
    pub host: Rc<FakeHost>,
    pub context: Rc<Context>,
    pub module: Rc<Module>,
}

impl Fixture {
    /// A GPU, or else a device that says which command failed. Its kernel `copy` takes `(float*, const float*)`,
    /// and `follow` takes `(void*, const void*)`.
    pub fn new(is_gpu: bool) -> Self {
        let info = DeviceInfo {
            is_gpu,
            total_memory: CAPACITY,
            max_grid: [1; 3],
            max_block: [1; 3],
            ..Default::default()
        };
        let (world, host) = (Shared::default(), Rc::<FakeHost>::default());
        let backend = Arc::new(FakeBackend(world.clone(), info));
        let device = Arc::new(Device { id: DeviceId::Cpu, backend, freed: Default::default() });
        let context = Context::new(device.clone(), Rc::new(Collector::new(host.clone())), false).unwrap();
        let floats = Pointee::Elements { scalar: Scalar::F32, lanes: 1 };
        let image = Image {
            kernels: vec![kernel("copy", floats), kernel("follow", Pointee::Any)],
            ..Image::default()
        };
        let module = Rc::new(context.finish_load(Loaded::new(device, image)).unwrap());
        Self { world, host, context, module }
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock()
    }

    pub fn steps(&self, queue: usize) -> Vec<Step> {
        self.world().queues[queue].steps.clone()
    }

    pub fn end_all_work(&self) {
        self.world().queues.iter_mut().for_each(|queue| queue.ended = queue.steps.len());
    }

    pub fn main(&self) -> &Rc<Stream> {
        &self.context.default_stream
    }

    pub fn new_stream(&self) -> UserStream {
        UserStream::new(self.context.clone()).unwrap()
    }

    pub fn alloc(&self, bytes: u64) -> Rc<Array> {
        self.context.alloc(Layout::new([bytes].into_iter().collect(), DType::Uint8).unwrap()).unwrap()
    }

    /// Passes the arrays as a copy of a packed Buffer would.
    pub fn launch(&self, name: &str, stream: &Rc<Stream>, arrays: [&Array; 2]) {
        for array in arrays {
            array.span.resource().expose(Exposure::Packed);
        }
        let bytes = arrays.map(|array| array.span.address().to_le_bytes()).concat();
        let arguments = Arguments::Packed(model::HostData::new("Buffer", bytes.len(), &bytes), None);
        let options = LaunchOptions { stream, shared_bytes: 0, cooperative: false, cluster: None };
        Function::new(self.module.clone(), name)
            .unwrap()
            .launch(([1; 3], [1; 3]), options, arguments, &NoHandles)
            .unwrap();
    }
}

fn kernel(name: &str, pointee: Pointee) -> KernelInfo {
    let param = |offset, is_const| Param {
        type_name: String::new(),
        offset,
        size: 8,
        kind: Kind::Pointer { pointee, is_const, align: 1 },
    };
    KernelInfo {
        name: name.into(),
        aliases: Vec::new(),
        symbol: name.into(),
        params: vec![param(0, false), param(8, true)],
        requirements: Default::default(),
    }
}
