//! Finds the texels behind the texture or surface object that a kernel was given.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::RwLock;

use model::Address;
use model::texture::TextureFormat;

/// Objects start here, far from any small number and below every array.
const FIRST_OBJECT: u64 = 0x7_e000_0000;

/// Each texture has an object for each of these, in this order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ObjectKind {
    Sampled,
    Indexed,
    Surface,
}

const KINDS: [ObjectKind; 3] = [ObjectKind::Sampled, ObjectKind::Indexed, ObjectKind::Surface];

#[derive(Clone, Copy)]
pub struct Texels {
    pub format: TextureFormat,
    pub start: Address,
}

/// Numbers are never used again, so a stale object is recognised.
#[derive(Default)]
pub struct TextureTable {
    live: RwLock<HashMap<u64, Texels>>,
    made: AtomicU64,
}

impl TextureTable {
    /// Gives the texture's number.
    pub fn insert(&self, texels: Texels) -> u64 {
        let number = self.made.fetch_add(1, Ordering::Relaxed);
        self.live.write().insert(number, texels);
        number
    }

    pub fn remove(&self, number: u64) {
        self.live.write().remove(&number);
    }

    /// An error says what else the object is.
    pub fn find(&self, object: u64) -> std::result::Result<(Texels, ObjectKind), &'static str> {
        let (offset, kinds) = (object.wrapping_sub(FIRST_OBJECT), KINDS.len() as u64);
        match self.live.read().get(&(offset / kinds)) {
            Some(&texels) => Ok((texels, KINDS[(offset % kinds) as usize])),
            None if offset / kinds < self.made.load(Ordering::Relaxed) => {
                Err("belongs to a texture that has been freed")
            }
            None => Err("is neither a texture nor a surface"),
        }
    }
}

/// Gives a texture's sampled, indexed and surface objects.
pub fn objects_of(number: u64) -> [u64; 3] {
    KINDS.map(|kind| FIRST_OBJECT + number * KINDS.len() as u64 + kind as u64)
}
