//! A checked range of memory, together with what keeps that memory alive.

use std::rc::Rc;

use model::backend::Backend;
use model::{Access, Address};

use super::resource::{Resource, Use};

#[derive(Clone)]
pub struct Span {
    resource: Rc<Resource>,
    offset: u64,
    bytes: u64,
}

impl Span {
    #[inline]
    pub fn whole(resource: Rc<Resource>) -> Self {
        Self { offset: 0, bytes: resource.bytes, resource }
    }

    /// Callers refuse a user's bad range themselves, in the user's terms.
    #[inline]
    pub fn part(&self, offset: u64, bytes: u64) -> Self {
        assert!(
            offset.checked_add(bytes).is_some_and(|end| end <= self.bytes),
            "a part lies inside its span"
        );
        Self { resource: self.resource.clone(), offset: self.offset + offset, bytes }
    }

    #[inline]
    pub fn resource(&self) -> &Rc<Resource> {
        &self.resource
    }

    pub fn backend(&self) -> &dyn Backend {
        self.resource.manager.backend()
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    #[inline]
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// An empty span is null, since it may start past the end of its memory.
    #[inline]
    pub fn address(&self) -> Address {
        if self.bytes == 0 { 0 } else { self.resource.address + self.offset }
    }

    #[inline]
    pub fn used(&self, access: Access) -> Use {
        (self.resource.clone(), access)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.resource, &other.resource)
            && self.offset.max(other.offset) < (self.offset + self.bytes).min(other.offset + other.bytes)
    }
}
