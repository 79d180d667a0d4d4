'use strict';

const cuda = require('../..');
const { expectError, expectRejection } = require('../support');
const { evaluate } = require('./evaluate');
const { folderWith } = require('./folder');

describe('headers', () => {
  const standard = ['stdint', 'stddef', 'stdio', 'stdlib', 'string', 'math', 'float', 'limits', 'assert'];
  const names = [...standard.flatMap((name) => [`${name}.h`, `c${name}`]), 'cuda.h', 'cuda_runtime.h'];
  const nvidia = ['cuda_fp16.h', 'cooperative_groups.h', 'cub/warp/warp_reduce.cuh'];
  const include = (list) => list.map((name) => `#include <${name}>\n`).join('');

  test.each([
    ['alone', names],
    ["before NVIDIA's", [...names, ...nvidia]],
    ["after NVIDIA's", [...nvidia, ...names]],
  ])('the standard ones work %s', (_, list) => {
    const checks = `constexpr float least = -INFINITY;
      struct Pair { std::uint8_t a; int64_t b; };
      static_assert(offsetof(Pair, b) == 8 && INT_MAX == INT32_MAX && FLT_EPSILON == 1.0f / (1 << 23), "");`;
    const expression = 'std::sqrt(16.0f) + (int)M_PI + isnan(NAN) + (least < -FLT_MAX) + UINT8_MAX';
    expect(evaluate(include(list) + checks, expression)).toBe(264);
  });

  test('given ones include each other, also by relative names', () => {
    const headers = {
      'lib/a.h': '#include "b.h"\n#include <c.h>',
      'lib/b.h': '#define B 2',
      'c.h': '#define C 30',
    };
    expect(evaluate('#include "lib/a.h"', 'B + C', { headers })).toBe(32);
  });

  test('each file finds the header beside it, and #pragma once holds across spellings', () => {
    const at = folderWith({
      'a/all.h': '#include "own.h"\n#include "../once.h"',
      'a/own.h': '#define A 1',
      'b/all.h': '#include "own.h"\n#include "../once.h"',
      'b/own.h': '#define B 20',
      'once.h': '#pragma once\nconstexpr int once = 300;',
    });
    const preamble = '#include "a/all.h"\n#include "b/all.h"';
    expect(evaluate(preamble, 'A + B + once', { filename: at('main.cu') })).toBe(321);
  });

  test("the user's math.h comes before the standard one", () => {
    const at = folderWith({ 'math.h': '#include <math.h>\n#define OWN (int)M_E' });
    expect(evaluate('#include "math.h"', 'OWN', { filename: at('main.cu') })).toBe(2);
  });

  test('a byte order mark, CRLF and accents change nothing', () => {
    const saved = (text) => `\ufeff// déjà vu\n${text}\n`.replaceAll('\n', '\r\n');
    const at = folderWith({
      'café au lait.h': saved('#include "latin.h"\n#define DISK \\\n 1'),
      'latin.h': Buffer.from('// déjà vu\n#define LATIN 20', 'latin1'),
    });
    const options = { includeDirs: [at()], headers: { 'given.h': saved('#define GIVEN 300') } };
    const preamble = saved('#include "café au lait.h"\n#include "given.h"');
    expect(evaluate(preamble, 'DISK + LATIN + GIVEN', options)).toBe(321);
  });

  test.each([
    ['a macro', () => ['#define NAME "outer.h"\n#include NAME', {}]],
    ['a macro that builds the name', () => ['#define NAME(x) <lib/x.h>\n#include NAME(inner)', {}]],
    ['a define', (at) => ['#include NAME', { defines: { NAME: '<outer.h>' }, includeDirs: [at()] }]],
    ['-I', (at) => ['#include <inner.h>', { flags: [`-I${at('lib')}`] }]],
    ['-I and its own word', (at) => ['#include <inner.h>', { flags: ['-I', at('lib')] }]],
    ['--pre-include', (at) => ['', { flags: [`--pre-include=${at('outer.h')}`] }]],
  ])('a byte order mark changes nothing in a header reached by %s', (_, arrange) => {
    const at = folderWith({
      'outer.h': '\ufeff#define INNER "lib/inner.h"\r\n#include INNER\r\n#include "lib/once.h"\r\n',
      'lib/inner.h': '\ufeff#include "once.h"\r\n#include <cooperative_groups.h>\r\n',
      'lib/once.h': '\ufeff#pragma once\r\nconstexpr int once = 7;\r\n',
    });
    const [preamble, options] = arrange(at);
    expect(evaluate(preamble, 'once', { filename: at('main.cu'), includeDirs: [at()], ...options })).toBe(7);
  });

  test('names outside ASCII are found, also through a macro, and errors spell them right', () => {
    const at = folderWith({ '田中/é.h': '#pragma once\nconstexpr int found = 5;', '誤.h': '\n#error here' });
    const options = { filename: at('主.cu') };
    const twice = '#include "田中/é.h"\n#include "田中/é.h"';
    for (const preamble of [twice, '#define NAME "田中/é.h"\n#include NAME']) {
      expect(evaluate(preamble, 'found', options)).toBe(5);
    }
    expectError(() => evaluate('#include "誤.h"', '0', options), cuda.CompileError, '誤.h(2)');
    expectError(
      () => evaluate('#include "無.h"', '0', options),
      cuda.CompileError,
      '主.cu(1)',
      'file "無.h"',
    );
  });

  test('a fallback for __has_include keeps no header from being read', () => {
    const at = folderWith({
      'a.h': '\ufeff#ifndef __has_include\n#define __has_include(x) 0\n#endif\n#define A 3',
    });
    expect(evaluate('#include <a.h>', 'A', { includeDirs: [at()] })).toBe(3);
  });

  test("a header of the user's that only the toolkit's include is never stale", () => {
    const at = folderWith();
    const values = [1, 2].map((value) => {
      at.write('memory', `#define OWN ${value}`);
      return evaluate('#include <thrust/detail/memory_wrapper.h>', 'OWN', { includeDirs: [at()] });
    });
    expect(values).toEqual([1, 2]);
  });

  test('an #include in a string stays as it is', () => {
    const at = folderWith({ 'a.h': '' });
    expect(evaluate('', 'sizeof("#include <a.h>")', { includeDirs: [at()] })).toBe(15);
  });
});

