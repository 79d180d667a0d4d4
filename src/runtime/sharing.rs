//! Sharing an array with other threads, and opening one that another thread has shared.

use std::rc::{Rc, Weak};
use std::sync::Arc;

use model::{Access, Error, Layout, Result};

use super::array::Array;
use super::backing::Backing;
use super::context::Context;
use super::devices::DeviceId;
use super::per_thread::Runtime;
use super::resource::{Exposure, Resource};
use super::shared_memory::{Holding, Published, SharedMemory};
use super::span::Span;
use super::stream::Fence;
use super::token::Token;
use super::usage::Usage;

impl Resource {
    /// Moves the memory to where other threads can hold it too, with the work that is queued on it.
    fn start_sharing(self: &Rc<Self>) -> Result<Arc<SharedMemory>> {
        let published = |access| -> Result<Vec<_>> {
            let fences = self.usage.borrow().conflicts(access);
            let event_of = |fence: &Fence| Ok(fence.event()?.map(|event| (fence.stream.number(), event)));
            fences.iter().filter_map(|fence| event_of(fence).transpose()).collect()
        };
        let work = Published { writes: published(Access::Read)?, reads: published(Access::Write)? };
        for Fence { stream, position } in self.usage.borrow().conflicts(Access::Read) {
            stream.last_shared_write.set(stream.last_shared_write.get().max(position));
        }
        let mut backing = self.backing.borrow_mut();
        let memory = match backing.take() {
            Some(Backing::Nothing) => None,
            Some(Backing::Device(memory)) => Some(memory),
            other => {
                *backing = other;
                let got = "a pinned or wrapped array, or a module's variable; copy it into one";
                return Err(Error::mismatch("an array of its own in device memory", got).of("this"));
            }
        };
        let holding = Holding::new(self.manager.device.id, (self.address, self.bytes), memory, work);
        let shared = holding.0.clone();
        *backing = Some(Backing::Shared(holding));
        self.note_shared(&shared);
        Ok(shared)
    }

    fn note_shared(self: &Rc<Self>, shared: &Arc<SharedMemory>) {
        self.shared.get_or_init(|| Arc::downgrade(shared));
        self.manager.shared.borrow_mut().insert(shared.number, Rc::downgrade(self));
        // Another thread may have read the address, and passed that on.
        self.expose(Exposure::Packed);
    }
}

impl Array {
    pub fn share(&self) -> Result<Token> {
        let resource = self.span.resource();
        self.context().check_not_capturing()?;
        let shared = resource.shared_memory().map_or_else(|| resource.start_sharing(), Ok)?;
        Ok(Token { memory: shared.number, byte_offset: self.byte_offset(), layout: self.layout.clone() })
    }
}

impl Token {
    fn holding(&self) -> Result<Arc<Holding>> {
        Holding::find(self.memory)
            .ok_or_else(|| Error::use_after_free("is of an array that no thread holds any more").of("token"))
    }

    pub fn device(&self) -> Result<DeviceId> {
        Ok(self.holding()?.0.device)
    }
}

impl Runtime {
    pub fn open(&self, token: Token) -> Result<Rc<Array>> {
        let holding = token.holding()?;
        self.context(holding.0.device)?.open(holding, token.byte_offset, token.layout)
    }
}

impl Context {
    /// Each array that this gives is one more owner of the thread's resource.
    fn open(self: &Rc<Self>, holding: Arc<Holding>, byte_offset: u64, layout: Layout) -> Result<Rc<Array>> {
        let shared = holding.0.clone();
        self.collect_if_grown(0);
        let known = self.resources.shared.borrow().get(&shared.number).and_then(Weak::upgrade);
        let resource = known.inspect(|resource| resource.add_owner()).unwrap_or_else(|| {
            self.resources.holdings.device.set(self.resources.holdings.device.get() + shared.range.1);
            let resource =
                Resource::new(&self.resources, Backing::Shared(holding), shared.range, Usage::default());
            resource.note_shared(&shared);
            // Another thread's kernel may have stored the address where this thread's can find it.
            resource.known_to.set(self.default_stream.bit());
            resource
        });
        Ok(Array::co_owning(self, Span::whole(resource).part(byte_offset, layout.bytes()), layout))
    }
}
