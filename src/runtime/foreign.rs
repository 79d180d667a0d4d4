//! Working with other CUDA libraries: arrays on their memory, and their work on our streams.

use std::rc::Rc;

use model::pack::check_alignment;
use model::{Access, Address, Error, Layout, Result};

use super::array::Array;
use super::backing::Backing;
use super::context::Context;
use super::devices::require_gpu;
use super::label::{Label, Reach};
use super::resource::{Exposure, Hold, Resource, Use};
use super::shared_order::{Turn, take_turn};
use super::span::Span;
use super::stream::Stream;
use super::usage::Usage;

/// A stream that another library has for the length of a callback.
pub struct Loan {
    context: Rc<Context>,
    stream: Rc<Stream>,
    /// The driver's handle of the stream.
    pub handle: u64,
    pub addresses: Vec<Address>,
    uses: Vec<Use>,
    /// The callback may free its arrays, but their memory must outlast what it queues.
    _holds: Vec<Hold>,
    /// Other threads' work on shared arrays must not come between the callback's and its publication.
    _turn: Option<Turn>,
}

impl Context {
    pub fn wrap(self: &Rc<Self>, address: Address, layout: Layout) -> Result<Rc<Array>> {
        require_gpu(self.device.id)?;
        let in_address = |error: Error| error.typed(layout.dtype.name()).of("address");
        check_alignment(address, layout.dtype.size()).map_err(in_address)?;
        let whole = Span::whole(self.resource_at(address).map_err(|error| error.of("address"))?);
        let offset = address - whole.address();
        if layout.bytes() > whole.bytes() - offset {
            let wanted =
                format!("at most the {} bytes that are left of the allocation", whole.bytes() - offset);
            return Err(Error::out_of_range(
                wanted,
                format_args!("{:?}, of {} bytes", layout.shape, layout.bytes()),
            )
            .of("shape"));
        }
        Ok(Array::borrowing(self, whole.part(offset, layout.bytes()), layout))
    }

    /// All arrays on one allocation have one resource, so that their work is put in order.
    fn resource_at(self: &Rc<Self>, address: Address) -> Result<Rc<Resource>> {
        let listed = self.resources.find(address);
        let known = listed
            .as_ref()
            .ok()
            .and_then(Option::as_ref)
            .filter(|known| address - known.address < known.bytes);
        if let Some(own) = known.filter(|known| !known.is_foreign()) {
            return Ok(own.clone());
        }
        let range = self
            .backend()
            .foreign_allocation(address)
            .map_err(|error| listed.clone().err().unwrap_or(error))?;
        let range = (range.start, range.end - range.start);
        if let Some(same) = known.filter(|known| (known.address, known.bytes) == range) {
            return Ok(same.clone());
        }
        // Whatever was wrapped here before has been freed by its library.
        self.resources
            .addresses
            .overlapping(range)
            .iter()
            .filter(|old| old.is_foreign())
            .for_each(|old| old.release());
        let resource = Resource::new(&self.resources, Backing::Foreign, range, Usage::default());
        resource.expose(Exposure::Packed);
        resource.known_to.set(u64::MAX);
        Ok(resource)
    }

    /// Blocks until the driver has all of the stream's earlier work, since the other library's must follow that.
    pub fn lend(self: &Rc<Self>, stream: Rc<Stream>, arrays: &[(Rc<Array>, Access)]) -> Result<Loan> {
        require_gpu(self.device.id)?;
        self.check_not_capturing()?;
        let uses: Vec<_> = arrays.iter().map(|(array, access)| array.span.used(*access)).collect();
        uses.iter().for_each(|used| used.0.expose(Exposure::Packed));
        // Most of the wait comes before the turn, for which other threads would have to wait too.
        self.block_while(|| !stream.queue.is_sent())?;
        let turn = take_turn(&self.resources, &uses);
        self.enqueue(&stream, &uses, None, |_| Ok(()))?;
        self.block_while(|| !stream.queue.is_sent())?;
        Ok(Loan {
            context: self.clone(),
            handle: stream.queue.lend()?,
            stream,
            addresses: arrays.iter().map(|(array, _)| array.span.address()).collect(),
            _holds: uses.iter().map(|used| Hold::new(&used.0)).collect(),
            uses,
            _turn: turn,
        })
    }
}

impl Drop for Loan {
    /// What the callback has queued takes one position, also where it threw half way.
    fn drop(&mut self) {
        let label = Label { name: "external()".into(), reach: Reach::LoadsPointers };
        // This fails only after a fault, which the next call reports.
        let _ = self.context.enqueue(&self.stream, &self.uses, Some(&label), |_| Ok(()));
        self.stream.queue.take_back();
    }
}