describe('the names that nvcc always provides', () => {
  test('need no #include', () => {
    const preamble = `template <uint N> __device__ ushort low(uint32_t x) { return x & N; }
      constexpr float least = -INFINITY;`;
    const expression = `low<7>(INT_MAX) + (int)M_PI + isnan(NAN) + (least < -FLT_MAX) + (INT_MIN < 0) +
      std::sqrt(16.0f) + sizeof(std::int64_t) + sizeof(ulong) / sizeof(long)`;
    expect(evaluate(preamble, expression)).toBe(26);
  });

  test("go with NVIDIA's headers, and the standard ones after them", () => {
    const preamble =
      '__device__ uint8_t one = M_SQRT2;\n#include <cuda/std/cstdint>\n#include <math.h>\n#include <stdint.h>';
    expect(evaluate(preamble, 'one + uint(1)')).toBe(2);
  });

  test("yield to the source's own", () => {
    const preamble = `typedef unsigned long long uint; typedef long int64_t; constexpr int M_PI = 10;
      #ifndef INFINITY
      #define INFINITY 100
      #endif
      struct Limits { enum { INT_MAX = 1000 }; };`;
    expect(evaluate(preamble, 'sizeof(uint) + M_PI + INFINITY + Limits::INT_MAX + sizeof(ushort)')).toBe(
      1120,
    );
  });
});

test('textures compile, which a small compile leaves out at first', () => {
  const source =
    '__device__ float fetch(unsigned long long texture) { return tex1Dfetch<float>(texture, 0); }';
  expect(cuda.compileSync(source).functions).toEqual([]);
});

test('defines and flags reach the compiler', () => {
  const defines = { N: 4, ON: true, OFF: false, SUM: '(1 + 2)', 'TWICE(x)': '(2 * x)' };
  expect(evaluate('', 'N + ON + OFF + TWICE(SUM) + FLAG', { defines, flags: ['-DFLAG=100'] })).toBe(111);
});

test('log has the warnings, also from the cache', () => {
  const source = 'extern "C" __global__ void k(int* out) {\n int idle; *out = uint(1); }';
  const [first, second] = [cuda.compileSync(source), cuda.compileSync(source)];
  expect(first.log).toMatch(/^kernel.cu\(2\): warning.*"idle"/);
  expect(second.log).toBe(first.log);
  expect(cuda.compileSync('extern "C" __global__ void k(int) {}').log).toBe('');
  const withCub = '#include <math.h>\n#include <cub/block/block_reduce.cuh>\n__global__ void k() {}';
  expect(cuda.compileSync(withCub).log).toBe('');
});

test("cuRAND's generators run", () => {
  // The first word of Philox 4x32-10 for a zero key and counter is 0x6627e8d5.
  const preamble = `#include <curand_kernel.h>
    __device__ unsigned first() { curandStatePhilox4_32_10_t state; curand_init(0, 0, 0, &state); return curand(&state); }`;
  expect(evaluate(preamble, 'first() >> 8')).toBe(0x6627e8);
});

