//! Collectives: checking their arrays, grouping them, and queuing them as library calls.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use model::backend::Precision;
use model::collective::{Collective, Communicator, Membership, Pattern, Reduction};
use model::{Access, DType, Error, Layout, Result, Scalar};

use super::array::Array;
use super::context::Context;
use super::resource::{Hold, Resource, Use};
use super::span::Span;
use super::stream::Stream;

pub struct UserCommunicator {
    pub rank: u32,
    pub size: u32,
    context: Rc<Context>,
    backend: Arc<dyn Communicator>,
    /// Each collective writes it, which keeps them in the order of the calls on all streams, as all ranks must.
    resource: Rc<Resource>,
    /// It has the collectives of the open group, and how many calls of `group` deep that is.
    group: RefCell<(Vec<Planned>, u32)>,
}

struct Planned {
    collective: Collective,
    stream: Rc<Stream>,
    input: Span,
    output: Span,
    /// An array may be freed before its group ends.
    _holds: [Hold; 2],
}

impl Planned {
    fn operands(&self, own_rank: u32) -> [(&Span, Access); 2] {
        let only_reads = match self.collective.pattern {
            Pattern::Send { .. } => true,
            Pattern::Broadcast { root } => root == own_rank,
            _ => false,
        };
        [(&self.input, Access::Read), (&self.output, if only_reads { Access::Read } else { Access::Write })]
    }

    fn overwrites(&self, other: &Self, own_rank: u32) -> bool {
        let [_, (output, access)] = self.operands(own_rank);
        access == Access::Write && (output.overlaps(&other.input) || output.overlaps(&other.output))
    }
}

impl UserCommunicator {
    pub fn new(context: &Rc<Context>, membership: &Membership, backend: Arc<dyn Communicator>) -> Self {
        context.communicators.borrow_mut().statuses.push(membership.status.clone());
        let resource = Resource::holding(&context.resources, backend.clone());
        Self {
            rank: membership.rank,
            size: membership.size,
            context: context.clone(),
            backend,
            resource,
            group: RefCell::default(),
        }
    }

    pub fn context(&self) -> &Rc<Context> {
        &self.context
    }

    pub fn free(&self) {
        self.drop_group();
        self.resource.release();
    }

    /// The layout of a new array for the result. Ranks' parts lie one after another along the first axis.
    pub fn result_layout(&self, pattern: Pattern, Layout { shape, dtype, .. }: &Layout) -> Result<Layout> {
        let (mut shape, size) = (shape.clone(), u64::from(self.size));
        match (pattern, shape.first_mut()) {
            (Pattern::AllGather, Some(rows)) => *rows = rows.saturating_mul(size),
            (Pattern::AllGather, None) => shape.push(size),
            (Pattern::ReduceScatter(_), Some(rows)) if rows.is_multiple_of(size) => *rows /= size,
            (Pattern::ReduceScatter(_), _) => {
                let wanted = format!("a first axis that the {size} ranks divide");
                return Err(Error::out_of_range(wanted, format_args!("shape {shape:?}")).of("array"));
            }
            _ => {}
        }
        Layout::new(shape, *dtype)
    }

    /// Work with one array has it on both sides.
    pub fn queue(&self, pattern: Pattern, input: &Array, output: &Array, stream: Rc<Stream>) -> Result<()> {
        self.backend.check()?;
        let (group, depth) = &mut *self.group.borrow_mut();
        let collective = self.check(pattern, input, output, *depth > 0)?;
        if group.first().is_some_and(|first| !Rc::ptr_eq(&first.stream, &stream)) {
            return Err(Error::out_of_range("the stream of the rest of its group", "another").of("stream"));
        }
        let (input, output) = (input.span.clone(), output.span.clone());
        let _holds = [&input, &output].map(|span| Hold::new(span.resource()));
        let planned = Planned { collective, stream, input, output, _holds };
        if *depth == 0 {
            return self.submit(&[planned]);
        }
        if group
            .iter()
            .any(|other| planned.overwrites(other, self.rank) || other.overwrites(&planned, self.rank))
        {
            let problem = "the calls of a group run at once, so none may use what another of them writes";
            return Err(Error::cuda("NCCL_INVALID_USAGE", problem));
        }
        let ids = [&planned.input, &planned.output].map(|span| span.resource().id);
        self.context().communicators.borrow_mut().grouped.extend(ids);
        group.push(planned);
        Ok(())
    }

    pub fn begin_group(&self) -> Result<()> {
        self.backend.check().map(|()| self.group.borrow_mut().1 += 1)
    }

    /// The outermost group's collectives are queued as one.
    pub fn end_group(&self) -> Result<()> {
        let mut group = self.group.borrow_mut();
        if group.1 == 0 {
            return Err(Error::cuda(
                "NCCL_INVALID_USAGE",
                "a group inside this one threw, which has dropped both",
            ));
        }
        group.1 -= 1;
        let is_outermost = group.1 == 0;
        drop(group);
        if is_outermost { self.submit(&self.take_group()) } else { Ok(()) }
    }

    fn take_group(&self) -> Vec<Planned> {
        let (planned, _) = self.group.take();
        let grouped = &mut self.context().communicators.borrow_mut().grouped;
        for span in planned.iter().flat_map(|planned| [&planned.input, &planned.output]) {
            grouped.iter().position(|&id| id == span.resource().id).map(|index| grouped.swap_remove(index));
        }
        planned
    }

