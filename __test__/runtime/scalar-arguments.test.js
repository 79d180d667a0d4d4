'use strict';

const cuda = require('../..');
const { expectError } = require('../support');
const { bytesOf, dtypes, valuesOf } = require('./dtypes');

const integers = dtypes
  .filter(({ dtype }) => dtype.includes('int'))
  .map(({ dtype, cType, Host, size }) => {
    const span = 2n ** BigInt(8 * size);
    const min = dtype.startsWith('u') ? 0n : -span / 2n;
    return { cType, Host, min, max: min + span - 1n };
  });
const others = ['float', 'double', '__half', 'bool', 'Mode', 'Small', 'size_t'];
const vectors = ['int2', 'uchar3', 'float3', 'float4', 'double2', 'longlong2', 'dim3'];

const kernels = cuda.compileSync(
  `#include <cuda_fp16.h>
  enum Mode { Down = -1, Up = 1 };
  enum class Small : unsigned char { A, B };

  template <class T> __global__ void echo(T value, void* out) { *(T*)out = value; }

  __global__ void afterPointer(int* out, int4 v) { out[0] = v.x, out[1] = v.y, out[2] = v.z, out[3] = v.w; }

  __global__ void mixed(signed char a, double b, short c, float d, bool e, long long f, double* out) {
    out[0] = a, out[1] = b, out[2] = c, out[3] = d, out[4] = e, out[5] = f;
  }

  __global__ void many(int* out, ${Array.from({ length: 100 }, (_, i) => `int a${i}`)}) {
    ${Array.from({ length: 100 }, (_, i) => `out[${i}] = a${i};`).join(' ')}
  }`,
  {
    instantiate: [...integers.map(({ cType }) => cType), ...others, ...vectors].map(
      (type) => `echo<${type}>`,
    ),
  },
);

const out = cuda.zeros(16, 'uint8');

/** What the kernel received, which must be the same by each of the three ways to pass it. */
function echo(type, value, Host) {
  const kernel = kernels.getFunction(`echo<${type}>`);
  kernel.setArg(0, value);
  kernel.setArg(1, out);
  const [first, ...rest] = [[value, out], kernel.packArguments([value, out]), undefined].map((args) => {
    out.fill(0xee);
    kernel.launchKernel(1, 1, args);
    return out.readSync().slice(0, kernel.params[0].size);
  });
  expect(rest).toEqual([first, first]);
  return [...new Host(first.buffer)];
}

function expectRefusal(type, value, ErrorClass, ...facts) {
  const kernel = kernels.getFunction(`echo<${type}>`);
  expectError(() => kernel.launchKernel(1, 1, [value, out]), ErrorClass, 'echo', 'args[0]', ...facts);
  expectError(() => kernel.packArguments([value, out]), ErrorClass, 'echo', ...facts);
  expectError(() => kernel.setArg(0, value), ErrorClass, 'echo', ...facts);
}

describe.each(integers)('$cType', ({ cType, Host, min, max }) => {
  test('takes its whole range as BigInts, safe integers and booleans', () => {
    const safe = [min, max, 2n ** 53n - 1n].filter((n) => n <= max && Number.isSafeInteger(Number(n)));
    for (const value of [min, max, ...safe.map(Number), 0, -0, true, false]) {
      expect(BigInt(echo(cType, value, Host)[0])).toBe(BigInt(value));
    }
  });

  test('refuses what is out of range or not whole', () => {
    for (const value of [1.5, NaN]) expectRefusal(cType, value, RangeError, `${value}`);
    for (const value of [
      min - 1n,
      max + 1n,
      Number(max + 1n),
      2 ** 53,
      Infinity,
      2n ** 64n + 1n,
      2n ** 128n,
      -(2n ** 200n),
    ]) {
      expectRefusal(cType, value, RangeError);
    }
  });
});

test('-1 is refused for unsigned, and 2^31 for int', () => {
  expectRefusal('unsigned', -1, RangeError, 'unsigned', '-1');
  expectRefusal('int', 2 ** 31, RangeError, '(int)', '2147483648');
});

test.each(['int', 'float', 'bool'])('%s refuses what is no number', (type) => {
  for (const value of ['1', null, undefined, {}, [1], Symbol('one'), () => 1, out, { valueOf: () => 1 }]) {
    expectRefusal(type, value, TypeError);
  }
});