describe('errors', () => {
  test('a syntax error has its file and line, whatever warnings come first', async () => {
    const source = `${'#warning careful\n'.repeat(30)}__global__ void k() { oops }`;
    const promise = cuda.compile(source, { filename: 'my kernel.cu' });
    const error = await expectRejection(promise, cuda.CompileError, 'my kernel.cu(31)', 'oops');
    expect(error.log).toContain('careful');
  });

  test('a brace left open is reported against the source alone', () => {
    const error = expectError(() => cuda.compileSync('__global__ void k(int) {'), cuda.CompileError, '"}"');
    expect(error.log).not.toContain('napi_cuda');
  });

  test('an error in a header names the header', () => {
    const at = folderWith({ 'bad.h': '\n\nnonsense here' });
    expectError(
      () => evaluate('#include <bad.h>', 0, { includeDirs: [at()] }),
      cuda.CompileError,
      'bad.h(3)',
    );
  });

  test.each([
    ['a missing header', '#include "absent.h"', {}, 'absent.h'],
    ['an unknown flag', '', { flags: ['--fastest'] }, '--fastest'],
    ['an unknown template', '', { instantiate: ['absent<int>'] }, 'absent'],
    [
      'headers that include each other for ever',
      '#include "a.h"',
      { headers: { 'a.h': '#include "a.h"' } },
      'a.h',
    ],
  ])('%s is a CompileError', (_, source, options, fact) => {
    expectError(() => cuda.compileSync(source, options), cuda.CompileError, fact);
  });

  test.each([
    ['a main function', 'int main() {}', "compiler: 'nvcc'"],
    ['a host variable', 'int count;', "compiler: 'nvcc'"],
    ['the C++ library', '#include <vector>', /<cuda\/std.*--nvcc/],
    ["the system's headers", '#include <sys/time.h>', '--nvcc'],
    ['a launch from a kernel', '__global__ void k() { k<<<1, 1>>>(); }', 'cannot launch a kernel'],
    [
      'a function without a body',
      'namespace a { __device__ int f(int); } __global__ void k(int* out) { *out = a::f(1); }',
      'a::f is called, but has no definition',
    ],
    ['a __constant__ past 64 KiB', '__constant__ int c[16385];', 'constant data'],
    ['several that pass it together', '__constant__ char a[40000], b[40000];', 'constant data'],
  ])('%s is refused with its cause', (_, source, cause) => {
    expectError(() => cuda.compileSync(source), cuda.CompileError, cause);
  });

  test('a launch from relocatable code is refused too', () => {
    const compile = () =>
      cuda.compileSync('__global__ void k() { k<<<1, 1>>>(); }', { flags: ['-rdc=true'] });
    expectError(compile, cuda.CompileError, 'cannot launch a kernel');
  });

  test('exactly 64 KiB of __constant__, and a declaration that nothing calls, are fine', () => {
    expect(evaluate('__constant__ int c[16384] = {7}; __device__ int f();', 'c[threadIdx.x]')).toBe(7);
  });

  test.each([
    ['.const .b8 table[65537];', '', '65537 bytes'],
    ['.extern .func absent();', 'call absent;', 'absent is called'],
  ])('PTX with %s is refused when it is loaded', (declaration, body, cause) => {
    const ptx = `.version 8.0\n.target sm_52\n.address_size 64\n${declaration}\n.entry k() { ${body} ret; }`;
    expectError(() => cuda.loadModuleSync(Buffer.from(ptx)), 'CUDA_ERROR_INVALID_PTX', cause);
  });

  test.each([
    [{ instantiate: ['k<int>\n#define X'] }, 'instantiate'],
    [{ structs: { 'S; int': ['a'] } }, 'structs'],
    [{ structs: { S: ['a, b'] } }, 'structs.S'],
    [{ defines: { 'A B': 1 } }, 'defines'],
    [{ defines: { A: '1\n2' } }, 'defines.A'],
    [{ headers: { 'a.h': 'a\0b' } }, 'a.h'],
    [{ filename: 'a\0.cu' }, 'filename'],
    [{ flags: ['-dlto'] }, 'flags'],
  ])('%j is a TypeError', (options, fact) => {
    expectError(() => cuda.compileSync('__global__ void k() {}', options), TypeError, fact);
  });

  test('source saved as UTF-16 is not cut short at its first NUL', () => {
    const source = Buffer.from('__global__ void k() {}', 'utf16le').toString();
    expectError(() => cuda.compileSync(source), TypeError, 'UTF-8', 'line 1');
  });
});
