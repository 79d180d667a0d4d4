//! The state that all queues of the CPU device share.

use std::sync::Arc;

use rayon::ThreadPool;

use super::heap::Heap;
use super::limits::Limits;
use super::malloc::MallocHeap;
use super::texture_table::TextureTable;

pub struct Engine {
    pub heap: Arc<Heap>,
    pub state: Arc<DeviceState>,
    /// These threads join a queue's own in running blocks. A single core has none.
    pub helpers: Option<ThreadPool>,
}

/// What kernels use besides their arguments, and what lasts from one launch to the next.
#[derive(Default)]
pub struct DeviceState {
    pub malloc: MallocHeap,
    pub textures: TextureTable,
    pub limits: Limits,
}
