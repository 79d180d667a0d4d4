//! One thread's streams and memory on one device.

use std::cell::{Cell, Ref, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use model::backend::{Backend, DeviceInfo};
use model::{Error, Result};

use super::bounce::Bounce;
use super::communicator_state::CommunicatorState;
use super::devices::{Device, DeviceId, GPU_FAULT};
use super::faults::Faults;
use super::garbage::Collector;
use super::plan_cache::PlanCache;
use super::recording::Recording;
use super::resource::{Resource, ResourceManager};
use super::stream::Stream;
use super::usage::Fences;

pub struct Context {
    pub device: Arc<Device>,
    pub default_stream: Rc<Stream>,
    pub(super) resources: Rc<ResourceManager>,
    pub(super) collector: Rc<Collector>,
    pub(super) bounce: RefCell<Bounce>,
    pub(super) plans: RefCell<PlanCache>,
    pub(super) recording: RefCell<Option<Recording>>,
    pub(super) faults: RefCell<Faults>,
    /// These are the names of the fetched kernels that may recurse.
    pub(super) recursive_kernels: RefCell<BTreeSet<Rc<str>>>,
    pub(super) communicators: RefCell<CommunicatorState>,
    /// Whether the device says which command failed, and goes on working.
    pub(super) places_faults: bool,
    /// Whether each launch is waited for.
    pub(super) debug: Cell<bool>,
    /// Whether launches are checked for races and the like.
    strict: Cell<bool>,
}

impl Context {
    pub(super) fn new(device: Arc<Device>, collector: Rc<Collector>, debug: bool) -> Result<Rc<Self>> {
        let (info, default_stream) = (device.backend.info(), Stream::new(&*device.backend, 0)?);
        Ok(Rc::new(Self {
            resources: ResourceManager::new(device.clone(), default_stream.clone()),
            default_stream,
            collector,
            bounce: RefCell::default(),
            plans: RefCell::default(),
            recording: RefCell::default(),
            faults: RefCell::default(),
            recursive_kernels: RefCell::default(),
            communicators: RefCell::default(),
            places_faults: !info.is_gpu,
            debug: Cell::new(debug),
            strict: Cell::new(false),
            device,
        }))
    }

    #[inline(always)]
    pub fn is_strict(&self) -> bool {
        self.strict.get()
    }

    /// It applies to the launches that are queued or captured from now on.
    pub fn set_strict(&self, strict: bool) -> Result<()> {
        if strict && self.info().is_gpu {
            return Err(Error::out_of_range(
                "false on a GPU, as only the CPU device has these checks",
                strict,
            ));
        }
        self.strict.set(strict);
        Ok(())
    }

    #[inline]
    pub(super) fn backend(&self) -> &dyn Backend {
        &*self.device.backend
    }

    #[inline]
    pub(super) fn info(&self) -> &DeviceInfo {
        self.backend().info()
    }

    #[inline]
    pub(super) fn streams(&self) -> Ref<'_, Vec<Rc<Stream>>> {
        self.resources.streams.borrow()
    }

    #[inline]
    pub(super) fn has_many_streams(&self) -> bool {
        self.streams().len() > 1
    }

    /// Takes a bit that no other stream has, while there is one.
    pub(super) fn add_stream(&self) -> Result<Rc<Stream>> {
        self.tidy();
        let taken = self.streams().iter().fold(0, |bits, stream| bits | stream.bit());
        let stream = Stream::new(self.backend(), taken.trailing_ones().min(u64::BITS - 1))?;
        self.resources.streams.borrow_mut().push(stream.clone());
        Ok(stream)
    }

    /// The end of all that this thread has queued.
    #[inline]
    pub(super) fn ends(&self) -> Fences {
        self.streams().iter().map(Stream::end).collect()
    }

    #[inline(always)]
    pub fn check_usable(&self) -> Result<()> {
        match GPU_FAULT.get() {
            Some(fault) if self.device.id != DeviceId::Cpu => Err(fault.clone()),
            _ => Ok(()),
        }
    }

    /// Refuses what a graph cannot hold.
    #[inline]
    pub(super) fn check_not_capturing(&self) -> Result<()> {
        self.check_usable()?;
        if self.recording.borrow().is_none() {
            return Ok(());
        }
        let message =
            "not possible inside capture(), which records only launches, fills, device copies and FFTs";
        Err(Error::cuda("CAPTURE_UNSUPPORTED", message))
    }

    /// Refuses the arrays of a collective in an open group, since other work on them would overtake it.
    #[inline(always)]
    pub(super) fn check_not_grouped(&self, mut resources: impl Iterator<Item = u64>) -> Result<()> {
        let grouped = &self.communicators.borrow().grouped;
        if grouped.is_empty() || !resources.any(|id| grouped.contains(&id)) {
            return Ok(());
        }
        let problem =
            "an array of a collective in group() cannot be used for other work until the group has ended";
        Err(Error::cuda("NCCL_INVALID_USAGE", problem))
    }

    /// Refuses an argument that belongs to another device.
    #[inline]
    pub fn check_same(&self, other: &Self) -> Result<()> {
        if std::ptr::eq(self, other) { Ok(()) } else { Err(self.mismatch(other)) }
    }

    #[cold]
    fn mismatch(&self, other: &Self) -> Error {
        Error::cuda(
            "DEVICE_MISMATCH",
            format!("needs to be on {}, but is on {}", self.device.id, other.device.id),
        )
    }

    /// Releases what the user has freed, unless it was made during this capture, and so goes to the graph.
    #[inline]
    pub(super) fn release_unless_captured(&self, resource: &Rc<Resource>) {
        let is_adopted =
            self.recording.borrow_mut().as_mut().is_some_and(|recording| recording.adopt_freed(resource));
        if !is_adopted {
            resource.disown();
        }
    }

    /// Drops what has been freed and is no longer in use. It never waits.
    pub fn tidy(&self) {
        self.plans.borrow_mut().evict();
        self.resources.pool.borrow_mut().release_excess();
        let mut streams = self.resources.streams.borrow_mut();
        for stream in streams.extract_if(.., |stream| stream.is_freed.get() && stream.is_idle()) {
            if !self.places_faults {
                self.faults.borrow_mut().keep_unplaced(&stream);
            }
        }
        drop(streams);
        self.resources.deferred.borrow_mut().release_some();
    }
}
