//! Compiles CUDA C++ to device code, and reads the signatures of the kernels in device code.
//!
//! ```text
//! source ── includes ── cache ── nvrtc or nvcc, with probe's questions ──┐
//!                                                                        ├── outline ── types ── Image
//! PTX, cubin, fatbin or stored JSON ── inspect ──────────────────────────┘
//! ```

mod cache;
mod code_page;
mod compiler;
mod cubin;
mod declarations;
mod demangle_cost;
mod diagnostics;
mod directives;
mod fatbin;
mod format1;
mod implicit_names;
mod includes;
mod inspect;
mod names;
mod nvcc;
mod nvrtc;
mod nvrtc_library;
mod options;
mod outline;
mod probe;
mod ptx_outline;
mod questions;
mod requirements;
#[cfg(target_os = "linux")]
mod signals;
mod signature;
mod stored;
mod text;
pub mod toolkit;
mod types;

use std::path::{Path, PathBuf};

pub use inspect::{embedded_ptx, inspect};
pub use nvcc::describe_nvcc;
pub use options::{CompilerKind, Options};
pub use signature::apply_signature;
pub use toolkit::Target;

use compiler::{Compiler, Job, Purpose};
use declarations::Declarations;
use includes::Unit;
use model::{CodeFormat, Error, Image, Result};
use nvcc::Nvcc;
use nvrtc::Nvrtc;
use nvrtc_library::NvrtcLibrary;
use probe::Probe;
use toolkit::{NVRTC, find_library};

/// NVRTC recurses deeply on templates, and expects to raise the limit of a main thread's stack.
const COMPILER_STACK_BYTES: usize = 256 << 20;

/// Gives a GPU a cubin, or PTX where the compiler predates it. Gives the CPU device PTX.
pub fn compile(source: &str, options: &Options, target: &Target) -> Result<Image> {
    let purpose = if target.driver_version.is_some() { Purpose::Gpu } else { Purpose::Cpu };
    let (path, unit) = prepare(source, options, target)?;
    compile_cached(source, Job { path: &path, unit: &unit, options, target, purpose })
}

/// Gives the JSON that `inspect` reads, with PTX for this compute capability and later ones.
pub fn compile_to_store(source: &str, options: &Options, compute_capability: (u32, u32)) -> Result<String> {
    let target = &Target { compute_capability, driver_version: None };
    let (path, unit) = prepare(source, options, target)?;
    let job = Job { path: &path, unit: &unit, options, target, purpose: Purpose::Shipping };
    Ok(stored::write(compile_cached(source, job)?, &Declarations::of(unit.texts())))
}

/// Loads the NVRTC at this path, and gives its version.
pub fn nvrtc_version(library: &Path) -> Result<(u32, u32)> {
    Ok(NvrtcLibrary::load(library)?.version)
}

/// Finds the compiler's file, and reads the source's headers.
fn prepare(source: &str, options: &Options, target: &Target) -> Result<(PathBuf, Unit)> {
    options.check(source)?;
    let path = match options.compiler {
        CompilerKind::Nvrtc => find_library(&NVRTC, target)?,
        CompilerKind::Nvcc => nvcc::find(target)?,
    };
    Ok((path, Unit::gather(source, options)))
}

fn compile_cached(source: &str, job: Job) -> Result<Image> {
    let entry = cache::Entry::new(job);
    if let Some(image) = entry.as_ref().and_then(cache::Entry::read) {
        return Ok(image);
    }
    let build_and_keep = |compiler: &mut dyn Compiler, job: Job| {
        let image = build(compiler, job)?;
        if let (Some(entry), Some(files)) = (&entry, compiler.files_read()) {
            entry.write(&image, &files);
        }
        Ok(image)
    };
    let with_nvrtc = |unit: &Unit| {
        let job = Job { unit, ..job };
        build_and_keep(&mut Nvrtc::new(job)?, job)
    };
    let image = match job.options.compiler {
        CompilerKind::Nvcc => build_and_keep(&mut Nvcc::new(job)?, job),
        CompilerKind::Nvrtc => on_large_stack(|| match with_nvrtc(job.unit) {
            Err(error) if !job.unit.is_complete => {
                includes::retry_in_memory(error, source, job.options, with_nvrtc)
            }
            result => result,
        }),
    };
    image.map_err(|error| diagnostics::with_advice(error, job.options.compiler))
}

fn on_large_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let builder =
            std::thread::Builder::new().name("napi-cuda-nvrtc".into()).stack_size(COMPILER_STACK_BYTES);
        let thread = builder.spawn_scoped(scope, work).map_err(|error| {
            Error::cuda("CUDA_ERROR_OPERATING_SYSTEM", format!("cannot start the compiler's thread: {error}"))
        })?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn build(compiler: &mut dyn Compiler, Job { unit, options, purpose, .. }: Job) -> Result<Image> {
    let mut probe = Probe::new(compiler, unit, options);
    // Questions may reorder a template's instances, and what is shipped should depend on its source alone.
    let mut program = if purpose == Purpose::Shipping { probe.compile_alone() } else { probe.compile() }?;
    let (format, code) = match purpose {
        Purpose::Gpu if !program.cubin.is_empty() => (CodeFormat::Cubin, program.cubin),
        _ => (CodeFormat::Ptx, std::mem::take(&mut program.ptx)),
    };
    if code.is_empty() {
        return Err(Error::wrong_type("flags leave the compiler with neither PTX nor cubin to give"));
    }
    let mut outline = inspect::outline(format, &code)?;
    outline.refine_from(&program.ptx);
    if let Some(defect) = outline.defect.take() {
        return Err(Error::compile(&defect, format!("{}{defect}\n", program.log)));
    }
    for (spelling, symbol) in options.instantiate.iter().zip(&program.symbols) {
        outline.add_alias(symbol, spelling);
    }
    if options.compiler == CompilerKind::Nvcc {
        outline.drop_library_kernels();
    }
    let constants = probe.constants()?;
    let (structs, layouts) = probe.describe(&mut outline)?;
    // A constant may be there only to be exported.
    let unused = options.constants.iter().map(|(_, name)| format!("\"{name}\" was declared but never"));
    let not_the_users = unused.chain([questions::MARK, diagnostics::CCCL_REDEFINITIONS].map(String::from));
    let log = diagnostics::without_messages_about(&program.log, &Vec::from_iter(not_the_users));
    Ok(Image { structs: layouts, constants, log, ..outline.into_image(format, code, &structs) })
}
