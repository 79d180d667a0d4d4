use std::any::Any;
use std::borrow::Cow;
use std::fmt;

pub type Result<T> = std::result::Result<T, Error>;

/// Which JavaScript class an error becomes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Type,
    Range,
    /// `fatal` is set when the GPU is lost to this process for good.
    Cuda {
        code: Cow<'static, str>,
        fatal: bool,
    },
    Compile {
        log: String,
    },
}

/// Each layer fills in the fields that only it knows, and the message is put together at the end:
///
/// ```text
/// saxpy: args[2] (const float*) needs a float32 array, got float64
/// ─┬───  ─┬─────  ─┬──────────  ─┬────────────────────────────────
/// operation argument type_name   problem
/// ```
///
/// The fields are boxed, so that a `Result` on a hot path stays small.
#[derive(Clone, Debug)]
pub struct Error(Box<Fields>);

#[derive(Clone, Debug)]
struct Fields {
    kind: ErrorKind,
    /// The calls or kernels that failed, innermost first.
    operations: Vec<String>,
    /// The way to the bad value, innermost step first.
    argument: Vec<Step>,
    type_name: Option<String>,
    problem: String,
}

#[derive(Clone, Debug)]
enum Step {
    Name(String),
    Index(usize),
}

impl Error {
    #[cold]
    pub fn new(kind: ErrorKind, problem: impl Into<String>) -> Self {
        let problem = problem.into();
        Self(Box::new(Fields {
            kind,
            operations: Vec::new(),
            argument: Vec::new(),
            type_name: None,
            problem,
        }))
    }

    pub fn wrong_type(problem: impl Into<String>) -> Self {
        Self::new(ErrorKind::Type, problem)
    }

    pub fn range(problem: impl Into<String>) -> Self {
        Self::new(ErrorKind::Range, problem)
    }

    pub fn cuda(code: impl Into<Cow<'static, str>>, problem: impl Into<String>) -> Self {
        Self::new(ErrorKind::Cuda { code: code.into(), fatal: false }, problem)
    }

    pub fn compile(problem: impl Into<String>, log: String) -> Self {
        Self::new(ErrorKind::Compile { log }, problem)
    }

    pub fn use_after_free(problem: impl Into<String>) -> Self {
        Self::cuda("USE_AFTER_FREE", problem)
    }

    /// An argument is of the wrong kind.
    #[cold]
    pub fn mismatch(wanted: impl fmt::Display, got: impl fmt::Display) -> Self {
        Self::wrong_type(format!("needs {wanted}, got {got}"))
    }

    /// An argument is of the right kind, but has a bad value.
    #[cold]
    pub fn out_of_range(wanted: impl fmt::Display, got: impl fmt::Display) -> Self {
        Self::range(format!("needs {wanted}, got {got}"))
    }

    /// Names the argument, option or field in which the problem lies. Outer names are given later.
    #[cold]
    pub fn of(mut self, name: impl Into<String>) -> Self {
        self.0.argument.push(Step::Name(name.into()));
        self
    }

    /// Names the element of a list in which the problem lies.
    #[cold]
    pub fn at(mut self, index: usize) -> Self {
        self.0.argument.push(Step::Index(index));
        self
    }

    /// Gives the type of the bad value's parameter, unless a field inside it has given its own.
    #[cold]
    pub fn typed(mut self, type_name: &str) -> Self {
        self.0.type_name.get_or_insert_with(|| type_name.into());
        self
    }

    /// Names the call, kernel or step that failed.
    #[cold]
    pub fn during(mut self, operation: impl Into<String>) -> Self {
        self.0.operations.push(operation.into());
        self
    }

    /// Runs `work`, and gives a panic as an error, since one that reached Node would abort the process.
    #[inline(always)]
    pub fn catching_panics<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(work))
            .unwrap_or_else(|panic| Err(Self::of_panic(panic)))
    }

    #[cold]
    fn of_panic(panic: Box<dyn Any + Send>) -> Self {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Self::cuda("INTERNAL_ERROR", format!("a bug in napi-cuda: {}", cause.unwrap_or("a panic")))
    }

    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    pub fn message(&self) -> String {
        self.to_string()
    }

    pub fn has_code(&self, wanted: &str) -> bool {
        matches!(self.kind(), ErrorKind::Cuda { code, .. } if code == wanted)
    }

    pub fn is_fatal(&self) -> bool {
        matches!(self.kind(), ErrorKind::Cuda { fatal: true, .. })
    }

    /// The same error, as one that has ended the use of the GPU.
    pub fn into_fatal(mut self) -> Self {
        if let ErrorKind::Cuda { fatal, .. } = &mut self.0.kind {
            *fatal = true;
        }
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Fields { operations, argument, type_name, problem, .. } = &*self.0;
        operations.iter().rev().try_for_each(|operation| write!(f, "{operation}: "))?;
        for (depth, step) in argument.iter().rev().enumerate() {
            match step {
                Step::Name(name) if depth == 0 => f.write_str(name)?,
                Step::Name(name) => write!(f, ".{name}")?,
                Step::Index(index) => write!(f, "[{index}]")?,
            }
        }
        type_name.iter().try_for_each(|type_name| write!(f, " ({type_name})"))?;
        write!(f, "{}{problem}", if argument.is_empty() { "" } else { " " })
    }
}

impl std::error::Error for Error {}

#[cfg(test)]
#[test]
fn the_message_runs_from_the_outermost_name_to_the_problem() {
    let inner = Error::mismatch("a number", "null").typed("float").at(1).of("scale");
    let error = inner.typed("Settings").at(3).of("args").during("step");
    assert_eq!(error.message(), "step: args[3].scale[1] (float) needs a number, got null");
}
