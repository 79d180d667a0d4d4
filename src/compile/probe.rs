//! Asks the compiler what symbols do not tell: the parameters of `extern "C"` kernels, the types of enums
//! and variables, and the layout of structs. The source is compiled once more, with questions after it.

use super::includes::Unit;
use super::names::{self, last_group};
use super::nvrtc::Nvrtc;
use super::outline::{Kernel, Outline};
use super::types::{Core, CppType, Member, Structs};
use crate::model::{Error, ErrorKind, Result};

const TEMPLATES: &str = include_str!("headers/probe.cuh");

#[derive(Clone, Copy, PartialEq)]
enum Subject {
    Kernel(usize),
    Global(usize),
    Struct(usize),
}

struct Question {
    subject: Subject,
    /// C++ that defines the type `__slots`.
    code: String,
    /// Another way to ask, for when the first does not compile.
    is_fallback: bool,
}

/// Adds what it learns to the outline, and gives the layouts of the structs.
pub fn ask(
    nvrtc: &Nvrtc,
    unit: &Unit,
    flags: &[String],
    structs: &[(String, Vec<String>)],
    outline: &mut Outline,
) -> Result<Structs> {
    let mut flags = [flags, &["--disable-warnings".into()]].concat();
    // Counting fields needs C++17, which is the default.
    flags.retain(|flag| !["=c++03", "=c++11", "=c++14"].iter().any(|standard| flag.ends_with(standard)));
    if nvrtc.version >= (12, 9) {
        flags.push("--fdevice-syntax-only".into());
    }
    let questions = questions(unit, structs, outline);
    let mut open: Vec<_> = (0..questions.len()).collect();
    let mut asked: Vec<_> = open.iter().copied().filter(|&index| !questions[index].is_fallback).collect();
    let mut layouts = Structs::new();
    while !asked.is_empty() {
        let names: Vec<_> =
            asked.iter().map(|index| format!("__napi_cuda::__answer<{}::__slots>", label(*index))).collect();
        let code = asked.iter().map(|&index| {
            format!("#line 1 \"{0}\"\nnamespace {0} {{ {1} }}\n", label(index), questions[index].code)
        });
        let suffix = format!("\n\n{TEMPLATES}{}", code.collect::<String>());
        let error = match nvrtc.compile(unit, &suffix, &flags, &names) {
            Err(error) => error,
            Ok(program) => {
                // Backwards, so that the first way of asking has the last word.
                for (&index, name) in asked.iter().zip(&names).rev() {
                    let slots = slots(&program.symbol(name)).unwrap_or_default();
                    record(questions[index].subject, slots, structs, outline, &mut layouts)?;
                }
                break;
            }
        };
        let ErrorKind::Compile { log } = error.kind() else { return Err(error) };
        let failed: Vec<_> = asked.iter().copied().filter(|&index| log.contains(&label(index))).collect();
        for &index in &failed {
            if let Subject::Struct(which) = questions[index].subject {
                return Err(struct_error(&structs[which], log, &label(index)));
            }
        }
        if failed.is_empty() {
            return Err(error.prefixed("cannot read the kernels' signatures: "));
        }
        open.retain(|index| !failed.contains(index));
        asked.clone_from(&open);
    }
    Ok(layouts)
}

/// Names a question's namespace, and its "file" in the compiler's messages.
fn label(index: usize) -> String {
    format!("__napi_cuda_{index}_")
}

fn questions(unit: &Unit, structs: &[(String, Vec<String>)], outline: &Outline) -> Vec<Question> {
    let mut questions = Vec::new();
    for (index, kernel) in outline.kernels.iter().enumerate() {
        if kernel.params.is_empty()
            || kernel.types.as_ref().is_some_and(|all| all.iter().all(CppType::is_self_evident))
        {
            continue;
        }
        questions.extend(pointer_types(kernel, unit).iter().enumerate().map(|(rank, pointer)| Question {
            subject: Subject::Kernel(index),
            code: format!("typedef __napi_cuda::__parameters<{pointer}>::__type __slots;"),
            is_fallback: rank > 0,
        }));
    }
    let list = |slots: &str| format!("typedef __napi_cuda::__list<{slots}> __slots;");
    for (index, global) in outline.globals.iter().enumerate() {
        let code =
            list(&format!("__napi_cuda::__describe<decltype({})>", names::compilable(&global.info.symbol)));
        questions.push(Question { subject: Subject::Global(index), code, is_fallback: false });
    }
    for (index, (name, fields)) in structs.iter().enumerate() {
        let mut code = format!("typedef {name} __struct;");
        let mut slots = String::from("__napi_cuda::__describe<__struct>");
        for field in fields {
            code += &format!("constexpr size_t __at_{field} = __INTADDR__(&((__struct*)0)->{field});");
            slots += &format!(", __napi_cuda::__describe<decltype(__struct::{field}), __at_{field}>");
        }
        // A structured binding compiles only with one name for each field.
        let bindings: Vec<_> = fields.iter().map(|field| format!("__field_{field}")).collect();
        code += &if fields.is_empty() {
            "static_assert(__is_empty(__struct), \"it has fields\");".into()
        } else {
            format!(
                "__device__ inline void __count(__struct& __all) {{ auto& [{}] = __all; }}",
                bindings.join(", ")
            )
        };
        questions.push(Question {
            subject: Subject::Struct(index),
            code: code + &list(&slots),
            is_fallback: false,
        });
    }
    questions
}

