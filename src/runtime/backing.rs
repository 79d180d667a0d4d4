//! What a resource holds, which decides how it is released.

use std::any::Any;
use std::sync::Arc;

use model::backend::Memory;

use super::shared_memory::Holding;

pub enum Backing {
    /// An array without elements.
    Nothing,
    Device(Box<dyn Memory>),
    /// Pinned memory, with what keeps it in place on JavaScript's side.
    Pinned(Box<dyn Memory>, Box<dyn Any>),
    /// A texture, with the bytes that it takes.
    Texture(Box<dyn Send>, u64),
    /// Device memory that other threads may hold too.
    Shared(Arc<Holding>),
    /// Another library's memory, which is never freed here.
    Foreign,
    /// A backend's object, such as a module or a graph.
    Object(Box<dyn Send>),
}
