//! Gathers all the text that a compile reads, but for the toolkit's.
//!
//! NVRTC neither lists the files that it opened nor accepts a byte order mark. So the user's headers are
//! read here, and handed over in memory with each `#include` rewritten to the file that it found. The cache
//! then keys on exactly what was compiled.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::Options;

/// The C library's headers, which NVRTC lacks, and those whose content it has built in.
const STANDARD_HEADERS: [(&[&str], &str); 6] = [
    (&["stdint.h", "cstdint"], include_str!("headers/stdint.h")),
    (&["limits.h", "climits"], include_str!("headers/limits.h")),
    (&["float.h", "cfloat"], include_str!("headers/float.h")),
    (&["math.h", "cmath"], include_str!("headers/math.h")),
    (
        &["stddef.h", "cstddef", "stdio.h", "cstdio", "stdlib.h", "cstdlib", "string.h", "cstring"],
        include_str!("headers/stdlib.h"),
    ),
    (&["assert.h", "cassert", "stdbool.h", "cuda_runtime.h", "device_launch_parameters.h"], ""),
];

#[derive(Debug)]
pub struct Unit {
    pub filename: String,
    pub source: String,
    /// By the names that `#include` gives.
    pub headers: BTreeMap<String, String>,
    /// Where NVRTC looks for the rest.
    pub folders: Vec<PathBuf>,
    /// False where only the preprocessor can tell what is included, as in `#include MACRO`.
    pub is_complete: bool,
    /// It may need a toolkit's headers, and there are none.
    pub lacks_toolkit: bool,
}

impl Unit {
    pub fn gather(source: &str, options: &Options, nvrtc: &Path) -> Self {
        let filename = options.filename.clone().unwrap_or_else(|| "kernel.cu".into());
        let standard =
            STANDARD_HEADERS.iter().flat_map(|(names, text)| names.iter().map(move |name| (*name, *text)));
        let given = options.headers.iter().map(|(name, text)| (name.as_str(), text.as_str()));
        let in_memory: BTreeMap<_, _> =
            standard.chain(given).map(|(name, text)| (name.into(), clean(text))).collect();

        let mut gatherer = Gatherer::new(options, in_memory.clone());
        let source = clean(source);
        let rewritten = gatherer.follow(&filename, &source);
        let is_complete = rewritten.is_some();

        let toolkit = toolkit_folders(nvrtc);
        let lacks_toolkit = toolkit.is_empty() && (gatherer.leaves_includes || !is_complete);
        let own = options.include_dirs.iter().map(PathBuf::from).collect();
        let (source, headers, folders) = match rewritten {
            Some(source) => (source, gatherer.headers, [toolkit, own]),
            None => (source, in_memory, [own, toolkit]),
        };
        Self { filename, source, headers, folders: folders.concat(), is_complete, lacks_toolkit }
    }
}

/// The header folders of the toolkit or the wheels that this NVRTC came with.
pub fn toolkit_folders(nvrtc: &Path) -> Vec<PathBuf> {
    // A toolkit's `lib64` is a link into `targets`. Windows would give a path that NVRTC cannot extend.
    let nvrtc = fs::canonicalize(nvrtc).ok().filter(|_| cfg!(unix)).unwrap_or_else(|| nvrtc.to_owned());
    let layouts: [&[&str]; 2] =
        [&["include", "include/cccl"], &["cuda_runtime/include", "cuda_cccl/include", "cuda_nvcc/include"]];
    let mut places = nvrtc.ancestors().skip(2).take(2).flat_map(|root| layouts.map(|layout| (root, layout)));
    let found = places.find(|(root, layout)| root.join(layout[0]).join("cuda_fp16.h").is_file());
    let folders = found.into_iter().flat_map(|(root, layout)| layout.iter().map(|folder| root.join(folder)));
    folders.filter(|folder| folder.is_dir()).collect()
}

/// Without a byte order mark, and with one kind of line break.
pub fn clean(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

struct Gatherer<'a> {
    options: &'a Options,
    headers: BTreeMap<String, String>,
    /// Each file has one name however it is reached, so that `#pragma once` holds.
    names: HashMap<PathBuf, String>,
    /// Headers whose own includes are still to be followed.
    pending: Vec<String>,
    leaves_includes: bool,
}

