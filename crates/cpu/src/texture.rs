//! Textures. Their texels lie in an allocation of the heap, row after row, so every access to them is checked as
//! one to an array is. Kernels find a texture through `texture_table`.

use std::sync::Arc;

use super::engine::{DeviceState, Engine};
use super::heap::{Lease, Role};
use super::texture_table::{Texels, objects_of};
use model::backend::Command;
use model::texture::{DeviceTexture, TexelCopy, TextureFormat, TextureObjects};
use model::{Address, Result};

pub struct CpuTexture {
    state: Arc<DeviceState>,
    number: u64,
    format: TextureFormat,
    memory: Lease,
}

impl CpuTexture {
    pub fn new(engine: &Engine, &format: &TextureFormat) -> Result<Self> {
        let memory = engine.heap.allocate(format.bytes(), Role::Array)?;
        let number = engine.state.textures.insert(Texels { format, start: memory.allocation.start });
        Ok(Self { state: engine.state.clone(), number, format, memory })
    }
}

impl DeviceTexture for CpuTexture {
    fn objects(&self) -> TextureObjects {
        let [sampled, indexed, surface] = objects_of(self.number);
        TextureObjects {
            sampled,
            indexed: (self.format.rank == 1).then_some(indexed),
            surface: self.format.has_surface.then_some(surface),
        }
    }

    fn copy(&self, direction: TexelCopy, memory: Address) -> Command<'static> {
        let (own, bytes) = (self.memory.allocation.start, self.format.bytes());
        match direction {
            TexelCopy::IntoTexture => Command::Copy { to: own, from: memory, bytes },
            TexelCopy::OutOfTexture => Command::Copy { to: memory, from: own, bytes },
        }
    }
}

impl Drop for CpuTexture {
    fn drop(&mut self) {
        self.state.textures.remove(self.number);
    }
}
