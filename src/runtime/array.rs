//! Arrays and their views: making, filling and freeing them.

use std::any::Any;
use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use model::pack::check_alignment;
use model::{Address, DType, Error, Layout, Result, Shape};

use super::allocation::Readiness;
use super::backing::Backing;
use super::context::Context;
use super::resource::{Exposure, Resource};
use super::span::Span;
use super::stream::Stream;
use super::usage::Usage;
use super::wait::Wait;

/// Pinned memory lies in a `WebAssembly.Memory`, which can be no larger than this.
const MAX_PINNED_BYTES: u64 = 1 << 32;

pub struct Array {
    context: Rc<Context>,
    pub(super) span: Span,
    pub layout: Layout,
    /// A view has the array that it was made from.
    owner: Option<Rc<Array>>,
    /// It is false for a module's global too, whose memory goes with its module.
    owns_memory: bool,
    is_freed: Cell<bool>,
}

impl Context {
    #[inline]
    pub(super) fn new_array(self: &Rc<Self>, layout: Layout, readiness: Readiness) -> Result<Rc<Array>> {
        Ok(Array::owning(self, self.allocate(layout.bytes(), readiness)?, layout))
    }

    #[inline]
    pub fn alloc(self: &Rc<Self>, layout: Layout) -> Result<Rc<Array>> {
        self.new_array(layout, Readiness::InOrder)
    }

    /// Checks the size and collects garbage, before JavaScript allocates the memory for `pin`.
    pub fn prepare_to_pin(&self, layout: &Layout) -> Result<()> {
        let bytes = layout.bytes();
        if bytes > MAX_PINNED_BYTES {
            let problem =
                format!("{bytes} bytes is past the limit of {MAX_PINNED_BYTES} for one pinned array");
            return Err(Error::range(problem));
        }
        self.collect_if_grown(bytes);
        Ok(())
    }

    /// # Safety
    /// `memory` must stay where it is for as long as `keeper` lives.
    pub unsafe fn pin(
        self: &Rc<Self>,
        layout: Layout,
        memory: *mut [u8],
        keeper: Box<dyn Any>,
    ) -> Result<Rc<Array>> {
        let bytes = layout.bytes();
        if bytes > memory.len() as u64 {
            return Err(Error::wrong_type("changed while in use").of("shape"));
        }
        if bytes == 0 {
            return self.alloc(layout);
        }
        // SAFETY: the backing holds the keeper until the memory has been unpinned.
        let memory = unsafe { self.backend().pin(memory.cast(), bytes as usize) }?;
        self.resources.holdings.pinned.set(self.resources.holdings.pinned.get() + bytes);
        let range = (memory.address(), bytes);
        let resource =
            Resource::new(&self.resources, Backing::Pinned(memory, keeper), range, Usage::default());
        Ok(Array::owning(self, Span::whole(resource), layout))
    }
}

impl Array {
    #[inline]
    fn owning(context: &Rc<Context>, span: Span, layout: Layout) -> Rc<Self> {
        if let Some(recording) = &mut *context.recording.borrow_mut() {
            recording.keep(span.resource());
        }
        Self::co_owning(context, span, layout)
    }

    /// The resource must already count it among its owners.
    #[inline]
    pub(super) fn co_owning(context: &Rc<Context>, span: Span, layout: Layout) -> Rc<Self> {
        Rc::new(Self {
            context: context.clone(),
            span,
            layout,
            owner: None,
            owns_memory: true,
            is_freed: Cell::new(false),
        })
    }

    /// An array on memory that something else releases.
    pub(super) fn borrowing(context: &Rc<Context>, span: Span, layout: Layout) -> Rc<Self> {
        Rc::new(Self {
            context: context.clone(),
            span,
            layout,
            owner: None,
            owns_memory: false,
            is_freed: Cell::new(false),
        })
    }

    fn view_from(self: &Rc<Self>, skipped_bytes: u64, layout: Layout) -> Rc<Self> {
        let (span, owner) =
            (self.span.part(skipped_bytes, layout.bytes()), self.owner.as_ref().unwrap_or(self));
        Rc::new(Self {
            context: self.context.clone(),
            span,
            layout,
            owner: Some(owner.clone()),
            owns_memory: false,
            is_freed: Cell::new(false),
        })
    }