impl<'a> Gatherer<'a> {
    fn new(options: &'a Options, headers: BTreeMap<String, String>) -> Self {
        let pending = options.headers.iter().map(|(name, _)| name.clone()).collect();
        Self { options, headers, names: HashMap::new(), pending, leaves_includes: false }
    }

    /// Reads all that the source includes, and gives it rewritten.
    fn follow(&mut self, filename: &str, source: &str) -> Option<String> {
        if self.options.has_flag(&["-I", "--include-path", "-include", "--pre-include"]) {
            return None;
        }
        let source = self.rewrite(filename, source)?;
        while let Some(name) = self.pending.pop() {
            let text = self.rewrite(&name, &self.headers[&name].clone())?;
            self.headers.insert(name, text);
        }
        Some(source)
    }

    fn rewrite(&mut self, includer: &str, text: &str) -> Option<String> {
        let (mut rewritten, mut copied) = (String::with_capacity(text.len()), 0);
        for operand in operands(text)? {
            let name = &text[operand.start + 1..operand.end - 1];
            if let Some(found) = self.resolve(includer, name, text[operand.clone()].starts_with('"')) {
                if found.contains('"') {
                    return None;
                }
                rewritten.extend([text.get(copied..operand.start)?, "\"", &found, "\""]);
                copied = operand.end;
            }
        }
        Some(rewritten + &text[copied..])
    }

    /// The name in `headers` of a file of the user's.
    fn resolve(&mut self, includer: &str, name: &str, is_quoted: bool) -> Option<String> {
        let folder = Path::new(includer).parent().unwrap_or(Path::new(""));
        let beside = folder.join(name);
        let given = |path: &Path| self.options.headers.iter().find(|(given, _)| Path::new(given) == path);
        if let Some((given, _)) = given(&beside).filter(|_| is_quoted).or_else(|| given(Path::new(name))) {
            return Some(given.clone());
        }
        let is_standard = self.headers.contains_key(name);
        let mut paths: Vec<_> =
            self.options.include_dirs.iter().map(|folder| Path::new(folder).join(name)).collect();
        // The dot keeps a file's name apart from the standard and the given ones.
        let beside = if folder.as_os_str().is_empty() { Path::new(".").join(name) } else { beside };
        if is_quoted {
            paths.insert(0, beside);
        } else if !is_standard {
            paths.push(beside);
        }
        let found = paths.iter().filter(|path| path.is_file()).find_map(|path| self.read(path));
        self.leaves_includes |= found.is_none() && !is_standard;
        found
    }

    fn read(&mut self, path: &Path) -> Option<String> {
        let identity = fs::canonicalize(path).ok()?;
        if let Some(name) = self.names.get(&identity) {
            return Some(name.clone());
        }
        let name = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        self.headers.insert(name.clone(), clean(&String::from_utf8_lossy(&fs::read(path).ok()?)));
        self.names.insert(identity, name.clone());
        self.pending.push(name.clone());
        Some(name)
    }
}

/// Where the `"name"` or `<name>` of each `#include` and `__has_include` is. None if one is computed.
fn operands(text: &str) -> Option<Vec<Range<usize>>> {
    let mut operands = Vec::new();
    for (at, word) in text.match_indices("include") {
        let (before, after) = (&text[..at], text[at + word.len()..].trim_start_matches([' ', '\t']));
        let (operand, is_certain) =
            if let Some(indent) = before.trim_end_matches([' ', '\t']).strip_suffix('#') {
                let indent = indent.trim_end_matches([' ', '\t']);
                (after, indent.is_empty() || indent.ends_with('\n'))
            } else if let Some(inside) = after.strip_prefix('(').filter(|_| before.ends_with("__has_")) {
                (inside.trim_start(), true)
            } else {
                continue;
            };
        let closer = [('"', '"'), ('<', '>')].into_iter().find(|(opener, _)| operand.starts_with(*opener));
        match closer.and_then(|(_, closer)| operand.lines().next()?[1..].find(closer)) {
            Some(length) => {
                let start = text.len() - operand.len();
                operands.push(start..start + length + 2);
            }
            None if is_certain => return None,
            None => {}
        }
    }
    Some(operands)
}
