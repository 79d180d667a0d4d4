//! Textures and their surfaces. Both name one resource, which a launch reads through the texture and writes
//! through the surface, so they are ordered and kept alive as an array is.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use model::texture::{DeviceTexture, Filter, Sampling, TexelCopy, TextureFormat, TextureObjects};
use model::{Access, Error, Layout, Result, RowReads};

use super::array::{Array, check_copy};
use super::backing::Backing;
use super::context::Context;
use super::resource::{Resource, Use};
use super::stream::Stream;
use super::usage::Usage;

pub struct Texture {
    context: Rc<Context>,
    resource: Rc<Resource>,
    /// This is the layout of the array that the texture was made from.
    layout: Layout,
    format: TextureFormat,
    objects: TextureObjects,
    /// `free` takes it. The resource has it too, for the sake of queued work.
    held: RefCell<Option<Arc<dyn DeviceTexture>>>,
    /// These exclude each other, since `tex1Dfetch` would not see what the surface writes.
    is_indexed: Cell<bool>,
    has_surface: Cell<bool>,
}

pub struct Surface {
    texture: Rc<Texture>,
    object: u64,
}

impl Context {
    pub fn create_texture(
        self: &Rc<Self>,
        source: &Array,
        channels: u64,
        sampling: Sampling,
        stream: &Rc<Stream>,
    ) -> Result<Rc<Texture>> {
        self.check_same(source.context()).map_err(|error| error.of("array"))?;
        let format = TextureFormat::new(&source.layout, channels, sampling, self.info())?;
        let bytes = format.bytes();
        self.collect_if_grown(bytes);
        self.tidy();
        let held = self.with_room(|| self.backend().create_texture(&format))?;
        self.resources.holdings.device.set(self.resources.holdings.device.get() + bytes);
        // Its object stands in for an address, so that packing it into an array of structs keeps it alive.
        let (objects, backing) = (held.objects(), Backing::Texture(Box::new(held.clone()), bytes));
        let resource = Resource::new(&self.resources, backing, (objects.sampled, 1), Usage::default());
        // An object cannot be told from a number in a copy of a packed Buffer, so any kernel may have it.
        resource.known_to.set(u64::MAX);
        if let Some(recording) = &mut *self.recording.borrow_mut() {
            recording.keep(&resource);
        }
        let texture = Rc::new(Texture {
            context: self.clone(),
            resource,
            layout: source.layout.clone(),
            format,
            objects,
            held: Some(held).into(),
            is_indexed: Cell::new(false),
            has_surface: Cell::new(false),
        });
        texture.copy(TexelCopy::IntoTexture, source, stream).map(|()| texture)
    }
}

impl Texture {
    #[inline]
    pub fn context(&self) -> &Rc<Context> {
        &self.context
    }

    /// Gives the object for a kernel that reads rows in these ways, and what that lets the kernel use.
    #[inline(always)]
    pub(super) fn as_argument(&self, reads: RowReads) -> Result<(u64, Use)> {
        let object = if reads.by_index { self.object_beside_fetches(reads)? } else { self.objects.sampled };
        Ok((object, (self.resource.clone(), Access::Read)))
    }

    /// In a kernel that also calls `tex1D`, a texture is taken to be for that if its options say so.
    fn object_beside_fetches(&self, reads: RowReads) -> Result<u64> {
        let Sampling { filter, normalized_coordinates, .. } = self.format.sampling;
        let is_sampled = reads.by_coordinate && (filter == Filter::Linear || normalized_coordinates);
        match self.objects.indexed.filter(|_| !is_sampled) {
            None => Ok(self.objects.sampled),
            Some(_) if self.has_surface.get() => {
                Err(Error::wrong_type("is a texture with a surface, which tex1Dfetch cannot read: use tex1D"))
            }
            Some(object) => {
                self.is_indexed.set(true);
                Ok(object)
            }
        }
    }

    pub fn surface(self: &Rc<Self>) -> Result<Surface> {
        if self.is_indexed.get() {
            return Err(Error::wrong_type(
                "a texture that tex1Dfetch reads cannot have a surface: use tex1D",
            ));
        }
        let object = self.objects.surface.ok_or_else(|| {
            let (shape, rank) = (&self.layout.shape, self.format.rank);
            Error::range(format!(
                "shape {shape:?} is too large for a surface (see maximumSurface{rank}dWidth)"
            ))
        })?;
        self.has_surface.set(true);
        Ok(Surface { texture: self.clone(), object })
    }

    /// The texture has not been freed, and the array is on its device.
    pub fn copy(&self, direction: TexelCopy, array: &Array, stream: &Rc<Stream>) -> Result<()> {
        let (target, source, on_texture, on_array) = match direction {
            TexelCopy::IntoTexture => (&self.layout, &array.layout, Access::Write, Access::Read),
            TexelCopy::OutOfTexture => (&array.layout, &self.layout, Access::Read, Access::Write),
        };
        check_copy(target, source)?;
        let held = self.held.borrow().clone().expect("a freed texture has no handle");
        let uses = [(self.resource.clone(), on_texture), array.span.used(on_array)];
        self.context().submit(stream, &held.copy(direction, array.span.address()), &uses, None)
    }

    pub fn free(&self) {
        self.held.take();
        self.context().release_unless_captured(&self.resource);
    }
}

impl Surface {
    #[inline]
    pub(super) fn context(&self) -> &Rc<Context> {
        &self.texture.context
    }

    /// Gives the object, and what that lets a kernel use.
    #[inline(always)]
    pub(super) fn as_argument(&self) -> Result<(u64, Use)> {
        if self.texture.held.borrow().is_none() {
            return Err(Error::use_after_free("is the surface of a CudaTexture that has been freed"));
        }
        Ok((self.object, (self.texture.resource.clone(), Access::Write)))
    }
}
