//! Says where a fault happened, and explains an access that failed its check.

use std::ops::Range;

use super::fault::{Fault, Step};
use super::job::{Job, coordinates};
use super::machine::Machine;
use super::regions::Region;
use crate::heap::{Allocation, Role, distance};
use crate::instruction::Access;
use crate::origins::Origin;
use crate::slot::LANES;
use crate::windows::{GLOBAL, SHARED};
use model::{Address, Error, Kind, Param, Pointee};
use ptx::Space;

/// An address this close to an array is put down to that array.
const NEAR: u64 = 1 << 26;
/// An argument takes the blame from further off: as far as an index of 32 bits reaches.
const WITHIN_REACH: u64 = 1 << 36;

/// A fault lists this many callers at most.
const MAX_PLACES: usize = 8;

/// The array or variable that an access was meant for.
struct Target {
    name: String,
    range: Range<Address>,
    space: Space,
    element_bytes: Option<u64>,
}

impl Job {
    /// The source lines of an instruction and of its callers.
    pub(super) fn describe_places(&self, origins: impl IntoIterator<Item = Origin>) -> String {
        let files = &self.metadata().files;
        let places = origins.into_iter().flat_map(|at| self.metadata().origins.describe(at, files));
        let mut places: Vec<_> = places.collect();
        // The outermost places are the user's own, below which a library may have many.
        if places.len() > MAX_PLACES {
            places.splice(MAX_PLACES / 2..=places.len() - MAX_PLACES / 2, ["…".into()]);
        }
        places.join(", from ")
    }

    pub(super) fn describe_thread(&self, block: u64, thread: usize) -> String {
        let [block, thread] = [coordinates(block, self.grid), coordinates(thread as u64, self.block)]
            .map(|[x, y, z]| format!("({x}, {y}, {z})"));
        format!("block {block}, thread {thread}")
    }
}

