//! What a wait is for, and blocking until that has ended.

use std::rc::Rc;
use std::time::{Duration, Instant};

use model::{Access, Error, Result};

use super::context::Context;
use super::faults::{Claim, Subject};
use super::resource::Resource;
use super::shared_order;
use super::stream::{Fence, Stream};
use super::usage::Fences;
use super::watcher;

/// Waking from sleep costs about as much as short work takes, so every wait first spins this long.
pub const BRIEF_SPIN: Duration = Duration::from_micros(250);
/// A blocking wait for a GPU has nothing better to do with its core. The CPU device needs it.
const BLOCKING_GPU_SPIN: Duration = Duration::from_millis(20);

pub struct Wait {
    pub(super) context: Rc<Context>,
    pub(super) fences: Fences,
    claim: Claim,
}

impl Context {
    #[inline]
    pub(super) fn block_until(&self, fences: &[Fence]) -> Result<()> {
        self.block_while(|| !fences.iter().all(Fence::is_done))
    }

    /// Polls rather than blocking in the driver, so that a worker can be terminated meanwhile.
    pub(super) fn block_while(&self, is_busy: impl Fn() -> bool) -> Result<()> {
        if !is_busy() {
            return Ok(());
        }
        let (start, spin) = (Instant::now(), if self.info().is_gpu { BLOCKING_GPU_SPIN } else { BRIEF_SPIN });
        while is_busy() {
            if start.elapsed() < spin {
                std::hint::spin_loop();
            } else if self.collector.host.is_stopping() {
                return Err(Error::cuda("CUDA_ERROR_DEINITIALIZED", "the thread is ending"));
            } else {
                std::thread::sleep(watcher::pause_after(start.elapsed()));
            }
        }
        Ok(())
    }
}

impl Wait {
    #[inline]
    pub(super) fn new(context: &Rc<Context>, fences: Fences, subject: Subject) -> Result<Self> {
        context.check_not_capturing()?;
        Ok(Self { context: context.clone(), fences, claim: context.faults.borrow().claim(subject) })
    }

    /// All that this thread has queued on the device.
    #[inline]
    pub fn for_device(context: &Rc<Context>) -> Result<Self> {
        Self::new(context, context.ends(), Subject::Device)
    }

    pub(super) fn for_stream(context: &Rc<Context>, stream: &Rc<Stream>) -> Result<Self> {
        Self::new(context, [stream.end()].into_iter().collect(), Subject::Fences)
    }

    /// The work that stands between the host and this access, if it is to take effect in the order of `stream`.
    pub(super) fn for_access(
        context: &Rc<Context>,
        resource: &Resource,
        stream: &Rc<Stream>,
        access: Access,
    ) -> Result<Self> {
        let mut fences = Self::named_work(context, resource, access)?;
        if resource.has_escaped() {
            fences.push(stream.end());
        }
        Self::new(context, fences, Subject::Resource(resource.id))
    }

    /// The work that names the resource, and all work of the streams whose kernels may know its address.
    pub(super) fn for_resource(context: &Rc<Context>, resource: &Resource) -> Result<Self> {
        let mut fences = Self::named_work(context, resource, Access::Write)?;
        let streams = context.streams();
        fences.extend(streams.iter().filter(|stream| resource.is_known_to(stream)).map(Stream::end));
        Self::new(context, fences, Subject::Resource(resource.id))
    }

    /// The work of any thread that names the resource, and conflicts with this access.
    fn named_work(context: &Context, resource: &Resource, access: Access) -> Result<Fences> {
        context.check_not_grouped([resource.id].into_iter())?;
        let mut fences = shared_order::conflicts(resource, access)?;
        fences.extend(resource.usage.borrow().conflicts(access));
        Ok(fences)
    }

    pub(super) fn is_done(&self) -> bool {
        self.fences.iter().all(Fence::is_done)
    }

    /// Whether the work is known to have ended, without asking the device.
    pub fn is_known_done(&self) -> bool {
        self.fences.iter().all(Fence::is_known_done)
    }

    /// Blocks until the work has ended, and then reports any fault.
    pub fn finish(&self) -> Result<()> {
        let Self { context, fences, claim } = self;
        context.block_until(fences)?;
        let (mut faults, streams) = (context.faults.borrow_mut(), context.streams());
        if context.places_faults {
            faults.check_placed(claim, fences, &streams)
        } else {
            faults.check_unplaced(claim, &streams, context.communicators.borrow_mut().take_failure())
        }?;
        streams.iter().for_each(|stream| stream.forget_ended_launches());
        drop((faults, streams));
        context.tidy();
        Ok(())
    }
}
