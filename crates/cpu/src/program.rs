//! Loaded modules and their kernels. A kernel is decoded when it is first asked for.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::code::{Code, KernelDescription, Metadata};
use super::decode;
use super::errors::unsupported;
use super::exec::Op;
use super::heap::{Heap, Lease};
use super::info::{MAX_RESIDENT_BLOCKS, MAX_SHARED_BYTES, MAX_THREADS};
use super::module::LoadedModule;
use super::slot::LANES;
use model::backend::{DeviceModule, Kernel, KernelAttributes};
use model::{Address, CodeFormat, Error, Image, KernelInfo, Result};
use ptx::{self, Function, Space};

pub struct CpuProgram {
    module: LoadedModule,
    heap: Arc<Heap>,
    signatures: Vec<KernelInfo>,
    /// Kernels are listed by their places among the module's functions.
    decoded: Mutex<HashMap<usize, Arc<Decoded>>>,
}

pub struct Decoded {
    pub code: Code<Op>,
    metadata: Arc<Metadata>,
    /// This is the memory of the global and constant variables that are declared inside functions.
    _memory: Vec<Lease>,
}

pub struct CpuKernel {
    /// It keeps the module's variables alive.
    _program: Arc<CpuProgram>,
    pub decoded: Arc<Decoded>,
    pub description: Arc<KernelDescription>,
    attributes: KernelAttributes,
}

impl CpuProgram {
    pub fn load(heap: &Arc<Heap>, image: &Image) -> Result<Self> {
        if image.format != CodeFormat::Ptx {
            return Err(unsupported("the CPU device runs PTX, and cannot load a cubin or a fatbin"));
        }
        let module = LoadedModule::new(heap, ptx::parse(&String::from_utf8_lossy(&image.code))?)?;
        Ok(Self { module, heap: heap.clone(), signatures: image.kernels.clone(), decoded: Mutex::default() })
    }

    fn decode(&self, index: usize) -> Result<Arc<Decoded>> {
        let mut decoded = self.decoded.lock();
        if let Some(found) = decoded.get(&index) {
            return Ok(found.clone());
        }
        let (code, metadata, _memory) = decode::kernel(&self.module, &self.heap, index)?;
        Ok(decoded
            .entry(index)
            .or_insert(Arc::new(Decoded { code, metadata: Arc::new(metadata), _memory }))
            .clone())
    }

    fn attributes(&self, function: &Function, Decoded { code, metadata, .. }: &Decoded) -> KernelAttributes {
        let bounds =
            function.directives.iter().filter(|bound| bound.name == "maxntid" || bound.name == "reqntid");
        let threads = bounds.map(|bound| bound.values.iter().copied().fold(1, u32::saturating_mul));
        let constants = self.module.syntax.variables.iter().filter(|variable| variable.space == Space::Const);
        KernelAttributes {
            max_threads_per_block: threads.fold(MAX_THREADS, u32::min),
            shared_size_bytes: metadata.static_shared_bytes(),
            const_size_bytes: constants.map(|variable| variable.size() as u32).fold(0, u32::saturating_add),
            local_size_bytes: code.routines[0].local_bytes as u32,
            num_regs: code.routines[0].frame_bytes.div_ceil(4 * LANES as u32),
        }
    }
}

impl DeviceModule for CpuProgram {
    fn kernel(self: Arc<Self>, symbol: &str) -> Result<Arc<dyn Kernel>> {
        let functions = &self.module.syntax.functions;
        let index = self.module.functions.get(symbol).copied();
        let index = index.filter(|&index| functions[index].is_entry && functions[index].body.is_some());
        let index = index.ok_or_else(|| not_found("kernel", symbol))?;
        let signature = self.signatures.iter().find(|signature| signature.symbol == symbol);
        let name = signature.map_or(symbol, |signature| &signature.name).to_owned();
        let params = signature.map(|signature| signature.params.clone()).unwrap_or_default();
        let decoded = self.decode(index).map_err(|error| error.during(&name))?;
        let attributes = self.attributes(&functions[index], &decoded);
        let description = Arc::new(KernelDescription { name, params, metadata: decoded.metadata.clone() });
        Ok(Arc::new(CpuKernel { _program: self, decoded, description, attributes }))
    }

    fn global(&self, symbol: &str) -> Result<(Address, u64)> {
        let lease = self.module.memory.get(symbol).ok_or_else(|| not_found("variable", symbol))?;
        Ok((lease.allocation.start, lease.allocation.bytes))
    }
}

impl Kernel for CpuKernel {
    fn attributes(&self) -> &KernelAttributes {
        &self.attributes
    }

    /// It is small enough for a block's registers to stay in a core's cache.
    fn best_block_size(&self, _shared_bytes: u32) -> Result<u32> {
        Ok(self.attributes.max_threads_per_block.min(256))
    }

    fn resident_blocks(&self, threads: u32, shared_bytes: u32) -> Result<u32> {
        let by_threads = MAX_THREADS / threads.max(1).next_multiple_of(LANES as u32);
        let by_shared =
            MAX_SHARED_BYTES / shared_bytes.saturating_add(self.attributes.shared_size_bytes).max(1);
        Ok(by_threads.min(by_shared).min(MAX_RESIDENT_BLOCKS))
    }
}

fn not_found(kind: &str, symbol: &str) -> Error {
    Error::cuda("CUDA_ERROR_NOT_FOUND", format!("the module has no {kind} {symbol}"))
}
