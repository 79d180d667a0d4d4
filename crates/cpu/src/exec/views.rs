//! What a strict launch knows of its pointer arguments: the view that each was passed as, and which may be written.

use std::ops::Range;

use super::job::Job;
use crate::heap::{Allocation, Role};
use crate::instruction::{Access, Provenance};
use model::Address;
use ptx::Space;

impl Job {
    /// The words of the parameters that point into an array or to its end, with their offsets.
    fn pointers_into(&self, array: &Allocation) -> impl Iterator<Item = (usize, Address)> {
        let words = (0..self.params.len() / 8).map(|word| (8 * word, self.param(8 * word, 8)));
        words.filter(|&(_, pointer)| (array.start..=array.range().end).contains(&pointer))
    }

    /// The parts of an array that an access may use, each with the offset of its parameter. With none, the
    /// access may use the whole array.
    pub(super) fn views(&self, access: &Access, array: &Allocation) -> Vec<(usize, Range<Address>)> {
        let is_known = !access.provenance.overlaps(Provenance::UNKNOWN);
        let Some(checks) = self.checks.as_ref().filter(|_| is_known || !self.metadata().may_load_pointers)
        else {
            return Vec::new();
        };
        let sources = self.pointers_into(array);
        let sources = sources
            .filter(|&(offset, _)| !is_known || access.provenance.overlaps(Provenance::of_param(offset)));
        // A pointer that was passed as a number has no view.
        let view = |(offset, pointer)| {
            let views = checks.views.iter().filter(|view| view.start == pointer);
            let uses = self.pointers_into(array).filter(|&(_, other)| other == pointer).count();
            let longest = views.clone().max_by_key(|view| view.end).filter(|_| views.count() >= uses);
            Some((offset, longest?.clone()))
        };
        sources.map(view).collect::<Option<_>>().unwrap_or_default()
    }

    /// Reads need no records unless the kernel may write the array.
    pub(super) fn may_write(&self, array: &Allocation) -> bool {
        let sites = self.metadata().sites.iter();
        let writes =
            sites.filter(|site| site.writes() && site.space.is_none_or(|space| space == Space::Global));
        let targets = Provenance(writes.fold(0, |all, site| all | site.provenance.0));
        match array.role {
            Role::Variable { is_const, .. } => !is_const,
            _ if targets.overlaps(Provenance::UNKNOWN) => true,
            _ => self.pointers_into(array).any(|(offset, _)| targets.overlaps(Provenance::of_param(offset))),
        }
    }
}
