//! The devices of the process, which all its threads share.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, OnceLock};

use parking_lot::Mutex;

use super::addresses::FreedRanges;
use crate::gpu;
use model::backend::{Backend, DeviceInfo};
use model::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DeviceId {
    Cpu,
    Gpu(usize),
}

pub struct Device {
    pub id: DeviceId,
    pub backend: Arc<dyn Backend>,
    pub freed: FreedRanges,
}

/// The report of the fault that cost this process its GPUs.
pub static GPU_FAULT: OnceLock<Error> = OnceLock::new();

impl DeviceId {
    /// Opens the device on first use, for good. That takes a GPU 200 ms, and any thread may do it.
    pub fn open(self) -> Result<Arc<Device>> {
        type Slot = Arc<Mutex<Option<Arc<Device>>>>;
        static SLOTS: LazyLock<Mutex<HashMap<DeviceId, Slot>>> = LazyLock::new(Mutex::default);
        let slot = SLOTS.lock().entry(self).or_default().clone();
        let mut slot = slot.lock();
        if let Some(device) = &*slot {
            return Ok(device.clone());
        }
        let backend = match self {
            Self::Cpu => cpu::open()?,
            Self::Gpu(index) => gpu::open(index)?,
        };
        Ok(slot.insert(Arc::new(Device { id: self, backend, freed: FreedRanges::default() })).clone())
    }

    /// Looks at the device's facts without opening a GPU.
    pub fn with_info<T>(self, look: impl FnOnce(&DeviceInfo) -> T) -> Result<T> {
        Ok(match self {
            Self::Cpu => look(self.open()?.backend.info()),
            Self::Gpu(index) => look(&gpu::describe(index)?),
        })
    }
}

impl std::fmt::Display for DeviceId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let Self::Gpu(index) = self { write!(f, "GPU {index}") } else { f.write_str("the CPU device") }
    }
}

fn is_absence(error: &Error) -> bool {
    error.has_code("CUDA_ERROR_NO_DEVICE")
}

pub fn require_gpu(device: DeviceId) -> Result<()> {
    match device {
        DeviceId::Gpu(_) => Ok(()),
        DeviceId::Cpu => {
            Err(Error::cuda("CUDA_ERROR_NOT_SUPPORTED", "needs a GPU, but this is the CPU device"))
        }
    }
}

pub fn gpu_count() -> Result<usize> {
    gpu::count().or_else(|error| if is_absence(&error) { Ok(0) } else { Err(error) })
}

/// Which device a user asks for.
#[derive(Clone, Copy)]
pub enum Choice {
    Default,
    Cpu,
    Gpu(u64),
}

impl Choice {
    /// Begins the slow part of `resolve` on another thread, and says whether that is still under way.
    pub fn is_driver_starting(self) -> bool {
        !matches!(self, Self::Cpu) && gpu::is_starting()
    }

    /// Gives the device, and the reason if the default has had to be the CPU device.
    pub fn resolve(self) -> Result<(DeviceId, Option<Error>)> {
        match self {
            Self::Cpu => Ok((DeviceId::Cpu, None)),
            Self::Gpu(index) => existing_gpu(index).map(|gpu| (gpu, None)),
            Self::Default => match gpu::count() {
                Ok(_) => Ok((DeviceId::Gpu(0), None)),
                Err(reason) if is_absence(&reason) => Ok((DeviceId::Cpu, Some(reason))),
                Err(broken) => Err(broken),
            },
        }
    }
}

fn existing_gpu(index: u64) -> Result<DeviceId> {
    match gpu::count() {
        Ok(count) if index < count as u64 => Ok(DeviceId::Gpu(index as usize)),
        Ok(count) => Err(Error::out_of_range(format_args!("a GPU's index from 0 to {}", count - 1), index)),
        Err(error) => Err(Error::new(error.kind().clone(), format!("asks for GPU {index}, but {error}"))),
    }
}