test('bool takes booleans, 0 and 1', () => {
  expect([true, false, 1, 0].flatMap((value) => echo('bool', value, Uint8Array))).toEqual([1, 0, 1, 0]);
  expectRefusal('bool', 2, RangeError);
});

test('an enum or a typedef is its underlying integer', () => {
  expect(echo('Mode', -1, Int32Array)).toEqual([-1]);
  expect(echo('Small', 255, Uint8Array)).toEqual([255]);
  expect(echo('size_t', 2 ** 40, BigUint64Array)).toEqual([2n ** 40n]);
  expectRefusal('Small', 256, RangeError);
  expectRefusal('size_t', -1, RangeError);
});

test.each([2, 0.1, -0, NaN, -Infinity, 1e-40, 1e300, 2 ** 24 + 1])('float and double take %p', (value) => {
  expect(echo('float', value, Float32Array)).toEqual([Math.fround(value)]);
  expect(echo('double', value, Float64Array)).toEqual([value]);
});

test.each([
  [1, 0x3c00],
  [-0, 0x8000],
  [65519, 0x7bff],
  [65520, 0x7c00],
  [2 ** -24, 0x0001],
  [2 ** -25, 0x0000],
  [1 + 2 ** -11, 0x3c00],
  [1 + 3 * 2 ** -11, 0x3c02],
  // Rounding to float first would put these on a tie, and then on its wrong side.
  [1 + 2 ** -11 + 2 ** -40, 0x3c01],
  [1 + 3 * 2 ** -11 - 2 ** -40, 0x3c01],
  [2 ** -25 + 2 ** -60, 0x0001],
])('__half rounds %p to nearest', (value, bits) => {
  expect(echo('__half', value, Uint16Array)).toEqual([bits]);
});

describe('a vector', () => {
  test.each([
    ['int2', [-1, 2], Int32Array],
    ['uchar3', [1, 2, 255], Uint8Array],
    ['float3', [0.5, 2, -3], Float32Array],
    ['float4', [1, 2, 3, 4], Float32Array],
    ['double2', [0.1, -0], Float64Array],
    ['longlong2', [-(2n ** 63n), 5n], BigInt64Array],
    ['dim3', [7, 8, 9], Uint32Array],
  ])('%s takes an array of its numbers', (type, values, Host) => {
    expect(echo(type, values, Host)).toEqual(values);
  });

  test('refuses another count, and checks each number', () => {
    for (const value of [[1], [1, 2, 3], 1, [1, '2'], [[1], 2]]) expectRefusal('int2', value, TypeError);
    expectRefusal('int2', [1, 1.5], RangeError, '1.5');
    expectRefusal('uchar3', [1, 2, 256], RangeError, '256');
  });

  test('arrives whole after a pointer', () => {
    const result = cuda.zeros(4, 'int32');
    kernels.getFunction('afterPointer').launchKernel(1, 1, [result, [1, -2, 3, -4]]);
    expect(valuesOf(result)).toEqual([1, -2, 3, -4]);
    expect(kernels.getFunction('afterPointer').params[1]).toEqual({ type: 'int4', offset: 16, size: 16 });
  });
});

test('values of mixed sizes are each at their natural alignment', () => {
  const mixed = kernels.getFunction('mixed');
  const result = cuda.zeros(6, 'float64');
  const args = [-3, 0.1, -300, 2, true, -(2 ** 40), result];
  mixed.launchKernel(1, 1, args);
  expect(valuesOf(result)).toEqual([-3, 0.1, -300, 2, 1, -(2 ** 40)]);
  expect(mixed.params.map(({ offset }) => offset)).toEqual([0, 8, 16, 20, 24, 32, 40]);
  expect(mixed.packArguments(args).subarray(8, 16)).toEqual(bytesOf(Float64Array.of(0.1)));
});

test('a hundred arguments all arrive', () => {
  const result = cuda.zeros(100, 'int32');
  const values = Array.from({ length: 100 }, (_, i) => i * i - 50);
  kernels.getFunction('many').launchKernel(1, 1, [result, ...values]);
  expect(valuesOf(result)).toEqual(values);
});
