'use strict';

const cuda = require('../..');
const { expectError } = require('../support');
const { dtypes, valuesOf } = require('./dtypes');

const real = dtypes.filter(({ dtype }) => !dtype.startsWith('complex'));
const pointees = [...dtypes.map(({ cType }) => cType), 'float4', 'char', 'bool', 'void', 'Pair'];

const kernels = cuda.compileSync(
  `#include <cuda_fp16.h>
  struct Pair { double a; int b; };

  template <class T> __global__ void addressOf(const T* pointer, unsigned long long* out) {
    *out = (unsigned long long)pointer;
  }

  __global__ void scale(int n, float a, const float* __restrict__ x, float* __restrict__ y) {
    for (int i = 0; i < n; i++) y[i] = a * x[i];
  }

  __global__ void follow(const float* const* table, float* out) { *out = *table[0]; }`,
  { instantiate: pointees.map((type) => `addressOf<${type}>`) },
);
const scale = kernels.getFunction('scale');
const out = cuda.zeros(1, 'uint64');

function addressOf(type, value) {
  kernels.getFunction(`addressOf<${type}>`).launchKernel(1, 1, [value, out]);
  return out.readSync()[0];
}

function expectTaken(type, array) {
  expect(addressOf(type, array)).toBe(array.address);
  array.free();
}

test.each(real)('$cType* takes $dtype, and no other real dtype', ({ cType, dtype }) => {
  expectTaken(cType, cuda.alloc(4, dtype));
  for (const other of real.filter((row) => row.dtype !== dtype)) {
    expectError(() => addressOf(cType, cuda.alloc(4, other.dtype)), TypeError, dtype, other.dtype);
  }
});

test('a wrong dtype names the kernel, the parameter, what was wanted and what came', () => {
  const [x, y] = [cuda.zeros(1, 'float64'), cuda.zeros(1, 'float32')];
  const error = expectError(() => scale.launchKernel(1, 1, [1, 2, x, y]), TypeError);
  expect(error.message).toBe('scale: args[2] (const float*) needs a float32 array, got float64');
});

test('float4* takes float32', () => {
  expectTaken('float4', cuda.alloc(8, 'float32'));
  expectError(() => addressOf('float4', cuda.alloc(8, 'int32')), TypeError, 'float32');
});

test('float2* takes complex64 or a last axis of 2, and so no real signal by mistake', () => {
  expectTaken('float2', cuda.alloc(3, 'complex64'));
  expectTaken('float2', cuda.alloc([3, 2], 'float32'));
  expectTaken('double2', cuda.alloc(3, 'complex128'));
  expectError(() => addressOf('float2', cuda.alloc(8, 'float32')), TypeError, 'complex64');
  expectError(() => addressOf('float2', cuda.alloc(3, 'complex128')), TypeError, 'complex128');
});

test.each(['char', 'bool'])('%s* takes either 8-bit dtype', (type) => {
  expectTaken(type, cuda.alloc(1, 'int8'));
  expectTaken(type, cuda.alloc(1, 'uint8'));
  expectError(() => addressOf(type, cuda.alloc(1, 'int16')), TypeError, 'int16');
});

test.each(['void', 'Pair'])('%s* takes any dtype', (type) => {
  for (const { dtype } of dtypes) expectTaken(type, cuda.alloc(16, dtype));
});

test('a view passes its own address, which must be aligned for the pointee', () => {
  const floats = cuda.alloc(16, 'float32');
  expectTaken('float', floats.subarray(1, 2));
  expectTaken('float4', floats.subarray(4, 8));
  expectTaken('void', floats.view('uint8').subarray(1, 2));
  expectError(() => addressOf('float4', floats.subarray(1, 5)), RangeError, /align/, '16');
  expectError(() => addressOf('Pair', floats.subarray(1, 5)), RangeError, /align/, '8');
  floats.free();
});

test('null is a null pointer, and a BigInt an address', () => {
  expect(addressOf('float', null)).toBe(0n);
  const [x, y] = [cuda.toDevice(Float32Array.of(1, 2)), cuda.zeros(1, 'float32')];
  scale.launchKernel(1, 1, [1, 3, x.address + 4n, y]);
  expect(valuesOf(y)).toEqual([6]);
  x.free();
  for (const address of [-1n, 2n ** 64n]) expectError(() => addressOf('float', address), RangeError);
});

test('an empty array is taken', () => {
  const empty = cuda.alloc(0, 'float32');
  scale.launchKernel(1, 1, [0, 1, empty, empty]);
  expect(valuesOf(empty)).toEqual([]);
});

test('addresses stored in device memory can be followed', () => {
  const [x, y] = [cuda.toDevice(Float32Array.of(5)), cuda.zeros(1, 'float32')];
  kernels.getFunction('follow').launchKernel(1, 1, [cuda.toDevice(BigUint64Array.of(x.address)), y]);
  expect(valuesOf(y)).toEqual([5]);
  x.free();
});

test('an ordinary typed array is refused, with a pointer to toDevice', () => {
  for (const value of [new Float32Array(2), Buffer.alloc(8)]) {
    expectError(() => addressOf('float', value), TypeError, 'args[0]', 'toDevice');
  }
});

test('what is neither an array nor an address is refused', () => {
  const lookalikes = [{ ...out }, Object.create(cuda.DeviceArray.prototype), cuda.createStream()];
  for (const value of [0, 4096, undefined, true, '0', [1], {}, ...lookalikes]) {
    expectError(() => addressOf('void', value), TypeError, 'args[0]');
  }
});

test('a freed array is refused, and nothing runs', () => {
  const [x, y] = [cuda.toDevice(Float32Array.of(1)), cuda.zeros(1, 'float32')];
  x.free();
  expectError(() => scale.launchKernel(1, 1, [1, 2, x, y]), 'USE_AFTER_FREE', 'scale', 'args[2]');
  expect(valuesOf(y)).toEqual([0]);
});

test('the address of a freed array is refused, even where a live one ends', () => {
  const arrays = Array.from({ length: 16 }, () => cuda.zeros(1024, 'float32'));
  const addresses = arrays.map((array) => array.address);
  for (let i = 1; i < arrays.length; i += 2) {
    arrays[i].free();
    expectError(() => scale.launchKernel(1, 1, [1, 2, addresses[i], arrays[0]]), 'USE_AFTER_FREE', 'args[2]');
  }
  for (const array of arrays) array.free();
});
