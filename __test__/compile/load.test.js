'use strict';

const fs = require('node:fs');
const path = require('node:path');
const cuda = require('../..');
const { expectError, expectRejection, random } = require('../support');
const { resultOf } = require('./evaluate');
const { folderWith } = require('./folder');

const fixture = (name) => fs.readFileSync(path.join(__dirname, 'fixtures', name));
const range = Float32Array.of(1, 3.5);

function runPlain(module, count, value) {
  const out = cuda.zeros(1, 'float32');
  module.getFunction('plain').launchKernel(1, 1, [out, count, value]);
  return out.readSync()[0];
}

describe.each(['foreign.ptx', 'lz4.fatbin', 'zstd.fatbin'])('%s', (name) => {
  let module;
  beforeAll(async () => {
    module = await cuda.loadModule(path.join(__dirname, 'fixtures', name));
  });

  test('a mangled name gives the types', () => {
    expect(module.functions).toEqual(['plain', 'shapes::width']);
    expect(resultOf(module, 'shapes::width', range, -2)).toBe(-5);
    expectError(() => resultOf(module, 'shapes::width', range, 1.5), Error, 'args[1] (int)');
  });

  test('PTX gives sizes, and which are floats', () => {
    expect(runPlain(module, -3, 2)).toBe(-12);
    expectError(() => runPlain(module, 65536, 2), RangeError, 'args[1]');
    expect(module.getGlobal('scale').readSync()).toEqual(Float32Array.of(2));
  });
});

describe('a cubin', () => {
  const { kind, computeCapability } = cuda.device();
  const suits = kind === 'gpu' && computeCapability.major === 9;

  (suits ? test : test.skip)('gives types by mangled names, and else only sizes', () => {
    const module = cuda.loadModuleSync(fixture('foreign.cubin'));
    expect(resultOf(module, 'shapes::width', range, -2)).toBe(-5);
    expectError(() => runPlain(module, 3, 2), TypeError, 'args[1]', 'typed array');
    expect(runPlain(module, Int16Array.of(-3), Float32Array.of(2))).toBe(-12);
  });

  test('is refused by the CPU device', () => {
    expectError(() => cuda.device('cpu').loadModuleSync(fixture('foreign.cubin')), cuda.CudaError, 'PTX');
  });
});

test('a parameter declared as mere bits takes no number', () => {
  const module = cuda.loadModuleSync(
    Buffer.from(String(fixture('foreign.ptx')).replace('.param .f32', '.param .b32')),
  );
  expectError(() => runPlain(module, 3, 2), TypeError, 'args[2]', 'typed array');
  expect(runPlain(module, 3, Float32Array.of(2))).toBe(12);
});

test.each([
  ['a terminator', (text) => `${text}\0`],
  ['no last line break', (text) => text.trimEnd()],
  ['a byte order mark, CRLF and accents', (text) => `\ufeff// déjà vu\n${text}`.replaceAll('\n', '\r\n')],
])('PTX loads with %s', (_, change) => {
  const at = folderWith({ 'my kernel.ptx': change(String(fixture('foreign.ptx'))) });
  expect(runPlain(cuda.loadModuleSync(at('my kernel.ptx')), 3, 2)).toBe(12);
});

test('PTX ends where its view does', () => {
  const ptx = fixture('foreign.ptx');
  const view = Buffer.concat([ptx, Buffer.from('rubbish')]).subarray(0, ptx.length);
  expect(runPlain(cuda.loadModuleSync(view), 3, 2)).toBe(12);
});

test.each(['L1aI', 'S_I', 'St1aI', 'LA', 'FStcv'])(
  'a symbol that nests %s and never ends stays mangled',
  (part) => {
    const symbol = `_Z1kI${part.repeat(28)}`;
    const module = cuda.loadModuleSync(
      Buffer.from(String(fixture('foreign.ptx')).replaceAll('plain', symbol)),
    );
    expect(module.functions).toContain(symbol);
  },
);

test('truncated PTX gets its line', () => {
  const cut = fixture('foreign.ptx').subarray(0, -40);
  expectError(() => cuda.loadModuleSync(cut), 'CUDA_ERROR_INVALID_PTX', /line \d+/);
});

test.each(['foreign.cubin', 'lz4.fatbin', 'zstd.fatbin'])('%s is refused wherever it is cut', (name) => {
  const whole = fixture(name);
  for (let length = whole.length - 1; length >= 4; length -= 13) {
    expectError(
      () => cuda.loadModuleSync(whole.subarray(0, length)),
      'CUDA_ERROR_INVALID_IMAGE',
      'truncated',
    );
  }
});

// A GPU's driver is not given these: damage within the machine code is its own to find.
test.each(['foreign.cubin', 'lz4.fatbin', 'zstd.fatbin', 'format-1.json'])(
  'damage to %s never panics',
  (name) => {
    const r = random(9);
    const codes = new Set();
    for (let round = 0; round < 300; round++) {
      const bytes = fixture(name);
      for (let count = r.int(1, 3); count > 0; count--) bytes[r.int(4, bytes.length - 1)] = r.int(0, 255);
      try {
        cuda.device('cpu').loadModuleSync(bytes).free();
      } catch (error) {
        codes.add(error.code);
      }
    }
    expect(codes).toContain('CUDA_ERROR_INVALID_IMAGE');
    expect([...codes].filter((code) => !/INVALID_(IMAGE|PTX)|NO_BINARY|UNSUPPORTED_PTX/.test(code))).toEqual(
      [],
    );
  },
);

test.each([
  ['nothing', Buffer.alloc(0), '0 bytes'],
  ['C++ source', fixture('foreign.cu'), 'needs PTX'],
  ['other JSON', Buffer.from('{ "name": "app" }'), 'formatVersion'],
])('%s is refused', async (_, bytes, fact) => {
  await expectRejection(cuda.loadModule(bytes), 'CUDA_ERROR_INVALID_IMAGE', fact);
});

describe('format version 1', () => {
  const load = (change) => cuda.loadModuleSync(Buffer.from(change(String(fixture('format-1.json')))));

  test('still opens, with all its checks', () => {
    const module = load(String);
    expect(resultOf(module, 'shapes::width', { low: 1, high: 3.5 }, 4)).toBe(10);
    expectError(() => runPlain(module, 32768, 1), RangeError, 'args[1] (short)');
    expect(module.getGlobal('scale').dtype).toBe('float32');
  });

  test('a later version asks for an update', () => {
    const later = (json) => json.replace('"formatVersion":1', '"formatVersion":2');
    expectError(() => load(later), 'CUDA_ERROR_INVALID_IMAGE', 'version 2', 'update');
  });

  test.each([
    ['"offset":12', '"offset":16'],
    ['"i16"', '"i64"'],
  ])('a signature with %s changed to %s is refused', (from, to) => {
    expectError(() => load((json) => json.replace(from, to)), 'CUDA_ERROR_INVALID_IMAGE', 'plain');
  });
});