    pub fn drop_group(&self) {
        self.take_group();
    }

    fn submit(&self, group: &[Planned]) -> Result<()> {
        let Some(Planned { stream, .. }) = group.first() else { return Ok(()) };
        self.check_own_exchanges(group)?;
        let operands = Vec::from_iter(group.iter().flat_map(|planned| planned.operands(self.rank)));
        let call = self.backend.call(group.iter().map(|planned| planned.collective).collect());
        let (context, state) = (self.context(), (self.resource.clone(), Access::Write));
        // A lone rank waits for nobody.
        let watchdogs = if self.size > 1 { std::slice::from_ref(&self.backend) } else { &[] };
        let uses = operands.iter().map(|(span, access)| span.used(*access)).chain([state.clone()]);
        context.watched(stream, watchdogs, uses, || {
            context.call_library(stream, "a collective", (call, state), &operands)
        })
    }

    /// NCCL pairs a rank's sends to itself with its receives in order, and copies between them unchecked.
    fn check_own_exchanges(&self, group: &[Planned]) -> Result<()> {
        let sizes_of = |pattern| -> Vec<_> {
            let calls = group.iter().filter(|planned| planned.collective.pattern == pattern);
            calls.map(|planned| planned.input.bytes()).collect()
        };
        let sent = sizes_of(Pattern::Send { to: self.rank });
        let received = sizes_of(Pattern::Receive { from: self.rank });
        if sent == received {
            return Ok(());
        }
        let problem = format!(
            "each send to its own rank needs a receive of the same size in the group, \
             got sends of {sent:?} bytes and receives of {received:?}"
        );
        Err(Error::cuda("NCCL_INVALID_USAGE", problem))
    }

    fn check(&self, pattern: Pattern, input: &Array, output: &Array, is_grouped: bool) -> Result<Collective> {
        let (&Layout { dtype, length, .. }, size) = (&input.layout, u64::from(self.size));
        if output.layout.dtype != dtype {
            return Err(
                Error::mismatch(format_args!("dtype {}", dtype.name()), output.layout.dtype.name()).of("out")
            );
        }
        let (wanted, part, whole) = match pattern {
            Pattern::AllGather => (length.saturating_mul(size), input, output),
            Pattern::ReduceScatter(_) if !length.is_multiple_of(size) => {
                return Err(Error::out_of_range(
                    format_args!("a length that the {size} ranks divide"),
                    length,
                )
                .of("array"));
            }
            Pattern::ReduceScatter(_) => (length / size, output, input),
            _ => (length, input, output),
        };
        if output.layout.length != wanted {
            return Err(
                Error::out_of_range(format_args!("{wanted} elements"), output.layout.length).of("out")
            );
        }
        let own_place = if wanted == length { 0 } else { u64::from(self.rank) * part.span.bytes() };
        if input.overlaps(output) && part.byte_offset() != whole.byte_offset() + own_place {
            let wanted =
                "to be apart from array, or else one of them to be exactly this rank's part of the other";
            return Err(Error::out_of_range(wanted, "an overlap").of("out"));
        }
        let scalar = match pattern {
            Pattern::AllReduce(reduction) | Pattern::ReduceScatter(reduction) => reducible(dtype, reduction)?,
            Pattern::Send { to: peer } | Pattern::Receive { from: peer }
                if peer == self.rank && !is_grouped =>
            {
                return Err(Error::out_of_range("another rank's, outside group()", "its own").of("rank"));
            }
            _ => Scalar::U8,
        };
        Ok(Collective { pattern, scalar, count: part.span.bytes() / scalar.size() as u64 })
    }
}

fn reducible(dtype: DType, reduction: Reduction) -> Result<Scalar> {
    use Scalar::{BF16, F16, F32, F64, I8, I32, I64, U8, U32, U64};
    match dtype.scalar() {
        _ if dtype.is_complex() && reduction != Reduction::Sum => {
            Err(Error::mismatch("'sum' for complex numbers", format!("{reduction:?}").to_lowercase())
                .of("op"))
        }
        scalar @ (I8 | U8 | I32 | U32 | I64 | U64 | F16 | BF16 | F32 | F64) => Ok(scalar),
        _ => Err(Error::mismatch(
            "a dtype that NCCL reduces",
            format_args!("{}; astype() converts", dtype.name()),
        )
        .of("array")),
    }
}

impl Context {
    /// Queues work that has these communicators' collectives, between two events for their watchdogs.
    pub(super) fn watched(
        &self,
        stream: &Rc<Stream>,
        communicators: &[Arc<dyn Communicator>],
        uses: impl Iterator<Item = Use>,
        queue: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        if let Some(recording) = &mut *self.recording.borrow_mut() {
            recording.add_communicators(communicators);
        } else if !communicators.is_empty() {
            communicators.iter().try_for_each(|communicator| communicator.check())?;
            // The wait for this rank's own earlier work does not count towards the timeout.
            self.enqueue(stream, &Vec::from_iter(uses), None, |_| Ok(()))?;
            let start = stream.queue.record(Precision::Exact)?;
            // In debug mode the work is waited for, which must not begin before the watch does.
            let debug = self.debug.replace(false);
            let queued = queue();
            self.debug.set(debug);
            queued?;
            let end = stream.mark_end()?;
            communicators.iter().for_each(|communicator| communicator.watch(start.clone(), end.clone()));
            return Ok(());
        }
        queue()
    }
}
