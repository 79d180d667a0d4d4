//! The state of an open GPU, which lasts as long as the process, as its primary context does.

use std::sync::atomic::AtomicBool;

use cudarc::driver::sys::CUdevice;
use model::Result;
use model::backend::DeviceInfo;

use super::activity::Activity;
use super::background::Preparer;
use super::driver::PrimaryContext;
use super::event::EventPool;
use super::pool::DriverPool;
use super::releases::Releases;
use super::slab::Slabs;
use super::spare_streams::SpareStreams;
use super::submission::{Ring, Sender};
use super::{exit, info};

pub struct Gpu {
    pub ordinal: i32,
    pub context: PrimaryContext,
    pub info: DeviceInfo,
    pub pool: DriverPool,
    pub slabs: Slabs,
    pub events: EventPool,
    pub spare_streams: SpareStreams,
    pub activity: Activity,
    pub ring: Ring<Sender>,
    pub preparer: Preparer,
    pub releases: Releases,
    /// The buffer gets its default size only when code that prints is loaded, to spare other programs the memory.
    pub is_printf_buffer_sized: AtomicBool,
}

impl Gpu {
    pub fn open(ordinal: i32, device: CUdevice) -> Result<&'static Self> {
        let info = info::query(device)?;
        let context = PrimaryContext::retain(device)?;
        exit::precede_teardown();
        Ok(Box::leak(Box::new(Self {
            ordinal,
            context,
            pool: DriverPool::new(context, device, info.total_memory)?,
            info,
            slabs: Slabs::default(),
            events: EventPool::new(context),
            spare_streams: SpareStreams::new(context),
            activity: Activity::default(),
            ring: Ring::new(Sender::default()),
            preparer: Preparer::default(),
            releases: Releases::default(),
            is_printf_buffer_sized: AtomicBool::new(false),
        })))
    }
}