/// Ways to write the type of a pointer to the kernel. Its name alone fails for an overload, and for an
/// `extern "C"` kernel in a namespace, which the symbol does not show.
fn pointer_types(kernel: &Kernel, unit: &Unit) -> Vec<String> {
    let name = kernel.aliases.first().cloned().unwrap_or_else(|| names::compilable(&kernel.symbol));
    let mut ways = vec![format!("decltype(&{})", name.trim_start_matches('&'))];
    match &kernel.types {
        Some(types) => {
            let types: Vec<_> = types.iter().map(|cpp_type| cpp_type.text.as_str()).collect();
            ways.push(format!("void (*)({})", types.join(", ")));
        }
        None => {
            let texts = unit.headers.values().chain([&unit.source]).filter(|text| text.contains(&name));
            ways.extend(
                texts.flat_map(|text| namespaces(text)).map(|path| format!("decltype(&{path}::{name})")),
            );
        }
    }
    ways
}

/// The qualified names of the namespaces that a text seems to open. The compiler rejects the wrong guesses.
fn namespaces(text: &str) -> std::collections::BTreeSet<String> {
    let (mut found, mut scopes) = (std::collections::BTreeSet::new(), Vec::new());
    for piece in text.split_inclusive(['{', '}']) {
        let Some(head) = piece.strip_suffix('{') else {
            scopes.pop();
            continue;
        };
        let mut words = head.split_whitespace().rev();
        let is_path = |word: &&str| word.chars().all(|c| c.is_alphanumeric() || "_:".contains(c));
        let name = words
            .next()
            .filter(is_path)
            .filter(|_| words.next().is_some_and(|word| word.ends_with("namespace")));
        scopes.push(name);
        if name.is_some() {
            found.insert(scopes.iter().flatten().copied().collect::<Vec<_>>().join("::"));
        }
    }
    found
}

/// Reads the symbol of `__answer<__list<__slot<…>, …>>`.
fn slots(symbol: &str) -> Option<Vec<Member>> {
    let answer = names::compilable(symbol);
    let slots = last_group(last_group(&answer)?.1.first()?)?.1.into_iter().map(|slot| {
        let [text, offset, size, core_size, align, underlying] = last_group(slot)?.1[..] else { return None };
        let number = |literal: &str| literal.trim_matches(|c: char| !c.is_ascii_digit()).parse().ok();
        let core = Core { size: number(core_size)?, align: number(align)?, underlying: underlying.into() };
        let cpp_type = CppType { text: text.into(), core: Some(core) };
        Some(Member { name: String::new(), offset: number(offset)?, size: number(size)?, cpp_type })
    });
    slots.collect()
}

fn record(
    subject: Subject,
    slots: Vec<Member>,
    structs: &[(String, Vec<String>)],
    outline: &mut Outline,
    layouts: &mut Structs,
) -> Result<()> {
    let mut slots = slots.into_iter();
    match subject {
        Subject::Kernel(index) if slots.len() == outline.kernels[index].params.len() => {
            outline.kernels[index].types = Some(slots.map(|slot| slot.cpp_type).collect());
        }
        Subject::Kernel(_) => {}
        Subject::Global(index) => outline.globals[index].cpp_type = slots.next().map(|slot| slot.cpp_type),
        Subject::Struct(index) => {
            let (name, fields) = &structs[index];
            let unreadable =
                || Error::compile(format!("structs.{name}: cannot read its layout"), String::new());
            let whole = slots.next().ok_or_else(unreadable)?;
            let members = slots.zip(fields).map(|(slot, name)| Member { name: name.clone(), ..slot });
            layouts.insert(whole.cpp_type.text, members.collect());
        }
    }
    Ok(())
}

fn struct_error((name, fields): &(String, Vec<String>), log: &str, label: &str) -> Error {
    let line = log.lines().find(|line| line.contains(label)).unwrap_or_default();
    let cause = line.split_once("error: ").map_or(line, |(_, cause)| cause);
    let message =
        format!("structs.{name} needs all the fields of a struct, got [{}]: {cause}", fields.join(", "));
    Error::compile(message, log.into())
}
