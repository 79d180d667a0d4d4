//! Page-locked scratch through which small copies go in stream order, without waiting for the stream.

use std::collections::VecDeque;
use std::rc::Rc;

use model::Result;
use model::backend::Direction;

use super::backing::Backing;
use super::resource::{Resource, ResourceManager};
use super::span::Span;
use super::usage::Usage;

pub const CHUNK_BYTES: usize = 1 << 20;
const MAX_CHUNKS: usize = 8;
const ALIGNMENT: usize = 256;

/// Slices are cut from the newest chunk. An older one is used again once all its slices are done with.
#[derive(Default)]
pub struct Bounce {
    chunks: VecDeque<Slice>,
    used_of_newest: usize,
}

/// Nobody else uses its bytes while it is held.
pub struct Slice {
    span: Span,
    host: *mut u8,
}

impl Bounce {
    /// Gives nothing for more than a chunk, and while all chunks are in use.
    pub fn take(&mut self, resources: &Rc<ResourceManager>, length: usize) -> Result<Option<Slice>> {
        if !(1..=CHUNK_BYTES).contains(&length) {
            return Ok(None);
        }
        let Self { chunks, used_of_newest } = self;
        if chunks.is_empty() || *used_of_newest + length > CHUNK_BYTES {
            let is_free = |chunk: &Slice| {
                let resource = chunk.span.resource();
                Rc::strong_count(resource) == 1 && resource.usage.borrow().is_idle()
            };
            let chunk = match chunks.iter().position(is_free).and_then(|index| chunks.remove(index)) {
                Some(chunk) => chunk,
                None if chunks.len() == MAX_CHUNKS => return Ok(None),
                None => Slice::new_chunk(resources)?,
            };
            chunks.push_back(chunk);
            *used_of_newest = 0;
        }
        let offset = std::mem::replace(used_of_newest, *used_of_newest + length.next_multiple_of(ALIGNMENT));
        let Slice { span, host } = chunks.back().expect("there is a chunk");
        Ok(Some(Slice { span: span.part(offset as u64, length as u64), host: host.wrapping_add(offset) }))
    }
}

impl Slice {
    fn new_chunk(resources: &Rc<ResourceManager>) -> Result<Self> {
        let (memory, host) = resources.backend().allocate_host(CHUNK_BYTES)?;
        let range = (memory.address(), CHUNK_BYTES as u64);
        Ok(Self {
            span: Span::whole(Resource::new(resources, Backing::Object(memory), range, Usage::default())),
            host,
        })
    }

    pub fn span(&self) -> &Span {
        &self.span
    }

    /// Takes `bytes`, and gives the span from which a queued copy can send them on.
    pub fn fill_with(self, bytes: &[u8]) -> Span {
        // SAFETY: the slice lies in its chunk, and no work uses it yet.
        let own = unsafe { std::slice::from_raw_parts_mut(self.host, self.span.bytes() as usize) };
        self.span.backend().copy_on_host(own, bytes, Direction::ToDevice);
        self.span
    }

    /// # Safety
    /// The work that writes the slice must have ended.
    pub unsafe fn deliver(&self, target: &mut [u8]) {
        // SAFETY: the slice lies in its chunk, and the caller knows that nothing writes it.
        let own = unsafe { std::slice::from_raw_parts(self.host, self.span.bytes() as usize) };
        self.span.backend().copy_on_host(target, own, Direction::ToHost);
    }
}
