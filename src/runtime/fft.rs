//! Fourier transforms: checking their arrays, finding a plan, and queuing them as library calls.

use std::rc::Rc;

use model::backend::Fft;
use model::{Access, DType, Error, Result};

use super::allocation::Readiness;
use super::array::Array;
use super::context::Context;
use super::plan_cache::CachedPlan;
use super::resource::Resource;
use super::span::Span;
use super::stream::Stream;

/// The transform between two arrays, over their last `rank` axes, if there is one.
fn describe(from: &Array, to: &Array, rank: u64, inverse: bool) -> Option<Fft> {
    use DType::{Complex64, Complex128, Float32, Float64};
    let (input, output) = (&from.layout, &to.layout);
    let (real_space, input_dtype) = match (input.dtype, output.dtype, inverse) {
        (Complex64, Complex64, _) | (Complex128, Complex128, _) => (input, input.dtype),
        (Complex64, Float32, true) | (Complex128, Float64, true) => (output, input.dtype),
        // Real numbers that just fill the output are taken in pairs, as complex ones.
        (Float32, Complex64, false) | (Float64, Complex128, false) => {
            if input.bytes() == output.bytes() {
                (output, output.dtype)
            } else {
                (input, input.dtype)
            }
        }
        _ => return None,
    };
    let (batch, axes) = real_space.shape.split_at(real_space.shape.len().checked_sub(rank as usize)?);
    let (&last, leading) = axes.split_last().filter(|_| rank <= 3)?;
    let transform = Fft {
        // An axis of one element changes nothing, but the last says which is halved.
        lengths: leading.iter().copied().filter(|&length| length != 1).chain([last]).collect(),
        batch: batch.iter().product(),
        input: input_dtype,
        output: output.dtype,
        inverse,
    };
    let fits =
        input.bytes() == transform.bytes(input_dtype) && output.bytes() == transform.bytes(output.dtype);
    let is_in_place = input.dtype == output.dtype && from.span.address() == to.span.address();
    (fits && (is_in_place || !from.overlaps(to))).then_some(transform)
}

impl Array {
    /// Queues an unnormalised transform of the last `rank` axes. From complex to real, it may overwrite its input.
    pub fn fft(&self, output: &Self, rank: u64, inverse: bool, stream: &Rc<Stream>) -> Result<()> {
        let context = self.context();
        context.check_usable()?;
        if output.layout.length == 0 {
            return Ok(());
        }
        let transform = describe(self, output, rank, inverse)
            .ok_or_else(|| Error::range("no transform leads from array to out"))?;
        let CachedPlan { plan, resource } = context.plan(transform)?;
        let workspace_bytes = plan.footprint().map_or(0, |footprint| footprint.workspace_bytes);
        let workspace = context.allocate(workspace_bytes, Readiness::InOrder)?;

        let (source, target) = (self.stand_in()?, output.stand_in()?);
        let (from, to) = (source.as_ref().unwrap_or(&self.span), target.as_ref().unwrap_or(&output.span));
        if source.is_some() {
            context.copy(stream, from, &self.span)?;
        }
        let reading = if output.layout.dtype.is_complex() { Access::Read } else { Access::Write };
        let operands = [(from, reading), (to, Access::Write), (&workspace, Access::Write)];
        context.call_library(stream, "an FFT", (plan, (resource, Access::Read)), &operands)?;
        if target.is_some() { context.copy(stream, &output.span, to) } else { Ok(()) }
    }

    /// Other memory for a real array that is not aligned as a complex one would be, which cuFFT requires.
    fn stand_in(&self) -> Result<Option<Span>> {
        if self.span.address().is_multiple_of(2 * self.layout.dtype.scalar().size() as u64) {
            return Ok(None);
        }
        self.context().allocate(self.span.bytes(), Readiness::InOrder).map(Some)
    }
}

impl Context {
    fn plan(self: &Rc<Self>, transform: Fft) -> Result<CachedPlan> {
        let is_capturing = self.recording.borrow().is_some();
        let found = self.plans.borrow_mut().find(&transform);
        if let Some(cached) = found {
            // A graph holds its workspace, so that size must be known.
            return if is_capturing { cached.plan.finish().map(|()| cached) } else { Ok(cached) };
        }
        self.tidy();
        let largest_side = transform.bytes(transform.input).max(transform.bytes(transform.output));
        let must_wait = is_capturing || !self.may_load_in_background(4 * largest_side);
        let plan = self.with_room(|| {
            let plan = self.backend().plan_fft(&transform)?;
            if must_wait { plan.finish().map(|()| plan) } else { Ok(plan) }
        })?;
        let cached = CachedPlan { resource: Resource::holding(&self.resources, plan.clone()), plan };
        self.plans.borrow_mut().add(transform, cached.clone(), self.info().total_memory);
        Ok(cached)
    }
}