impl Machine<'_> {
    /// Makes the error for a fault of the running warp.
    #[cold]
    pub(super) fn report(&self, fault: &Fault) -> Error {
        let (job, frames) = (self.job, &self.frames);
        let calls = frames.stack().zip(frames.stack().skip(1)).filter_map(|(callee, caller)| {
            Some(self.code.routines[caller.routine].blocks[callee.caller?.1 as usize].origin)
        });
        let places = job.describe_places([fault.origin].into_iter().chain(calls));
        let thread = job.describe_thread(self.block, self.warp * LANES + fault.lane);
        Error::cuda(fault.code, format!("{} at {places}, {thread}: {}", job.kernel.name, fault.problem))
    }

    /// Names the element at a valid address. Where no type is known, the access's size is taken for an element's.
    pub(super) fn name_element(&mut self, access: &Access, address: Address, bytes: u64) -> String {
        let Some(Target { name, range, element_bytes, .. }) = self.target(access, address) else {
            return format!("{address:#x}");
        };
        let (offset, each) = (address - range.start, element_bytes.unwrap_or(bytes));
        format!("{name}, element {} of {} (byte {offset})", offset / each, (range.end - range.start) / each)
    }

    /// Checks the bounds and the alignment of one lane's access.
    #[inline(always)]
    pub(super) fn checked_region(
        &mut self,
        access: &Access,
        lane: usize,
        address: Address,
        bytes: u64,
    ) -> Step<Region> {
        self.region(access, address, bytes).ok_or_else(|| self.diagnose(access, lane, address, bytes))
    }

    #[cold]
    fn diagnose(&mut self, access: &Access, lane: usize, address: Address, bytes: u64) -> Box<Fault> {
        let verb = if access.writes() { "write" } else { "read" };
        let mut code = "CUDA_ERROR_ILLEGAL_ADDRESS";
        // An unsigned index that wrapped around leaves the low half of the address by its variable.
        let is_short = matches!(access.space, Some(Space::Shared | Space::Local)) && address < GLOBAL.start;
        let problem = match self.target(access, if is_short { (address as u32).into() } else { address }) {
            _ if self.job.heap.was_freed(address) => {
                format!("at {address:#x} is in an array that has been freed")
            }
            None if address < 1 << 24 => format!("at {address:#x} goes through a null pointer"),
            None => format!("at {address:#x} is in no array"),
            Some(Target { name, range, space, element_bytes }) => {
                let (offset, size) = (address.wrapping_sub(range.start) as i64, range.end - range.start);
                let element = element_bytes.map_or(String::new(), |each| {
                    format!(", element {} of {}", offset.div_euclid(each as i64), size / each)
                });
                let relation = if address < range.start {
                    format!("starts {} before the start of", count(range.start - address))
                } else if address + bytes > range.end {
                    format!("ends {} past the end of", count(address + bytes - range.end))
                } else if !access.may_use(space) {
                    let is_read_only = access.writes() && matches!(space, Space::Const | Space::Param);
                    (if is_read_only { "is to the read-only" } else { "names the wrong state space for" })
                        .into()
                } else {
                    code = "CUDA_ERROR_MISALIGNED_ADDRESS";
                    format!("is not aligned to {} in", count(bytes))
                };
                format!("{relation} {name}: byte {offset} of {size}{element}")
            }
        };
        Fault::new(code, lane, access.origin, format!("a {verb} of {} {problem}", count(bytes)))
    }

    fn target(&mut self, access: &Access, address: Address) -> Option<Target> {
        if address > GLOBAL.start - WITHIN_REACH {
            return self.global_target(access, address);
        }
        let (region, space) = self.region_near(address)?;
        let name = match space {
            Space::Local => "the thread's local memory".into(),
            Space::Param => "the kernel's parameters".into(),
            _ => match &self.job.metadata().shared[SHARED.cell(address)?] {
                variable if variable.bytes.is_some() => format!("__shared__ {}", demangle(&variable.symbol)),
                _ => "the dynamic shared memory (the sharedMemory option)".into(),
            },
        };
        Some(Target { name, range: region.start..region.start + region.bytes, space, element_bytes: None })
    }

    fn global_target(&self, access: &Access, address: Address) -> Option<Target> {
        let mut pointers = Vec::new();
        for (index, param) in self.job.kernel.params.iter().enumerate() {
            self.find_pointers(param, 0, format!("args[{index}]"), &mut pointers);
        }
        let near = |address, limit| {
            self.job.heap.nearest(address).filter(|found| distance(&found.range(), address) <= limit)
        };
        let array = near(address, NEAR).or_else(|| {
            let arrays = pointers.iter().filter_map(|&(_, _, at)| near(self.job.param(at, 8), 1));
            let closest = arrays.min_by_key(|array| distance(&array.range(), address));
            closest.filter(|array| distance(&array.range(), address) < WITHIN_REACH)
        })?;
        let views = self.job.views(access, &array).into_iter();
        if let Some((offset, range)) = views.min_by_key(|(_, view)| distance(view, address))
            && let Some((path, param, _)) = pointers.iter().find(|&&(_, _, at)| at == offset)
        {
            let name = format!("{path} ({})", param.type_name);
            let name = if range == array.range() { name } else { format!("the view {name}") };
            return Some(Target { name, range, space: Space::Global, element_bytes: element_bytes(param) });
        }
        let pointers = pointers.into_iter().map(|(path, param, at)| (path, param, self.job.param(at, 8)));
        // Of several views of one array, the last that starts at or before the address.
        let argument = (pointers.filter(|(_, _, pointer)| distance(&array.range(), *pointer) <= 1))
            .min_by_key(|&(_, _, pointer)| (pointer > address, pointer.abs_diff(address)));
        let Allocation { role, start, .. } = &*array;
        let space =
            if matches!(role, Role::Variable { is_const: true, .. }) { Space::Const } else { Space::Global };
        let (name, element_bytes) = match (argument, role) {
            (Some((path, param, pointer)), _) => {
                let name = format!("{path} ({})", param.type_name);
                let is_view = pointer != *start;
                (
                    if is_view { format!("the array that {name} is a view of") } else { name },
                    element_bytes(param),
                )
            }
            (None, Role::Variable { symbol, is_const }) => {
                let qualifier = if *is_const { "__constant__" } else { "__device__" };
                (format!("{qualifier} {}", demangle(symbol)), None)
            }
            (None, _) => (format!("the array at {start:#x}"), None),
        };
        Some(Target { name, range: array.range(), space, element_bytes })
    }

    /// Lists all that may be a pointer in a parameter, with a name for it and its offset.
    fn find_pointers<'p>(
        &self,
        param: &'p Param,
        base: usize,
        path: String,
        found: &mut Vec<(String, &'p Param, usize)>,
    ) {
        let start = base + param.offset;
        if let Kind::Struct(fields) = &param.kind {
            for field in fields {
                self.find_pointers(&field.param, start, format!("{path}.{}", field.name), found);
            }
            return;
        }
        for offset in
            (0..param.size / 8).map(|word| 8 * word).filter(|at| start + at + 8 <= self.job.params.len())
        {
            let name = if param.size == 8 {
                path.clone()
            } else {
                format!("the pointer at byte {offset} of {path}")
            };
            found.push((name, param, start + offset));
        }
    }
}

fn element_bytes(param: &Param) -> Option<u64> {
    let Kind::Pointer { pointee: Pointee::Elements { scalar, lanes }, .. } = param.kind else { return None };
    Some((scalar.size() * lanes) as u64).filter(|&bytes| bytes != 0)
}

fn count(bytes: u64) -> String {
    format!("{bytes} byte{}", if bytes == 1 { "" } else { "s" })
}

/// The variable's own name, without the function that declares it.
fn demangle(symbol: &str) -> String {
    let name = cpp_demangle::Symbol::new(symbol).ok().and_then(|symbol| symbol.demangle().ok());
    let name = name.as_deref().unwrap_or(symbol);
    name.rsplit("::").next().unwrap_or(name).to_owned()
}
