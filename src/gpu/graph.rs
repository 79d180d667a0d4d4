//! The driver's graphs, and the ones that users capture.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cudarc::driver::sys::{CUgraph, CUgraphExec};
use model::Result;
use model::backend::Graph;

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

/// A user's graph. Until the driver has built it, a launch sends its pieces one by one.
pub struct Captured<Piece> {
    pub commands: usize,
    /// There are none if it was built at once.
    pub pieces: Vec<Piece>,
    pub executable: OnceLock<Executable>,
    is_new: AtomicBool,
}

impl<Piece: Send + Sync + 'static> Graph for Captured<Piece> {}

impl<Piece> Captured<Piece> {
    pub fn built(executable: Executable, commands: usize) -> Self {
        Self { commands, pieces: Vec::new(), executable: executable.into(), is_new: true.into() }
    }

    pub fn in_pieces(pieces: Vec<Piece>) -> Self {
        Self { commands: pieces.len(), pieces, executable: OnceLock::new(), is_new: true.into() }
    }

    pub fn is_built(&self) -> bool {
        self.executable.get().is_some()
    }

    /// The first launch uploads the graph, which may block.
    pub fn is_new(&self) -> bool {
        self.is_new.load(Relaxed)
    }

    /// # Safety
    /// The contract is that of `Executable::launch`.
    pub unsafe fn launch(&self, stream: &DriverStream) -> Result<()> {
        let executable = self.executable.get().expect("only a built graph is sent whole");
        self.is_new.store(false, Relaxed);
        // SAFETY: the caller's promise is passed on.
        unsafe { executable.launch(stream) }
    }
}
