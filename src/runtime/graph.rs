//! Capturing work, and replaying it as one command.

use std::rc::Rc;
use std::sync::{Arc, Weak};

use super::context::Context;
use super::label::Label;
use super::recording::{Recording, Replay};
use super::resource::Resource;
use super::stream::Stream;

use model::backend::Command;
use model::{Access, Error, Result};

pub struct Graph {
    context: Rc<Context>,
    replay: Rc<Replay>,
}

impl Context {
    pub fn begin_capture(&self) -> Result<()> {
        self.check_not_capturing()?;
        self.recording.replace(Some(Recording::default()));
        Ok(())
    }

    pub fn abandon_capture(&self) {
        self.recording.take();
    }

    pub fn end_capture(self: &Rc<Self>) -> Result<Graph> {
        let Recording { commands, uses, allocated, nested, kernels, reach, communicators } =
            self.recording.take().unwrap_or_default();
        self.check_usable()?;
        if !communicators.is_empty() {
            // NCCL takes one call at a time, and in the same order on all ranks.
            self.block_while(|| !self.streams().iter().all(|stream| stream.queue.is_sent()))?;
        }
        let (commands, mut uses) = (Arc::<[_]>::from(commands), Vec::from_iter(uses.into_values()));
        // The backend may look at the memory now. Such a graph can never be launched anyway.
        let is_stale = uses.iter().any(|used| used.0.is_released());
        let graph = self.with_room(|| self.backend().build_graph(if is_stale { &[] } else { &commands }))?;
        // The commands hold kernels, which must not be the last to keep a busy module loaded.
        uses.push((Resource::holding(&self.resources, (graph.clone(), commands.clone())), Access::Read));
        let replay = Rc::new(Replay {
            uses,
            launch: Command::Graph(graph),
            commands,
            label: Label { name: format!("a graph of ({})", kernels.join(", ")).into(), reach },
            communicators: communicators.iter().map(Arc::downgrade).collect(),
            _kept: (allocated.into_values().collect(), nested),
        });
        Ok(Graph { context: self.clone(), replay })
    }
}

impl Graph {
    pub fn context(&self) -> &Rc<Context> {
        &self.context
    }

    pub fn launch(&self, stream: &Rc<Stream>) -> Result<()> {
        let Replay { uses, launch, commands, label, communicators, .. } = &*self.replay;
        if uses.iter().any(|used| used.0.is_released()) {
            return Err(Error::use_after_free(
                "the graph uses an array, texture, module or communicator that has been freed",
            ));
        }
        let (context, communicators) =
            (self.context(), Vec::from_iter(communicators.iter().filter_map(Weak::upgrade)));
        if let Some(recording) = &mut *context.recording.borrow_mut() {
            context.check_not_grouped(uses.iter().map(|used| used.0.id))?;
            recording.add(commands, uses, Some(label));
            recording.add_communicators(&communicators);
            recording.nested.push(self.replay.clone());
            return Ok(());
        }
        context.watched(stream, &communicators, uses.iter().cloned(), || {
            context.submit(stream, launch, uses, Some(label))
        })
    }
}
