'use strict';

const cuda = require('../..');
const { gpuTest } = require('../support');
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
