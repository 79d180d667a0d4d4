'use strict';

// Finds which source files depend on which, and the circles among them.
//
// A Rust file depends on the file that defines each item that it names, however many re-exports lie between. It
// also depends on a file that adds a method to another file's type, if it calls that method. Without types, a call
// is matched by its name, and is left out where that could mean more than one function.

const fs = require('node:fs');
const path = require('node:path');

/** @typedef {Map<string, Map<string, string>>} Graph Each file's dependencies, with one name that it takes from each. */

/** @param {string} folder @param {string} extension */
function filesIn(folder, extension) {
  const names = fs.readdirSync(folder, { recursive: true, encoding: 'utf8' });
  return names.filter((name) => name.endsWith(extension)).map((name) => path.join(folder, name));
}

const RUST_COMMENT_OR_LITERAL =
  /\/\/.*|\/\*[^]*?\*\/|\bb?r(#*)"[^]*?"\1|"(?:\\[^]|[^"\\])*"|'(?:\\.|[^'\\])'/g;
const RUST_USE = /\buse\s+([\w:][^;]*);/g;
const RUST_ITEM =
  /^(?:\w+(?:\([^)]*\))? +)*?(?:fn|struct|enum|union|trait|type|const|static|macro_rules!) (?!fn |unsafe )(\w+)/gm;
