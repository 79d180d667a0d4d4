//! Work that a library does, such as a Fourier transform.

use std::sync::Arc;

use crate::{Address, DType, Result};

/// An unnormalised transform of `batch` contiguous row-major blocks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fft {
    /// One to three, in real-space elements.
    pub lengths: Vec<u64>,
    pub batch: u64,
    pub input: DType,
    pub output: DType,
    pub inverse: bool,
}

impl Fft {
    /// The size of the side that has this dtype. Frequencies that only mirror others are left out.
    pub fn bytes(&self, side: DType) -> u64 {
        let (&last, leading) = self.lengths.split_last().expect("a transform has an axis");
        let is_halved = side.is_complex() && self.input != self.output;
        let columns = if is_halved { last / 2 + 1 } else { last };
        self.batch * leading.iter().product::<u64>() * columns * side.size() as u64
    }
}

/// Work that a library does, such as cuFFT. A backend runs it in order, and knows nothing else of it.
pub trait LibraryCall: Send + Sync {
    /// Whether `run` would start without waiting for something to load.
    fn is_ready(&self) -> bool {
        true
    }

    /// Whether `run` may wait for the device, and so must be kept off the caller's thread.
    fn may_block(&self) -> bool {
        false
    }

    /// Whether other ranks make the same call. All of them must then have it in a graph, or none.
    fn is_collective(&self) -> bool {
        false
    }

    /// A call that must come next. A library that queues on a thread of its own holds the stream back with that.
    fn sequel(&self) -> Option<Arc<dyn LibraryCall>> {
        None
    }

    /// On a GPU this queues the work on `stream`, a `CUstream`. On the CPU device it does the work.
    ///
    /// # Safety
    /// The operands must be what the implementation documents, and live until the work is done.
    unsafe fn run(&self, stream: usize, operands: &[Address]) -> Result<()>;
}

/// Its operands are the input, the output and a workspace, which may be null while its size is unknown.
/// Both sides are aligned for complex numbers, and apart unless a complex transform works in place. A
/// complex-to-real transform may overwrite its input.
pub trait FftPlan: LibraryCall {
    /// Nothing while the plan is in the making.
    fn footprint(&self) -> Option<Footprint>;

    /// Waits for the plan to be made.
    fn finish(&self) -> Result<()> {
        Ok(())
    }
}

/// The device memory that a plan takes.
#[derive(Clone, Copy, Default)]
pub struct Footprint {
    pub table_bytes: u64,
    /// Each run needs this much scratch memory.
    pub workspace_bytes: u64,
}
