//! One JavaScript thread's contexts, one for each device that it has used.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use model::{Error, Result};

use super::context::Context;
use super::devices::{DeviceId, GPU_FAULT};
use super::garbage::Collector;
use super::host::Host;

pub struct Runtime {
    pub collector: Rc<Collector>,
    pub(super) contexts: RefCell<Vec<Rc<Context>>>,
    /// Whether each launch is waited for.
    pub debug: Cell<bool>,
}

impl Runtime {
    pub fn new(host: Rc<dyn Host>) -> Self {
        crate::gpu::exit::precede_all_handlers();
        Self {
            collector: Rc::new(Collector::new(host)),
            contexts: RefCell::default(),
            debug: Cell::new(false),
        }
    }

    /// Gives nothing if this thread has not used the device yet.
    #[inline]
    pub fn existing_context(&self, device: DeviceId) -> Option<Rc<Context>> {
        self.contexts.borrow().iter().find(|context| context.device.id == device).cloned()
    }

    #[inline(always)]
    pub fn context(&self, device: DeviceId) -> Result<Rc<Context>> {
        let context = self.existing_context(device).map_or_else(|| self.new_context(device), Ok)?;
        context.check_usable().map(|()| context)
    }

    #[cold]
    fn new_context(&self, device: DeviceId) -> Result<Rc<Context>> {
        let context = Context::new(device.open()?, self.collector.clone(), self.debug.get())?;
        self.contexts.borrow_mut().push(context.clone());
        Ok(context)
    }

    /// Drops what has been freed and is no longer in use.
    pub fn tidy(&self) {
        self.contexts.borrow().iter().for_each(|context| context.tidy());
    }

    /// As `tidy`, but also waits for the backends to let go, so that pinned memory is JavaScript's again.
    pub fn tidy_thoroughly(&self) {
        self.contexts.borrow().iter().for_each(|context| context.give_up_idle_memory());
    }

    /// Turns the first fatal error of the process into the report that all later calls give.
    #[cold]
    pub fn report(&self, error: Error) -> Error {
        if !error.is_fatal() {
            return error;
        }
        let report = || {
            let contexts = self.contexts.borrow();
            let gpus = contexts.iter().filter(|context| context.device.id != DeviceId::Cpu);
            let mut names = Vec::new();
            for name in gpus.flat_map(|context| context.ends()).flat_map(|end| end.stream.recent_launches()) {
                names.retain(|earlier| *earlier != name);
                names.push(name);
            }
            let advice =
                contexts.iter().find_map(|context| context.stack_advice(&error, &names)).unwrap_or_default();
            let names = if names.is_empty() { "none by this thread".into() } else { names.join(", ") };
            let hint = if self.debug.get() { "" } else { " NAPI_CUDA_DEBUG=1 finds the launch at fault." };
            let message = format!(
                "{error}. This process cannot use the GPU again. Launches since the last good wait: {names}.{advice}{hint}"
            );
            Error::new(error.kind().clone(), message)
        };
        GPU_FAULT.get_or_init(report).clone()
    }
}
