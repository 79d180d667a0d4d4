//! The one path by which work reaches a backend. Commands are built here from spans, so that no address travels
//! without the resource that keeps it alive.

use std::rc::Rc;
use std::sync::Arc;

use model::backend::{Command, LibraryCall, Queue};
use model::{Access, Result};
use smallvec::SmallVec;

use super::context::Context;
use super::label::{Label, Reach};
use super::resource::{Use, all_uses};
use super::shared_order;
use super::span::Span;
use super::stream::Stream;
use super::wait::Wait;

/// A stream is asked whether it is full once for each this many pieces of work.
const BETWEEN_FULLNESS_CHECKS: u64 = 128;

impl Context {
    /// The spans have one size, and do not overlap.
    pub(super) fn copy(self: &Rc<Self>, stream: &Rc<Stream>, to: &Span, from: &Span) -> Result<()> {
        self.copy_with(stream, (to, Access::Write), from)
    }

    /// As `copy`, but ordered against other work on the target as that access is.
    pub(super) fn copy_with(
        self: &Rc<Self>,
        stream: &Rc<Stream>,
        (to, access): (&Span, Access),
        from: &Span,
    ) -> Result<()> {
        assert!(to.bytes() == from.bytes() && !to.overlaps(from));
        let command = Command::Copy { to: to.address(), from: from.address(), bytes: to.bytes() };
        self.submit(stream, &command, &[to.used(access), from.used(Access::Read)], None)
    }

    /// Repeats the first `width` bytes of `pattern` over a span that is aligned for them.
    pub(super) fn fill(
        self: &Rc<Self>,
        stream: &Rc<Stream>,
        to: &Span,
        pattern: [u8; 16],
        width: usize,
    ) -> Result<()> {
        let command = Command::Fill { to: to.address(), pattern, width, count: to.bytes() / width as u64 };
        self.submit(stream, &command, &[to.used(Access::Write)], None)
    }

    /// `state` is the use of the resource that keeps the library's own object until the call is done.
    pub(super) fn call_library(
        self: &Rc<Self>,
        stream: &Rc<Stream>,
        name: &str,
        (call, state): (Arc<dyn LibraryCall>, Use),
        operands: &[(&Span, Access)],
    ) -> Result<()> {
        let command =
            Command::Library { call, operands: operands.iter().map(|(span, _)| span.address()).collect() };
        let uses = operands.iter().map(|(span, access)| span.used(*access));
        let uses: SmallVec<[Use; 4]> = uses.chain([state]).collect();
        self.submit(stream, &command, &uses, Some(&Label { name: name.into(), reach: Reach::Operands }))
    }

    /// Queues `command` after the work that conflicts with `uses`, or records it during a capture.
    ///
    /// `uses` must hold all that the command names. Only launches, graphs and textures call this from outside: a
    /// launch gathers its uses as it packs their addresses, and a graph keeps those that came through here.
    #[inline(always)]
    pub(super) fn submit(
        self: &Rc<Self>,
        stream: &Rc<Stream>,
        command: &Command,
        uses: &[Use],
        label: Option<&Label>,
    ) -> Result<()> {
        self.check_usable()?;
        if let Some(recording) = &mut *self.recording.borrow_mut() {
            self.check_not_grouped(uses.iter().map(|used| used.0.id))?;
            recording.add(std::slice::from_ref(command), uses, label);
            return Ok(());
        }
        // SAFETY: commands are built from checked spans, and `enqueue` defers the release of their uses.
        self.enqueue(stream, uses, label, |queue| unsafe { queue.submit(command) })?;
        if self.places_faults {
            self.faults.borrow_mut().log(stream, uses, &self.streams());
        }
        let is_waited_for = label.is_some() && self.debug.get();
        if is_waited_for { Wait::for_stream(self, stream)?.finish() } else { Ok(()) }
    }

    /// Orders one piece of work by its uses, has `work` queue it, and notes those uses.
    #[inline(always)]
    pub(super) fn enqueue(
        &self,
        stream: &Rc<Stream>,
        uses: &[Use],
        label: Option<&Label>,
        work: impl FnOnce(&dyn Queue) -> Result<()>,
    ) -> Result<()> {
        self.check_not_grouped(uses.iter().map(|used| used.0.id))?;
        self.wait_for_room(stream)?;
        let (many_streams, turn) = (self.has_many_streams(), shared_order::take_turn(&self.resources, uses));
        stream.push(many_streams, |queue: &dyn Queue| {
            if many_streams {
                all_uses(uses, |resource, access| resource.usage.borrow().order(stream, access))?;
            }
            turn.as_ref().map_or(Ok(()), |turn| shared_order::order(turn, stream, uses))?;
            work(queue)
        })?;
        let bit = if label.is_some_and(|label| label.reach > Reach::Operands) { stream.bit() } else { 0 };
        all_uses(uses, |resource, access| {
            resource.usage.borrow_mut().note_ordered(stream, access);
            resource.known_to.set(resource.known_to.get() | bit);
            Ok(())
        })?;
        if let Some(label) = label {
            stream.note_launch(label);
        }
        turn.map_or(Ok(()), |turn| shared_order::publish(&turn, stream, uses))
    }

    /// Holds back a program that has run far ahead of the device, so that its queue stays bounded.
    #[inline(always)]
    pub(super) fn wait_for_room(&self, stream: &Stream) -> Result<()> {
        if stream.position().is_multiple_of(BETWEEN_FULLNESS_CHECKS) && stream.queue.is_full() {
            self.block_while(|| stream.queue.is_full())?;
        }
        Ok(())
    }
}
