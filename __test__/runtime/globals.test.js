'use strict';

const cuda = require('../..');
const { expectError } = require('../support');
const { valuesOf } = require('./dtypes');

const SOURCE = `
  __constant__ float weights[3] = {1, 2, 3};
  __device__ int calls = 10;
  __global__ void weigh(float* out) { *out = weights[0] + weights[1] + weights[2]; calls++; }`;

function weigh(module) {
  const out = cuda.zeros(1, 'float32');
  module.getFunction('weigh').launchKernel(1, 1, [out]);
  return out;
}

test('a global is an array that kernels and the host share', () => {
  const module = cuda.compileSync(SOURCE);
  const [weights, calls] = [module.getGlobal('weights', 'float32'), module.getGlobal('calls', 'int32')];
  expect([valuesOf(weights), valuesOf(calls)]).toEqual([[1, 2, 3], [10]]);
  const before = weigh(module);
  weights.write(Float32Array.of(30), { offset: 2 });
  const after = weigh(module);
  expect([valuesOf(before), valuesOf(after), valuesOf(calls)]).toEqual([[6], [33], [12]]);
});

test('each module has its own copy', () => {
  const [first, second] = [cuda.compileSync(SOURCE), cuda.compileSync(SOURCE)];
  first.getGlobal('weights', 'float32').fill(0);
  expect([valuesOf(weigh(first)), valuesOf(weigh(second))]).toEqual([[0], [6]]);
});

test("freeing a global's array leaves the variable", () => {
  const module = cuda.compileSync(SOURCE);
  module.getGlobal('weights', 'float32').free();
  expect([valuesOf(weigh(module)), valuesOf(module.getGlobal('weights', 'float32'))]).toEqual([
    [6],
    [1, 2, 3],
  ]);
});

test('a missing global, or a dtype that does not fit, is refused', () => {
  const module = cuda.compileSync(SOURCE);
  expectError(() => module.getGlobal('weight'), 'CUDA_ERROR_NOT_FOUND', 'weight');
  expectError(() => module.getGlobal('weights', 'float64'), RangeError);
});

test('a graph reads globals at replay', () => {
  const module = cuda.compileSync(SOURCE);
  const graph = cuda.capture(() => weigh(module));
  module.getGlobal('weights', 'float32').fill(5);
  graph.launch();
  expect(valuesOf(graph.result)).toEqual([15]);
});
