//! The things that JavaScript objects stand for, by handle.

use std::rc::Rc;

use model::{Error, Handle, HandleKind, Result, Value};

use super::job_state::Job;
use super::reference::Reference;
use crate::runtime::{
    Array, ArrayTable, Function, Graph, Loan, Module, Promises, Reading, Surface, Texture, UserCommunicator,
    UserEvent, UserStream, Wait,
};

/// Something that the table can hold.
pub trait Held: Sized {
    const KIND: HandleKind;
    fn into_entry(self: Rc<Self>) -> Entry;
    fn from_entry(entry: &Entry) -> Option<&Rc<Self>>;
}

macro_rules! entries {
    ($($name:ident: $kind:ident),*) => {
        pub enum Entry { $($name(Rc<$name>)),* }

        $(impl Held for $name {
            const KIND: HandleKind = HandleKind::$kind;

            fn into_entry(self: Rc<Self>) -> Entry {
                Entry::$name(self)
            }

            #[inline]
            fn from_entry(entry: &Entry) -> Option<&Rc<Self>> {
                if let Entry::$name(held) = entry { Some(held) } else { None }
            }
        })*
    };
}

entries!(
    Array: Array, Module: Module, Function: Function, UserStream: Stream, UserEvent: Event, Graph: Graph,
    Texture: Texture, Surface: Surface,
    Promises: Internal, Wait: Internal, Reading: Internal, Job: Internal,
    Loan: Internal, UserCommunicator: Communicator
);

#[derive(Default)]
pub struct Handles {
    slots: Vec<Slot>,
    vacant: Vec<usize>,
    count: usize,
    /// How many are streams, modules, graphs or textures, whose cost the JavaScript engine cannot see.
    costly: usize,
}

#[derive(Default)]
struct Slot {
    generation: u32,
    entry: Option<Entry>,
    /// It is weak. A promise's state has none, since its promise always removes it.
    owner: Option<Reference>,
}

impl Entry {
    fn is_costly(&self) -> bool {
        matches!(
            self,
            Self::UserStream(_)
                | Self::Module(_)
                | Self::Graph(_)
                | Self::Texture(_)
                | Self::UserCommunicator(_)
        )
    }
}

impl Handles {
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn costly_count(&self) -> usize {
        self.costly
    }

    #[inline]
    pub fn insert<T: Held>(&mut self, held: Rc<T>, owner: Option<Reference>) -> Handle {
        let index = self.vacant.pop().unwrap_or_else(|| {
            assert!(self.slots.len() < Handle::SLOTS, "too many live objects");
            self.slots.push(Slot::default());
            self.slots.len() - 1
        });
        let (slot, entry) = (&mut self.slots[index], held.into_entry());
        self.count += 1;
        self.costly += usize::from(entry.is_costly());
        (slot.entry, slot.owner) = (Some(entry), owner);
        Handle::new(T::KIND, index, slot.generation)
    }

    #[inline]
    fn entry(&self, handle: Handle) -> Option<&Entry> {
        self.slots.get(handle.slot()).filter(|slot| slot.generation == handle.generation())?.entry.as_ref()
    }

    #[inline(always)]
    pub fn get<T: Held>(&self, value: Value) -> Result<&Rc<T>> {
        match value {
            Value::Handle(handle) if handle.kind() == T::KIND => {
                self.entry(handle).and_then(T::from_entry).ok_or_else(|| freed(T::KIND))
            }
            _ => Err(value.mismatch(format_args!("a {}", T::KIND))),
        }
    }

    pub fn remove(&mut self, handle: Handle) -> Option<Entry> {
        self.entry(handle)?;
        self.vacate(handle.slot())
    }

    pub fn remove_collected(&mut self) {
        for index in 0..self.slots.len() {
            if self.slots[index].owner.as_ref().is_some_and(Reference::is_collected) {
                self.vacate(index);
            }
        }
    }

    #[inline]
    fn vacate(&mut self, index: usize) -> Option<Entry> {
        let slot = &mut self.slots[index];
        let entry = slot.entry.take()?;
        slot.owner = None;
        self.count -= 1;
        self.costly -= usize::from(entry.is_costly());
        slot.generation += 1;
        // A slot that has used all its generations is left empty, so that no handle ever comes twice.
        if slot.generation < Handle::GENERATIONS {
            self.vacant.push(index);
        }
        Some(entry)
    }
}

impl ArrayTable for Handles {
    #[inline(always)]
    fn array(&self, handle: Handle) -> Result<&Rc<Array>> {
        self.get(Value::Handle(handle))
    }

    #[inline(always)]
    fn texture(&self, handle: Handle) -> Result<&Rc<Texture>> {
        self.get(Value::Handle(handle))
    }

    #[inline(always)]
    fn surface(&self, handle: Handle) -> Result<&Rc<Surface>> {
        self.get(Value::Handle(handle))
    }
}

#[cold]
fn freed(kind: HandleKind) -> Error {
    Error::use_after_free(format!("is a {kind} that has been freed"))
}
