//! The commands that a capture collects, and the resources that they use.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::{Arc, Weak};

use model::backend::Command;
use model::collective::Communicator;

use super::label::{Label, Reach};
use super::resource::{Resource, Use};

/// It has the work queued during a capture, on whichever streams, in the order of the calls.
#[derive(Default)]
pub struct Recording {
    pub commands: Vec<Command<'static>>,
    pub uses: HashMap<*const Resource, Use>,
    /// These arrays were allocated during the capture. Freeing one there leaves its memory to the graph.
    pub allocated: HashMap<*const Resource, Allocated>,
    /// These graphs were launched during the capture, so this one needs their memory too.
    pub nested: Vec<Rc<Replay>>,
    pub kernels: Vec<Rc<str>>,
    pub reach: Reach,
    pub communicators: Vec<Arc<dyn Communicator>>,
}

pub struct Allocated {
    resource: Rc<Resource>,
    is_freed: bool,
}

impl Drop for Allocated {
    fn drop(&mut self) {
        // Dead views would otherwise hold the memory until they are collected.
        if self.is_freed {
            self.resource.disown();
        }
    }
}

impl Recording {
    #[inline(never)]
    pub fn add(&mut self, commands: &[Command], uses: &[Use], label: Option<&Label>) {
        self.commands.extend(commands.iter().map(Command::to_owned));
        for (resource, access) in uses {
            let known = self.uses.entry(Rc::as_ptr(resource)).or_insert_with(|| (resource.clone(), *access));
            known.1 = known.1.max(*access);
        }
        if let Some(Label { name, reach }) = label {
            self.reach = self.reach.max(*reach);
            self.kernels.extend((!self.kernels.contains(name)).then(|| name.clone()));
        }
    }

    pub fn add_communicators(&mut self, communicators: &[Arc<dyn Communicator>]) {
        for communicator in communicators {
            if !self.communicators.iter().any(|known| Arc::ptr_eq(known, communicator)) {
                self.communicators.push(communicator.clone());
            }
        }
    }

    pub fn keep(&mut self, resource: &Rc<Resource>) {
        self.allocated
            .insert(Rc::as_ptr(resource), Allocated { resource: resource.clone(), is_freed: false });
    }

    /// Takes over the release of an array's memory, if it was allocated during the capture.
    pub fn adopt_freed(&mut self, resource: &Rc<Resource>) -> bool {
        self.allocated.get_mut(&Rc::as_ptr(resource)).map(|allocated| allocated.is_freed = true).is_some()
    }
}

/// A finished recording, with all that it keeps alive.
pub struct Replay {
    /// These are what the commands use, and last of all the backend's graph.
    pub uses: Vec<Use>,
    pub launch: Command<'static>,
    /// These are for a launch inside another capture.
    pub commands: Arc<[Command<'static>]>,
    pub label: Label,
    /// They are weak, so that a graph which can no longer be launched keeps none open.
    pub communicators: Vec<Weak<dyn Communicator>>,
    pub _kept: (Vec<Allocated>, Vec<Rc<Replay>>),
}
