'use strict';

// Compile a kernel, launch it, and read the result.

const assert = require('node:assert');
const cuda = require('napi-cuda');

const kernels = cuda.compileSync(`
  __global__ void saxpy(int n, float a, const float* x, float* y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
  }`);
const saxpy = kernels.getFunction('saxpy');

const x = cuda.toDevice(new Float32Array([1, 2, 3]));
const y = cuda.toDevice(new Float32Array([10, 20, 30]));
saxpy.launchKernel(1, 256, [x.length, 2, x, y]);

const result = y.readSync();
assert.deepStrictEqual(result, new Float32Array([12, 24, 36]));
console.log(`Device: ${cuda.device().name}`);
console.log(`2 × [1, 2, 3] + [10, 20, 30] = [${result.join(', ')}], as expected`);

// Each launch is checked against the kernel's own parameters.
const doubles = cuda.zeros(3, 'float64');
assert.throws(
  () => saxpy.launchKernel(1, 256, [3, 2, doubles, y]),
  (error) => {
    console.log(`A wrong argument is refused: ${error.message}`);
    return error instanceof TypeError;
  },
);
