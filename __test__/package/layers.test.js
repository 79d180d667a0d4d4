'use strict';

// Imports run one way, also among the files of a folder.

const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { circles, javascriptGraph, rustGraph } = require('../support/imports');

const root = path.join(__dirname, '../..');
const crates = fs.readdirSync(path.join(root, 'crates')).map((name) => `crates/${name}/src`);

test.each(['src', ...crates])('no files of %s import each other in a circle', (folder) => {
  expect(circles(rustGraph(path.join(root, folder)), root)).toEqual([]);
});

test('no files of lib require each other in a circle', () => {
  expect(circles(javascriptGraph(path.join(root, 'lib')), root)).toEqual([]);
});

describe('the search finds a circle', () => {
  function circlesAmong(files, graphOf) {
    const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'napi-cuda-layers-')));
    try {
      for (const [name, text] of Object.entries(files)) fs.writeFileSync(path.join(folder, name), text);
      return circles(graphOf(folder), folder);
    } finally {
      fs.rmSync(folder, { recursive: true });
    }
  }

  const crate = {
    'lib.rs': 'mod high;\nmod low;\npub use self::high::{High as Top};',
    'high.rs': 'use crate::low::Low;\npub struct High;\nimpl Low {\n    pub fn added(&self) {}\n}',
  };

  test.each([
    ['through a re-export', 'use super::Top;', 'Top'],
    ['through a glob', 'use super::*;\nfn f(_: Top) {}', 'Top'],
    ['through a path in an expression', 'fn f() { crate::high::High; }', 'High'],
    ['through a method that a file above adds', 'fn f(low: Low) { low.added(); }', 'Low::added'],
  ])('%s', (_, code, name) => {
    expect(circlesAmong({ ...crate, 'low.rs': `pub struct Low;\n${code}` }, rustGraph)).toEqual([
      expect.stringMatching(`^high.rs takes \\S*Low from low.rs; low.rs takes \\S*${name} from high.rs$`),
    ]);
  });

  test('through a lazy require', () => {
    const files = { 'a.js': "require('./b');", 'b.js': "exports.later = () => require('./a');" };
    expect(circlesAmong(files, javascriptGraph)).toEqual([
      'a.js takes ./b from b.js; b.js takes ./a from a.js',
    ]);
  });
});
