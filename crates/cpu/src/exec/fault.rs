//! How a handler says that a lane did something wrong.

use crate::origins::Origin;

pub type Step<T = ()> = Result<T, Box<Fault>>;

/// What a lane of the running warp did wrong. `Machine::report` adds who and where.
pub struct Fault {
    pub code: &'static str,
    pub lane: usize,
    pub origin: Origin,
    pub problem: String,
}

impl Fault {
    #[cold]
    pub fn new(code: &'static str, lane: usize, origin: Origin, problem: impl Into<String>) -> Box<Self> {
        Box::new(Self { code, lane, origin, problem: problem.into() })
    }
}
