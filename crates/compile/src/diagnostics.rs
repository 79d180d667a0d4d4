//! Reads a compiler's log: makes an error of it, and adds advice where the compiler's words mislead.
//!
//! Both compilers share a front end, whose messages read `file(line): error: text`, and end in a blank line.

use super::names;
use super::options::CompilerKind;
use model::{Error, ErrorKind};

/// How much of the log a message repeats.
const MESSAGE_LINES: usize = 20;

const USE_NVCC: &str = "compile the whole file with nvcc: give the option `compiler: 'nvcc'`, or `--nvcc` on \
                        the command line.";
const NO_LAUNCHES: &str = "A kernel cannot launch a kernel here (dynamic parallelism): launch each of them \
                           from JavaScript.";

/// CCCL defines `INFINITY` and `NAN` with this, and warns if our math.h has defined them already.
pub const CCCL_REDEFINITIONS: &str = " _CUDA_VSTD::numeric_limits<float>::";

/// The headers of the host's system that CUDA programs often include. Those of C++ have no extension.
const HOST_HEADERS: [&str; 10] = [
    "time.h",
    "unistd.h",
    "windows.h",
    "omp.h",
    "pthread.h",
    "fcntl.h",
    "errno.h",
    "ctype.h",
    "memory.h",
    "stdarg.h",
];

pub fn log_of(error: &Error) -> &str {
    if let ErrorKind::Compile { log } = error.kind() { log } else { "" }
}

/// The error of a failed compile. Its message starts at the first error, or is `fallback` if the log is empty.
pub fn failure(log: String, fallback: String) -> Error {
    let lines = log.lines().filter(|line| !line.trim().is_empty());
    let is_error =
        |line: &str| line.contains("error") && !line.starts_with(' ') && !line.contains("): warning");
    let first = lines.clone().position(is_error).unwrap_or(0);
    let lines: Vec<_> = lines.skip(first).take(MESSAGE_LINES).collect();
    // NVRTC compiles the names to instantiate as a file of its own.
    let message = lines.join("\n").replace("__nv_name_map", "instantiate");
    Error::compile(if message.is_empty() { fallback } else { message }, log)
}

/// The text of the first error, without its place.
pub fn first_error(log: &str) -> Option<&str> {
    log.lines().find_map(|line| Some(line.split_once("error: ")?.1))
}

/// The first message that mentions `text`.
pub fn message_about<'a>(log: &'a str, text: &str) -> Option<&'a str> {
    log.split("\n\n").find(|message| message.contains(text))
}

/// The log without the messages that mention one of `texts`, or the remark on how to suppress warnings.
pub fn without_messages_about(log: &str, texts: &[String]) -> String {
    let is_kept =
        |message: &&str| !texts.iter().any(|text| message.contains(text)) && !message.starts_with("Remark:");
    log.split_inclusive("\n\n").filter(is_kept).collect::<String>().trim_end().into()
}

/// The name of the header that NVRTC could not find.
pub fn missing_header(log: &str) -> Option<&str> {
    log.split_once("open source file \"")?.1.split('"').next()
}

/// Says why code that calls a function without defining it cannot be loaded. None if the driver defines it.
pub fn undefined_function(symbol: &str) -> Option<String> {
    if symbol.contains("LaunchDevice") || symbol.contains("GetParameterBuffer") {
        return Some(NO_LAUNCHES.into());
    }
    if let Some(name) = symbol.strip_prefix("__cudaCDP2") {
        return Some(format!(
            "a kernel calls cuda{name}, of CUDA's device runtime, which is not linked here"
        ));
    }
    let is_reserved = ["__", "cuda", "cnp"].iter().any(|prefix| symbol.starts_with(prefix));
    let is_provided = is_reserved || matches!(symbol, "vprintf" | "vfprintf" | "malloc" | "free");
    (!is_provided).then(|| {
        format!(
            "the device function {} is called, but has no definition. Modules are not linked to each other, \
             so include the file that defines it.",
            names::readable(symbol)
        )
    })
}

/// Adds what to do about the first error, where it is of a known kind.
pub fn with_advice(error: Error, compiler: CompilerKind) -> Error {
    let ErrorKind::Compile { log } = error.kind() else { return error };
    match advice(error.message().lines().next().unwrap_or_default(), compiler) {
        Some(advice) => Error::compile(format!("{}\n{advice}", error.message()), log.clone()),
        None => error,
    }
}

fn advice(line: &str, compiler: CompilerKind) -> Option<String> {
    if line.contains("device-side kernel launch") || line.contains("kernel launch from") {
        return Some(NO_LAUNCHES.into());
    }
    if let Some((_, rest)) = line.split_once("Unresolved extern function '") {
        return undefined_function(rest.split('\'').next()?);
    }
    if compiler == CompilerKind::Nvcc {
        return None;
    }
    if line.contains("allowed in JIT mode") {
        return Some(format!("NVRTC takes only device code. Remove the host code, or {USE_NVCC}"));
    }
    if line.contains("(1): error: unrecognized token") {
        return Some("If that file starts with a byte order mark, save it without one.".into());
    }
    let header = missing_header(line)?;
    if header.starts_with("curand") {
        return Some("Run `npx napi-cuda setup`, which installs cuRAND's headers.".into());
    }
    let is_host =
        !header.contains(['.', '/']) || header.starts_with("sys/") || HOST_HEADERS.contains(&header);
    is_host.then(|| {
        format!(
            "NVRTC lacks the host's C and C++ libraries. Use <cuda/std/…>, which has much of them for device \
             code, or {USE_NVCC}"
        )
    })
}
