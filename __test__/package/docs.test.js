'use strict';

const { execFile } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { promisify } = require('node:util');

const root = path.join(__dirname, '../..');
const pages = ['README.md', ...fs.readdirSync(path.join(root, 'docs')).map((name) => `docs/${name}`)]
  .filter((name) => name.endsWith('.md'))
  .map((name) => ({ name, text: fs.readFileSync(path.join(root, name), 'utf8') }));

const codeOf = (text) => [...text.matchAll(/^```js\n(.*?)^```$/gms)].map((match) => match[1]).join('\n');

// A page may show a jest test, so it gets `test` and `expect`.
const programOf = (code) => `
  require = require('node:module').createRequire(${JSON.stringify(path.join(root, 'index.js'))});
  const tests = [];
  globalThis.test = (name, body) => tests.push(body);
  globalThis.expect = require('expect').expect;
  (async () => {
    ${code}
  })().then(async () => {
    for (const body of tests) await body();
    console.log('end of page');
  });`;

test.each(pages.filter(({ text }) => codeOf(text)))('the code in $name runs', async ({ text }) => {
  const cwd = fs.mkdtempSync(path.join(os.tmpdir(), 'napi-cuda-docs-'));
  try {
    fs.writeFileSync(path.join(cwd, 'page.js'), programOf(codeOf(text)));
    const { stdout } = await promisify(execFile)(process.execPath, ['page.js'], { cwd });
    expect(stdout).toContain('end of page');
  } finally {
    fs.rmSync(cwd, { recursive: true });
  }
});

test('each link between pages leads to a file', () => {
  const broken = pages.flatMap(({ name, text }) =>
    [...text.matchAll(/\]\((?!https?:|#)([^)#\s]+)[^)\s]*\)/g)]
      .map((match) => path.join(path.dirname(name), match[1]))
      .filter((target) => !fs.existsSync(path.join(root, target))),
  );
  expect(broken).toEqual([]);
});
