'use strict';

const fs = require('node:fs');
const path = require('node:path');
const { runNode, runNodeCleanly } = require('../support');
const { evaluate } = require('./evaluate');
const { folderWith } = require('./folder');

/** In a child: compiles and runs a kernel for each number, and says whether that needed NVRTC. */
function compileEach(cuda, { numbers, dieAfter }) {
  const out = cuda.zeros(1, 'int32');
  const run = async (number) => {
    const module = await cuda.compile(`extern "C" __global__ void k(int* out) { *out = ${number}; }`);
    if (number === dieAfter) process.kill(process.pid, 'SIGKILL');
    module.getFunction('k').launchKernel(1, 1, [out]);
    return out.readSync()[0];
  };
  return Promise.all(numbers.map(run)).then((values) => {
    const { sharedObjects } = process.report.getReport();
    return { values, compiled: sharedObjects.some((file) => /(lib)?nvrtc[.6][^\\/]*$/.test(file)) };
  });
}

const withCache = (folder, input) => ({ input, env: { NAPI_CUDA_CACHE: folder } });
const inChild = async (folder, numbers) =>
  (await runNodeCleanly(compileEach, withCache(folder, { numbers }))).result;
const entriesOf = (folder) =>
  fs
    .readdirSync(folder, { recursive: true })
    .filter((name) => name.endsWith('.napi-cuda'))
    .map((name) => path.join(folder, name));

test('a hit in a fresh process does not even load NVRTC', async () => {
  const cache = folderWith()();
  expect(await inChild(cache, [1])).toEqual({ values: [1], compiled: true });
  expect(await inChild(cache, [1])).toEqual({ values: [1], compiled: false });
});

test('damaged entries are replaced', async () => {
  const [cache, numbers] = [folderWith()(), [1, 2, 3, 4]];
  await inChild(cache, numbers);
  const files = entriesOf(cache);
  const contents = files.map((file) => fs.readFileSync(file));
  const flipped = contents[2].map((byte, index) => byte ^ (index === contents[2].length - 50));
  const damaged = ['', contents[1].subarray(0, -1), flipped, contents[0]];
  files.forEach((file, index) => fs.writeFileSync(file, damaged[index]));
  expect((await inChild(cache, numbers)).values).toEqual(numbers);
  expect(files.map((file) => fs.readFileSync(file))).toEqual(contents);
});

test('a cache that cannot be written costs only time', async () => {
  const cache = folderWith({ file: '' })('file/cache');
  expect(await inChild(cache, [5])).toEqual({ values: [5], compiled: true });
});

test('processes fill one cache at once, and one is killed half way', async () => {
  const [cache, numbers] = [folderWith()(), [1, 2, 3, 4, 5, 6]];
  const killed = runNode(compileEach, withCache(cache, { numbers, dieAfter: 3 }));
  const results = await Promise.all([0, 1, 2].map(() => inChild(cache, numbers)));
  expect(results.map(({ values }) => values)).toEqual([numbers, numbers, numbers]);
  expect((await killed).result).toBeUndefined();
  expect((await inChild(cache, numbers)).values).toEqual(numbers);
  expect(entriesOf(cache)).toHaveLength(numbers.length);
});

test("a full cache drops its oldest entries, and nobody else's files", async () => {
  const cache = folderWith()();
  await inChild(cache, [1]);
  const [entry] = entriesOf(cache);
  const [old, other] = ['old.napi-cuda', 'notes.txt'].map((name) => path.join(path.dirname(entry), name));
  fs.rmSync(entry);
  for (const file of [old, other]) fs.writeFileSync(file, Buffer.alloc(5 << 20));
  await inChild(cache, [1]);
  expect([entry, old, other].map((file) => fs.existsSync(file))).toEqual([true, false, true]);
});

describe('the next compile sees', () => {
  test.each([
    ['directly', '#include <value.h>', {}],
    ['through another', '#  include "outer.h"', {}],
    ['through a given one', '#include "given.h"', { headers: { 'given.h': '#include <value.h>' } }],
    ['through a macro', '#define NAME <value.h>\n#include NAME', {}],
    ['through a macro, after a comment', '#define NAME <value.h>\n/* */ #include NAME', {}],
    ['by a flag', '', { flags: ['--pre-include=value.h'] }],
  ])('an edit to a header included %s', (_, preamble, options) => {
    const at = folderWith({ 'outer.h': '#include "value.h"' });
    for (const value of [1, 2]) {
      at.write('value.h', `#define VALUE ${value}`);
      fs.utimesSync(at('value.h'), 0, 0);
      expect(evaluate(preamble, 'VALUE', { ...options, includeDirs: [at()] })).toBe(value);
    }
  });

  test('a new header that shadows the old', () => {
    const at = folderWith({ 'second/value.h': '#define VALUE 1' });
    const value = () => evaluate('#include <value.h>', 'VALUE', { includeDirs: [at('first'), at('second')] });
    expect(value()).toBe(1);
    at.write('first/value.h', '#define VALUE 2');
    expect(value()).toBe(2);
  });

  test('a header that __has_include had missed', () => {
    const at = folderWith();
    const preamble = '#if __has_include ("extra.h")\n#define VALUE 2\n#else\n#define VALUE 1\n#endif';
    expect(evaluate(preamble, 'VALUE', { includeDirs: [at()] })).toBe(1);
    at.write('extra.h', '');
    expect(evaluate(preamble, 'VALUE', { includeDirs: [at()] })).toBe(2);
  });

  test('other defines, flags and given headers', () => {
    for (const value of [1, 2]) {
      expect(evaluate('', 'V', { defines: { V: value } })).toBe(value);
      expect(evaluate('', 'V', { flags: [`-DV=${value}`] })).toBe(value);
      expect(evaluate('#include "v.h"', 'V', { headers: { 'v.h': `#define V ${value}` } })).toBe(value);
    }
  });
});
