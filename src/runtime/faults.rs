//! Which wait reports which fault.
//!
//! A GPU cannot say what failed, so its faults go to the next wait. The CPU device can, and goes on working. Its
//! fault goes to a wait on that launch: on its device, its stream, its arrays, or arrays that were computed
//! from what it wrote. To know those, each command is logged until it has ended.

use std::collections::VecDeque;
use std::rc::Rc;

use model::{Access, Error, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::resource::{Use, all_uses};
use super::stream::{Fence, Stream};

const COMMANDS_BETWEEN_SETTLINGS: u64 = 1024;
/// Past this many, a stream's further faults only widen its last.
const FAULTS_KEPT: usize = 64;

/// What a wait is for.
pub enum Subject {
    Device,
    /// A stream or an event, which its fences stand for.
    Fences,
    Resource(u64),
}

/// A wait that has not ended.
pub struct Claim {
    subject: Subject,
    began: u64,
    _counted: Rc<()>,
}

#[derive(Default)]
pub struct Faults {
    /// It advances with each command and each report.
    clock: u64,
    log: VecDeque<Logged>,
    placed: Vec<Placed>,
    /// A GPU's last failure, and when it was first reported.
    unplaced: Option<(Error, Option<u64>)>,
    claims: Rc<()>,
}

struct Logged {
    time: u64,
    end: Fence,
    command: u64,
    uses: SmallVec<[(u64, Access); 4]>,
    /// A launch counts as a use of all its module's globals, which would spread one fault to every later launch.
    globals: SmallVec<[u64; 2]>,
}

struct Placed {
    error: Error,
    time: u64,
    end: Fence,
    /// The resources whose waits report it, each from some time on.
    concerns: FxHashMap<u64, u64>,
    /// The resources that hold wrong values.
    spoiled: FxHashSet<u64>,
    /// Waits that began before this report it too, since their results are just as wrong.
    reported_at: Option<u64>,
}

impl Placed {
    fn spread_to(&mut self, command: &Logged, is_culprit: bool) {
        for &(resource, access) in &command.uses {
            if access == Access::Write && !command.globals.contains(&resource) {
                self.spoiled.insert(resource);
            }
            if access == Access::Write || is_culprit {
                self.concerns.entry(resource).or_insert(command.time);
            }
        }
    }

    fn is_claimed_by(&self, Claim { subject, began, .. }: &Claim, fences: &[Fence]) -> bool {
        let follows = |fence: &Fence| {
            Rc::ptr_eq(&fence.stream, &self.end.stream) && fence.position >= self.end.position
        };
        self.reported_at.is_none_or(|reported| *began < reported)
            && match subject {
                Subject::Device => self.time <= *began,
                Subject::Fences => fences.iter().any(follows),
                Subject::Resource(id) => self.concerns.get(id).is_some_and(|since| since <= began),
            }
    }
}

impl Faults {
    #[inline]
    pub fn claim(&self, subject: Subject) -> Claim {
        Claim { subject, began: self.clock, _counted: self.claims.clone() }
    }

    /// Notes the command that has just been submitted to `stream`.
    #[inline(never)]
    pub fn log(&mut self, stream: &Rc<Stream>, uses: &[Use], streams: &[Rc<Stream>]) {
        self.clock += 1;
        let mut logged = Logged {
            time: self.clock,
            end: stream.end(),
            command: stream.count_command(),
            uses: SmallVec::new(),
            globals: SmallVec::new(),
        };
        let _ = all_uses(uses, |resource, access| {
            logged.uses.push((resource.id, access));
            Ok(())
        });
        for (resource, _) in uses {
            logged.globals.extend(resource.attached.borrow().iter().map(|(global, _)| global.id));
        }
        self.log.push_back(logged);
        if self.clock.is_multiple_of(COMMANDS_BETWEEN_SETTLINGS) {
            stream.is_idle();
            self.settle(streams);
        }
    }

    /// Takes the commands that have ended out of the log, in the order of the calls, with what they did.
    fn settle(&mut self, streams: &[Rc<Stream>]) {
        streams.iter().for_each(|stream| stream.catch_up());
        let Self { log, placed, .. } = self;
        log.retain(|command| {
            let Fence { stream, position } = &command.end;
            if !stream.is_known_done(*position) {
                return true;
            }
            for fault in placed.iter_mut() {
                if command.uses.iter().any(|used| fault.spoiled.contains(&used.0)) {
                    fault.spread_to(command, false);
                }
            }
            let Some(error) = stream.take_fault_of(command.command) else { return false };
            let is_open =
                |fault: &Placed| fault.reported_at.is_none() && Rc::ptr_eq(&fault.end.stream, stream);
            let index =
                placed.iter().rposition(is_open).filter(|_| placed.len() >= FAULTS_KEPT).unwrap_or_else(
                    || {
                        let (time, end, concerns, spoiled) =
                            (command.time, command.end.clone(), FxHashMap::default(), FxHashSet::default());
                        placed.push(Placed { error, time, end, concerns, spoiled, reported_at: None });
                        placed.len() - 1
                    },
                );
            placed[index].spread_to(command, true);
            false
        });
    }

    /// Gives the first of the faults that belong to a wait which has ended, and counts them all as reported.
    pub fn check_placed(&mut self, claim: &Claim, fences: &[Fence], streams: &[Rc<Stream>]) -> Result<()> {
        self.settle(streams);
        let mut first = None;
        for fault in self.placed.iter_mut().filter(|fault| fault.is_claimed_by(claim, fences)) {
            self.clock += 1;
            fault.reported_at.get_or_insert(self.clock);
            first.get_or_insert_with(|| fault.error.clone());
        }
        let is_last_claim = Rc::strong_count(&self.claims) == 2;
        if is_last_claim || self.placed.len() > FAULTS_KEPT {
            self.placed.retain(|fault| fault.reported_at.is_none());
        }
        first.map_or(Ok(()), Err)
    }

    #[inline]
    pub fn keep_unplaced(&mut self, stream: &Stream) {
        self.keep(stream.queue.take_fault().map(|fault| fault.error));
    }

    #[inline]
    fn keep(&mut self, error: Option<Error>) {
        if error.is_some() && self.unplaced.as_ref().is_none_or(|(_, reported_at)| reported_at.is_some()) {
            self.unplaced = error.map(|error| (error, None));
        }
    }

    /// Gives the latest failure of any work to the next wait, and to those that began before that one ended.
    #[inline]
    pub fn check_unplaced(
        &mut self,
        claim: &Claim,
        streams: &[Rc<Stream>],
        of_a_library: Option<Error>,
    ) -> Result<()> {
        self.keep(of_a_library);
        streams.iter().for_each(|stream| self.keep_unplaced(stream));
        let Some((error, reported_at)) = &mut self.unplaced else { return Ok(()) };
        self.clock += 1;
        if claim.began < *reported_at.get_or_insert(self.clock) { Err(error.clone()) } else { Ok(()) }
    }
}
