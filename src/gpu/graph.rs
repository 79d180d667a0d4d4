//! The driver's graphs.

use cudarc::driver::sys::{CUgraph, CUgraphExec};
use model::Result;

use super::driver::{PrimaryContext, Shared, call, get, raw};
use super::stream::DriverStream;

/// A graph as it is described.
pub struct Template(pub Shared<CUgraph>);

impl Template {
    /// The context must be current.
    pub fn instantiate(&self, context: PrimaryContext) -> Result<Executable> {
        // SAFETY: the graph is alive.
        let handle = unsafe { get!(cuGraphInstantiateWithFlags(self.0.0, 0)) }?;
        Ok(Executable { context, handle: Shared(handle) })
    }
}

impl Drop for Template {
    fn drop(&mut self) {
        // SAFETY: nothing uses the handle again.
        unsafe { raw!(cuGraphDestroy(self.0.0)) };
    }
}

/// A graph as it is launched.
pub struct Executable {
    context: PrimaryContext,
    handle: Shared<CUgraphExec>,
}

impl Executable {
    pub fn handle(&self) -> CUgraphExec {
        self.handle.0
    }

    /// # Safety
    /// All that its nodes name must live until it is done, and the context must be current.
    pub unsafe fn launch(&self, stream: &DriverStream) -> Result<()> {
        // SAFETY: the caller vouches for the nodes.
        unsafe { call!(cuGraphLaunch(self.handle.0, stream.handle())) }
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        let _current = self.context.enter();
        // SAFETY: nothing uses the handle again. The driver lets launches that are queued finish.
        unsafe { raw!(cuGraphExecDestroy(self.handle.0)) };
    }
}
