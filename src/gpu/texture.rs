//! Textures: a CUDA array, with a texture object and a surface object on it.

use std::mem::zeroed;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use cudarc::driver::sys::{
    self, CUDA_ARRAY3D_DESCRIPTOR, CUDA_MEMCPY3D, CUDA_RESOURCE_DESC, CUDA_TEXTURE_DESC, CUaddress_mode,
    CUarray, CUarray_format, CUfilter_mode, CUmemorytype, CUresourcetype,
};
use model::backend::{Command, LibraryCall, Memory};
use model::texture::{
    AddressMode, DeviceTexture, Filter, Sampling, TexelCopy, TextureFormat, TextureObjects,
};
use model::{Address, DType, Result};
use parking_lot::Mutex;
use smallvec::smallvec;

use super::device::Gpu;
use super::driver::{Shared, call, get, raw};
use super::memory;

/// A texture on contiguous memory must start at a multiple of this.
const ALIGNMENT: u64 = 512;

/// The spare textures take at most this share of the device.
const SPARE_SHARE: u64 = 64;
const SPARES_KEPT: usize = 64;

/// Freed textures, kept for the next of the same format. The driver takes milliseconds to make or destroy one,
/// which a program that makes one for each frame would feel. The oldest comes first.
#[derive(Default)]
pub struct SpareTextures(Mutex<Vec<DriverTexture>>);

impl SpareTextures {
    pub fn bytes(&self) -> u64 {
        self.0.lock().iter().map(|spare| spare.format.bytes()).sum()
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }

    fn take(&self, format: &TextureFormat) -> Option<DriverTexture> {
        let mut spares = self.0.lock();
        let index = spares.iter().rposition(|spare| spare.format == *format)?;
        Some(spares.remove(index))
    }

    fn put(&self, texture: DriverTexture) {
        let (mut spares, mut room) = (self.0.lock(), texture.gpu.info.total_memory / SPARE_SHARE);
        if texture.format.bytes() > room {
            return;
        }
        spares.push(texture);
        let fitting = spares.iter().rev().take(SPARES_KEPT).take_while(|spare| {
            room.checked_sub(spare.format.bytes()).inspect(|&left| room = left).is_some()
        });
        let evicted = spares.len() - fitting.count();
        spares.drain(..evicted);
    }
}

/// It has its texture until it is dropped, and then gives that to the spares.
pub struct GpuTexture {
    texture: Option<DriverTexture>,
    spares: &'static SpareTextures,
}

impl GpuTexture {
    pub fn new(gpu: &'static Gpu, spares: &'static SpareTextures, format: &TextureFormat) -> Result<Self> {
        let texture = spares.take(format).map_or_else(|| DriverTexture::new(gpu, format), Ok)?;
        Ok(Self { texture: Some(texture), spares })
    }

    fn get(&self) -> &DriverTexture {
        self.texture.as_ref().expect("it has not been dropped")
    }
}

impl Drop for GpuTexture {
    fn drop(&mut self) {
        if let Some(texture) = self.texture.take() {
            self.spares.put(texture);
        }
    }
}

struct DriverTexture {
    gpu: &'static Gpu,
    format: TextureFormat,
    array: Shared<CUarray>,
    /// A texture of one dimension has this second copy of its texels, for `tex1Dfetch`.
    row: Mutex<Option<Box<dyn Memory>>>,
    row_address: Option<Address>,
    sampled: Option<u64>,
    indexed: Option<u64>,
    surface: Option<u64>,
}

impl DriverTexture {
    fn new(gpu: &'static Gpu, &format: &TextureFormat) -> Result<Self> {
        let row =
            (format.rank == 1).then(|| memory::allocate(gpu, format.bytes() + ALIGNMENT)).transpose()?;
        let row_address = row.as_ref().map(|row| row.address().next_multiple_of(ALIGNMENT));
        let (_current, description) = (gpu.context.enter(), describe_array(&format));
        // SAFETY: the driver checks the description.
        let array = Shared(unsafe { get!(cuArray3DCreate_v2(&description)) }?);
        let mut made = Self {
            gpu,
            format,
            array,
            row: row.into(),
            row_address,
            sampled: None,
            indexed: None,
            surface: None,
        };
        // SAFETY: zeros are valid for every field, and the array and the row are alive.
        unsafe {
            let mut resource =
                CUDA_RESOURCE_DESC { resType: CUresourcetype::CU_RESOURCE_TYPE_ARRAY, ..zeroed() };
            resource.res.array.hArray = array.0;
            made.sampled = Some(get!(cuTexObjectCreate(&resource, &describe_sampling(&format), null()))?);
            made.surface = format.has_surface.then(|| get!(cuSurfObjectCreate(&resource))).transpose()?;
            if let Some(address) = row_address {
                resource =
                    CUDA_RESOURCE_DESC { resType: CUresourcetype::CU_RESOURCE_TYPE_LINEAR, ..zeroed() };
                let linear = &mut resource.res.linear;
                (linear.devPtr, linear.sizeInBytes) = (address, format.row_bytes());
                (linear.format, linear.numChannels) = (description.Format, description.NumChannels);
                let sampling =
                    Sampling { normalized_values: format.sampling.normalized_values, ..Sampling::default() };
                let sampling = describe_sampling(&TextureFormat { sampling, ..format });
                made.indexed = Some(get!(cuTexObjectCreate(&resource, &sampling, null()))?);
            }
        }
        Ok(made)
    }
}