const RUST_INHERENT_IMPL = /^impl(?:<[^>]*>)? (\w+)(?:<[^{]*>)? \{$([^]*?)^\}/gm;

/** Turns `a::{b, c as d}` into `a::b` and `a::c as d`. */
function flattenUse(tree) {
  const innermost = /([\w:]*)\{([^{}]*)\}/;
  const distribute = (_, prefix, list) =>
    list.replace(/[^,\s][^,]*/g, (/** @type {string} */ member) => prefix + member);
  while (innermost.test(tree)) tree = tree.replace(innermost, distribute);
  return tree.match(/[^,\s][^,]*/g).map((member) => member.trim().replace(/::self\b/, ''));
}

function parseRust(file) {
  const text = fs
    .readFileSync(file, 'utf8')
    .replace(RUST_COMMENT_OR_LITERAL, '')
    .replaceAll('$crate', 'crate');
  // The `super` of a test module inside the file is the file itself.
  const code = text.replace(/^mod \w+ \{$[^]*?^\}/gm, (inner) =>
    inner.replace(/(?<!::)\bsuper::/g, 'self::'),
  );
  const uses = [...code.matchAll(RUST_USE)].flatMap((match) => flattenUse(match[1]));
  const imports = uses.map((use) => {
    const [target, alias] = use.split(/\s+as\s+/);
    const segments = target.split('::');
    return { name: alias ?? segments.at(-1), segments };
  });
  const items = new Set([...code.matchAll(RUST_ITEM)].map((match) => match[1]));
  const functions = new Set(code.match(/(?<=\bfn )\w+/g));
  return { body: code.replace(RUST_USE, ''), imports, items, functions };
}

/** @param {string} source The folder that has a crate's `lib.rs`. @returns {Graph} */
function rustGraph(source) {
  const modules = new Map(filesIn(source, '.rs').map((file) => [file, parseRust(file)]));
  const root = path.join(source, 'lib.rs');
  const folderOf = (file) => file.replace(/([\\/](mod|lib))?\.rs$/, '');
  const moduleAt = (folder) =>
    folder === source
      ? root
      : [`${folder}.rs`, path.join(folder, 'mod.rs')].find((file) => modules.has(file));

  /** Gives the file that defines `name` as `file` sees it, and whether the name stands for that file's module. */
  function lookUp(file, name, asked) {
    if (name === 'crate') return { file: root, isModule: true };
    if (name === 'self') return { file, isModule: true };
    if (name === 'super') return { file: moduleAt(path.dirname(folderOf(file))), isModule: true };
    const question = `${file} ${name}`;
    if (asked.includes(question)) return undefined;
    const { items, imports } = modules.get(file);
    const child = moduleAt(path.join(folderOf(file), name));
    if (child) return { file: child, isModule: true };
    if (items.has(name)) return { file, isModule: false };
    const named = imports.filter((use) => use.name === name).map((use) => use.segments);
    const globbed = imports.filter((use) => use.name === '*').map((use) => use.segments.with(-1, name));
    const found = [...named, ...globbed].map((segments) => resolve(file, segments, [...asked, question]));
    return found.find(Boolean);
  }

  /** Gives nothing for a path into another crate. */
  function resolve(file, segments, asked = []) {
    let found = { file, isModule: true };
    for (const name of segments) if (found?.isModule) found = lookUp(found.file, name, asked);
    return found;
  }

  const graph = new Map();
  for (const [file, { body, imports }] of modules) {
    const edges = new Map();
    const paths = [...new Set(body.match(/(?<![\w.:])[A-Za-z_]\w*(::\w+)*/g))].map((text) =>
      text.split('::'),
    );
    for (const segments of [...imports.map((use) => use.segments), ...paths]) {
      const found = resolve(file, segments);
      if (found && !found.isModule && found.file !== file) edges.set(found.file, segments.join('::'));
    }
    graph.set(file, edges);
  }

  const addedMethods = [...modules].flatMap(([file, { body }]) =>
    [...body.matchAll(RUST_INHERENT_IMPL)].flatMap(([, type, block]) => {
      const typeFile = resolve(file, [type])?.file ?? file;
      const names = typeFile === file ? [] : (block.match(/(?<=^ {4}pub\b.*\bfn )\w+/gm) ?? []);
      return names.map((name) => ({ name, file, type, typeFile }));
    }),
  );
  const calls = [...modules].flatMap(([caller, { body }]) => {
    const imported = [...routesFrom(caller, graph).keys()];
    const inReach = addedMethods.filter(({ typeFile }) => imported.includes(typeFile));
    const blocks = [...body.matchAll(RUST_INHERENT_IMPL)];
    const isCalled = ({ name, file, type }) =>
      blocks.some((block) => block[1] === type && new RegExp(`\\bself\\s*\\.${name}\\(`).test(block[2])) ||
      (new RegExp(`\\.${name}(\\(|::<)|\\b${type}::${name}\\b`).test(body) &&
        inReach.filter((other) => other.name === name).length === 1 &&
        imported.every((other) => other === file || !modules.get(other).functions.has(name)));
    return inReach
      .filter((method) => method.file !== caller && isCalled(method))
      .map((method) => ({ caller, ...method }));
  });
  for (const { caller, file, type, name } of calls) graph.get(caller).set(file, `${type}::${name}`);
  return graph;
}

/** It counts each `require`, also inside a function. @param {string} folder @returns {Graph} */
function javascriptGraph(folder) {
  const edgesOf = (file) => {
    const names = fs.readFileSync(file, 'utf8').match(/(?<=\brequire\(')\.[^']*(?='\))/g) ?? [];
    return new Map(names.map((name) => [require.resolve(path.resolve(path.dirname(file), name)), name]));
  };
  return new Map(filesIn(folder, '.js').map((file) => [file, edgesOf(file)]));
}

/** Gives the shortest route to each file that `start` depends on, directly or not. */
function routesFrom(start, graph) {
  // A Map's iterator reaches the entries that are added meanwhile, so this search is breadth first.
  const routes = new Map([[start, [start]]]);
  for (const [file, route] of routes) {
    for (const next of graph.get(file)?.keys() ?? [])
      if (!routes.has(next)) routes.set(next, [...route, next]);
  }
  return routes;
}

/** Describes the shortest circle through each file that is on one. @param {Graph} graph @param {string} root */
function circles(graph, root) {
  const name = (file) => path.relative(root, file).replaceAll(path.sep, '/');
  const found = [...graph.keys()].flatMap((start) => {
    const circle = [...routesFrom(start, graph).values()].find((route) =>
      graph.get(route.at(-1))?.has(start),
    );
    const describe = (file, index) => {
      const next = circle[index + 1] ?? start;
      return `${name(file)} takes ${graph.get(file).get(next)} from ${name(next)}`;
    };
    return circle ? [circle.map(describe).sort().join('; ')] : [];
  });
  return [...new Set(found)];
}

module.exports = { circles, javascriptGraph, rustGraph };
