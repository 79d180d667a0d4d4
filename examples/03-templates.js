'use strict';

// One template, compiled for two types: a sum that uses CUB's block reduction.

const assert = require('node:assert');
const cuda = require('napi-cuda');

const BLOCK = 256;
const LENGTH = 100_000;

const kernels = cuda.compileSync(
  `
  #include <cub/block/block_reduce.cuh>

  template <typename T>
  __global__ void sum(const T* values, int n, T* total) {
    using Reduce = cub::BlockReduce<T, BLOCK>;
    __shared__ typename Reduce::TempStorage storage;
    int i = blockIdx.x * BLOCK + threadIdx.x;
    T blockTotal = Reduce(storage).Sum(i < n ? values[i] : T(0));
    if (threadIdx.x == 0) atomicAdd(total, blockTotal);
  }`,
  { instantiate: ['sum<int>', 'sum<float>'], defines: { BLOCK } },
);

function sum(name, hostValues) {
  const values = cuda.toDevice(hostValues);
  const total = cuda.zeros(1, values.dtype);
  const grid = Math.ceil(values.length / BLOCK);
  kernels.getFunction(name).launchKernel(grid, BLOCK, [values, values.length, total]);
  return total.readSync()[0];
}

const totals = {
  int: sum('sum<int>', new Int32Array(LENGTH).fill(3)),
  float: sum('sum<float>', new Float32Array(LENGTH).fill(0.25)),
};
assert.deepStrictEqual(totals, { int: 3 * LENGTH, float: LENGTH / 4 });
console.log(totals);
