//! Gathering the memory that a launch's arguments point to, as they are packed.

use std::cell::RefMut;
use std::rc::Rc;

use model::pack::{ArrayFacts, Pointers};
use model::{Access, Address, Handle, HandleKind, Result, RowReads, Values};

use super::array::Array;
use super::context::Context;
use super::resource::Use;
use super::texture::{Surface, Texture};

/// Finds the arrays, textures and surfaces that handles among the arguments stand for.
pub trait ArrayTable {
    /// Refuses a handle of another kind, and one that has been freed.
    fn array(&self, handle: Handle) -> Result<&Rc<Array>>;

    fn texture(&self, handle: Handle) -> Result<&Rc<Texture>>;

    fn surface(&self, handle: Handle) -> Result<&Rc<Surface>>;
}

/// A module keeps it between launches, so that a launch allocates nothing.
#[derive(Default)]
pub struct Scratch {
    /// It has room for any fetched kernel's parameters. It is never cleared, since kernels ignore padding.
    pub bytes: Vec<u8>,
    pub found: Found,
}

#[derive(Default)]
pub struct Found {
    pub uses: Vec<Use>,
    /// The arrays themselves are kept, since a view can be freed before its memory.
    pub arrays: Vec<Rc<Array>>,
    /// These are the uses of textures and surfaces, which no address leads to.
    pub textures: Vec<Use>,
}

/// Forgets what was found when dropped, so that it keeps nothing alive.
pub struct BorrowedScratch<'a>(pub RefMut<'a, Scratch>);

impl Drop for BorrowedScratch<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.found.uses.clear();
        self.0.found.arrays.clear();
        self.0.found.textures.clear();
    }
}

pub struct Gatherer<'a, T> {
    pub table: &'a T,
    pub context: &'a Context,
    pub found: &'a mut Found,
    pub row_reads: RowReads,
}

impl<'a, T: ArrayTable> Gatherer<'a, T> {
    #[inline(always)]
    fn usable(&self, handle: Handle) -> Result<&'a Rc<Array>> {
        let array = self.table.array(handle)?;
        array.check_alive()?;
        self.context.check_same(array.context()).map(|()| array)
    }

    /// Checks the arrays that `packArguments` put into a Buffer. Its addresses alone would not do: a freed
    /// array's may belong to a new array by now.
    #[inline(always)]
    pub fn hold(&mut self, mut handles: Values) -> Result<()> {
        while let Some(handle) = handles.take_number() {
            let handle = Handle::from_number(handle);
            let held = match handle.is_texture_object() {
                true => self.texture_object(handle).map(drop),
                false => self.usable(handle).map(|array| self.found.arrays.push(array.clone())),
            };
            held.map_err(|error| error.of("an argument in the packed Buffer"))?;
        }
        Ok(())
    }
}

impl<T: ArrayTable> Pointers for Gatherer<'_, T> {
    #[inline(always)]
    fn array(&mut self, handle: Handle, access: Access) -> Result<ArrayFacts> {
        let array = self.usable(handle)?;
        self.found.uses.push(array.span.used(access));
        self.found.arrays.push(array.clone());
        let (dtype, last_axis) = (array.layout.dtype, array.layout.shape.last().copied());
        Ok(ArrayFacts { address: array.span.address(), bytes: array.span.bytes(), dtype, last_axis })
    }

    #[inline(always)]
    fn texture_object(&mut self, handle: Handle) -> Result<u64> {
        let ((object, used), context) = match handle.kind() {
            HandleKind::Texture => {
                let texture = self.table.texture(handle)?;
                (texture.as_argument(self.row_reads)?, texture.context())
            }
            _ => {
                let surface = self.table.surface(handle)?;
                (surface.as_argument()?, surface.context())
            }
        };
        self.context.check_same(context)?;
        self.found.textures.push(used);
        Ok(object)
    }

    #[inline(always)]
    fn address(&mut self, address: Address, access: Access) -> Result<()> {
        let Found { uses, arrays, .. } = &mut *self.found;
        // In an untouched Buffer from `packArguments`, the next held array is the one.
        match arrays.get(uses.len()) {
            Some(held) if held.span.address() == address => uses.push(held.span.used(access)),
            _ => uses.extend(self.context.resources.find(address)?.map(|found| (found, access))),
        }
        Ok(())
    }

    fn possible_address(&mut self, word: u64) {
        // The only refusal is of freed memory, which a number may well look like.
        let _ = self.address(word, Access::Write);
    }
}
