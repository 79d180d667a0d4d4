'use strict';

const { kMaxLength } = require('node:buffer');
const cuda = require('../..');
const { expectError, expectRejection, gpuTest } = require('../support');
const { valuesOf } = require('./dtypes');

const EDGE = 2 ** 32;

gpuTest('an array past 4 GiB and 2^32 elements is filled, copied and read in parts', () => {
  const length = EDGE + 1001;
  const [first, second] = [cuda.zeros(length, 'uint8'), cuda.alloc(length, 'uint8')];
  const poke = cuda
    .compileSync('__global__ void poke(unsigned char* x, size_t i) { x[i] = 9; }')
    .getFunction('poke');
  expect([first.length, first.byteLength, first.shape]).toEqual([length, length, [length]]);
  expect(valuesOf(first.subarray(length - 2))).toEqual([0, 0]);

  first.fill(1);
  first.subarray(EDGE - 1, EDGE + 1).fill(2);
  first.write(Uint8Array.of(3), { offset: EDGE + 1 });
  poke.launchKernel(1, 1, [first, EDGE + 2]);
  poke.launchKernel(1, 1, [first.subarray(length - 1), 0]);
  second.copyFrom(first);
  first.free();

  expect(valuesOf(second.subarray(0, 4))).toEqual([1, 1, 1, 1]);
  expect(valuesOf(second.subarray(EDGE - 2, EDGE + 4))).toEqual([1, 2, 2, 3, 9, 1]);
  expect(valuesOf(second.subarray(length - 2))).toEqual([1, 9]);
  expect(second.subarray(EDGE + 1).byteOffset).toBe(EDGE + 1);
  second.free();
});

gpuTest('a fill of wide elements reaches past 4 GiB', () => {
  const array = cuda.alloc(EDGE / 8 + 3, 'float64');
  array.fill(Math.PI);
  expect(valuesOf(array.subarray(array.length - 4))).toEqual(Array(4).fill(Math.PI));
  array.free();
});

test('a typed array past 4 GiB is taken at its true length', () => {
  const source = new Float32Array(EDGE / 4 + 1);
  expectError(() => cuda.alloc(1, 'float32').write(source), RangeError, `${source.length} elements`);
});

gpuTest('a typed array past 4 GiB goes to the device and comes back', () => {
  const source = new Float32Array(EDGE / 4 + 2).fill(7, -3);
  const array = cuda.toDevice(source);
  expect([...array.readSync().subarray(-4)]).toEqual([0, 7, 7, 7]);
  array.free();
});

// After Node 20 the largest typed array is larger than any device.
const testPastLargest = kMaxLength === EDGE && cuda.device().totalMemory > 2 * EDGE ? test : test.skip;

testPastLargest('a read past the largest typed array points to subarray', async () => {
  const array = cuda.alloc(EDGE + 1, 'uint8');
  expectError(() => array.readSync(), RangeError, `${EDGE + 1} bytes`, 'subarray');
  await expectRejection(array.read(), RangeError, 'subarray');
  array.free();
});