    #[inline]
    pub fn context(&self) -> &Rc<Context> {
        &self.context
    }

    pub fn byte_offset(&self) -> u64 {
        self.span.offset()
    }

    #[inline(always)]
    pub fn check_alive(&self) -> Result<()> {
        if self.is_freed.get() {
            Err(Error::use_after_free("is a DeviceArray that has been freed"))
        } else if self.owner.as_ref().is_some_and(|owner| owner.is_freed.get())
            || self.span.resource().is_released()
        {
            Err(Error::use_after_free("is a view of an array or module that has been freed"))
        } else {
            Ok(())
        }
    }

    #[inline]
    pub fn free(&self) {
        self.is_freed.set(true);
        let (context, resource) = (self.context(), self.span.resource());
        if self.owns_memory {
            context.release_unless_captured(resource);
        }
        if !context.resources.deferred.borrow().is_empty() {
            context.tidy();
        }
    }

    /// From now on, only `free` releases the memory.
    pub fn expose_address(&self) -> Address {
        self.span.resource().expose(Exposure::Read);
        self.span.address()
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.span.overlaps(&other.span)
    }

    pub fn wait(&self) -> Result<Wait> {
        Wait::for_resource(&self.context, self.span.resource())
    }

    /// `pattern` starts with one element's bytes.
    pub fn fill(&self, stream: &Rc<Stream>, pattern: [u8; 16]) -> Result<()> {
        if self.layout.length == 0 {
            return Ok(());
        }
        self.context().fill(stream, &self.span, pattern, self.layout.dtype.size())
    }

    /// The length of the first axis.
    pub fn rows(&self) -> Result<u64> {
        self.layout
            .shape
            .first()
            .copied()
            .ok_or_else(|| Error::range("an array of shape [] has no axis to slice"))
    }

    /// Neither end is past `rows`.
    pub fn subarray(self: &Rc<Self>, Range { start, end }: Range<u64>) -> Result<Rc<Self>> {
        let (row_bytes, mut shape) = (self.span.bytes() / self.rows()?.max(1), self.layout.shape.clone());
        let backwards = || Error::range(format!("begin, {start}, is after end, {end}"));
        shape[0] = end.checked_sub(start).ok_or_else(backwards)?;
        Ok(self.view_from(start * row_bytes, Layout::new(shape, self.layout.dtype)?))
    }

    pub fn reshape(self: &Rc<Self>, shape: Shape) -> Result<Rc<Self>> {
        let layout = Layout::new(shape, self.layout.dtype)?;
        if layout.length != self.layout.length {
            let got = format!("{:?}, which has {}", layout.shape, layout.length);
            return Err(Error::out_of_range(format_args!("{} elements", self.layout.length), got).of("shape"));
        }
        Ok(self.view_from(0, layout))
    }

    /// The same bytes as another dtype. The last axis changes its length to suit.
    pub fn view(self: &Rc<Self>, dtype: DType) -> Result<Rc<Self>> {
        let (size, old_size) = (dtype.size() as u64, self.layout.dtype.size() as u64);
        let mut shape = self.layout.shape.clone();
        if size != old_size {
            let row_bytes = shape.pop().unwrap_or(1) * old_size;
            if !row_bytes.is_multiple_of(size) {
                let wanted = format!("a last axis of a multiple of {size} bytes");
                return Err(Error::out_of_range(wanted, row_bytes).of(dtype.name()));
            }
            shape.push(row_bytes / size);
        }
        check_alignment(self.span.address(), dtype.size()).map_err(|error| error.of(dtype.name()))?;
        Ok(self.view_from(0, Layout::new(shape, dtype)?))
    }
}

/// Refuses a source that differs from the target in dtype or length.
pub(super) fn check_copy(wanted: &Layout, got: &Layout) -> Result<()> {
    if got.dtype != wanted.dtype {
        let got = format!("{}; astype() converts", got.dtype.name());
        return Err(Error::mismatch(format_args!("dtype {}", wanted.dtype.name()), got).of("source"));
    }
    if got.length != wanted.length {
        return Err(Error::out_of_range(format_args!("{} elements", wanted.length), got.length).of("source"));
    }
    Ok(())
}