fn describe_array(format: &TextureFormat) -> CUDA_ARRAY3D_DESCRIPTOR {
    use CUarray_format::*;
    // The driver tells the rank by the lengths that are 0.
    let length = |axis: usize| if axis < format.rank { format.size[axis] } else { 0 };
    CUDA_ARRAY3D_DESCRIPTOR {
        Width: length(0),
        Height: length(1),
        Depth: length(2),
        Format: match format.dtype {
            DType::Int8 => CU_AD_FORMAT_SIGNED_INT8,
            DType::Uint8 => CU_AD_FORMAT_UNSIGNED_INT8,
            DType::Int16 => CU_AD_FORMAT_SIGNED_INT16,
            DType::Uint16 => CU_AD_FORMAT_UNSIGNED_INT16,
            DType::Int32 => CU_AD_FORMAT_SIGNED_INT32,
            DType::Uint32 => CU_AD_FORMAT_UNSIGNED_INT32,
            DType::Float16 => CU_AD_FORMAT_HALF,
            _ => CU_AD_FORMAT_FLOAT,
        },
        NumChannels: format.channels as u32,
        Flags: if format.has_surface { sys::CUDA_ARRAY3D_SURFACE_LDST } else { 0 },
    }
}

fn describe_sampling(format: &TextureFormat) -> CUDA_TEXTURE_DESC {
    let sampling = format.sampling;
    let address = |axis| match format.address_mode(axis) {
        AddressMode::Clamp => CUaddress_mode::CU_TR_ADDRESS_MODE_CLAMP,
        AddressMode::Wrap => CUaddress_mode::CU_TR_ADDRESS_MODE_WRAP,
        AddressMode::Mirror => CUaddress_mode::CU_TR_ADDRESS_MODE_MIRROR,
        AddressMode::Border => CUaddress_mode::CU_TR_ADDRESS_MODE_BORDER,
    };
    let coordinates = if sampling.normalized_coordinates { sys::CU_TRSF_NORMALIZED_COORDINATES } else { 0 };
    CUDA_TEXTURE_DESC {
        addressMode: [0, 1, 2].map(address),
        filterMode: match sampling.filter {
            Filter::Nearest => CUfilter_mode::CU_TR_FILTER_MODE_POINT,
            Filter::Linear => CUfilter_mode::CU_TR_FILTER_MODE_LINEAR,
        },
        flags: coordinates | if sampling.normalized_values { 0 } else { sys::CU_TRSF_READ_AS_INTEGER },
        // SAFETY: zeros are valid for every field, and are the driver's defaults.
        ..unsafe { zeroed() }
    }
}

impl DeviceTexture for GpuTexture {
    fn objects(&self) -> TextureObjects {
        let DriverTexture { sampled, indexed, surface, .. } = *self.get();
        TextureObjects { sampled: sampled.expect("only a whole texture is given out"), indexed, surface }
    }

    fn copy(&self, direction: TexelCopy, memory: Address) -> Command<'static> {
        let DriverTexture { array, row_address, format, .. } = *self.get();
        let call = Arc::new(ArrayCopy { array, row: row_address, format, direction });
        Command::Library { call, operands: smallvec![memory] }
    }
}

impl Drop for DriverTexture {
    fn drop(&mut self) {
        let Self { array, sampled, indexed, surface, .. } = *self;
        let row = self.row.get_mut().take();
        self.gpu.release_later(self.format.bytes(), move |_| {
            // SAFETY: no work uses the texture, and nothing uses its handles again.
            unsafe {
                if let Some(surface) = surface {
                    raw!(cuSurfObjectDestroy(surface));
                }
                for texture in sampled.into_iter().chain(indexed) {
                    raw!(cuTexObjectDestroy(texture));
                }
                raw!(cuArrayDestroy(array.get()));
            }
            drop(row);
        });
    }
}

/// Its one operand is the contiguous memory.
struct ArrayCopy {
    array: Shared<CUarray>,
    row: Option<Address>,
    format: TextureFormat,
    direction: TexelCopy,
}

impl LibraryCall for ArrayCopy {
    /// The driver may load a kernel of its own for the copy.
    fn may_block(&self) -> bool {
        true
    }

    unsafe fn run(&self, stream: usize, operands: &[Address]) -> Result<()> {
        let (array, memory) = (CUmemorytype::CU_MEMORYTYPE_ARRAY, CUmemorytype::CU_MEMORYTYPE_UNIFIED);
        let (from, to) =
            if self.direction == TexelCopy::IntoTexture { (memory, array) } else { (array, memory) };
        let ([_, height, depth], row_bytes) = (self.format.size, self.format.row_bytes());
        // The driver ignores the fields of the kind of memory that a side is not.
        let copy = CUDA_MEMCPY3D {
            srcXInBytes: 0,
            srcY: 0,
            srcZ: 0,
            srcLOD: 0,
            srcMemoryType: from,
            srcHost: null(),
            srcDevice: operands[0],
            srcArray: self.array.0,
            reserved0: null_mut(),
            srcPitch: row_bytes,
            srcHeight: height,
            dstXInBytes: 0,
            dstY: 0,
            dstZ: 0,
            dstLOD: 0,
            dstMemoryType: to,
            dstHost: null_mut(),
            dstDevice: operands[0],
            dstArray: self.array.0,
            reserved1: null_mut(),
            dstPitch: row_bytes,
            dstHeight: height,
            WidthInBytes: row_bytes,
            Height: height,
            Depth: depth,
        };
        // SAFETY: the caller keeps the texture and the memory, which has the texture's size.
        unsafe {
            if let (TexelCopy::IntoTexture, Some(row)) = (self.direction, self.row) {
                call!(cuMemcpyAsync(row, operands[0], row_bytes, stream as sys::CUstream))?;
            }
            call!(cuMemcpy3DAsync_v2(&copy, stream as sys::CUstream))
        }
    }
}
