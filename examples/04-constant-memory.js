'use strict';

// A module's variables are arrays too: change a filter's weights between launches.

const assert = require('node:assert');
const cuda = require('napi-cuda');

const kernels = cuda.compileSync(`
  __constant__ float weights[3];

  __global__ void filter(const float* signal, int n, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = weights[0] * signal[i] + weights[1] * signal[i + 1] + weights[2] * signal[i + 2];
  }`);
const filter = kernels.getFunction('filter');
const weights = kernels.getGlobal('weights', 'float32');
const signal = cuda.toDevice(new Float32Array([0, 0, 4, 8, 8, 8]));

function apply(taps) {
  const out = cuda.alloc(signal.length - 2, 'float32');
  const { grid, block } = filter.suggestLaunch(out.length);
  weights.write(new Float32Array(taps));
  filter.launchKernel(grid, block, [signal, out.length, out]);
  return out;
}

// Nothing waits in between, and each launch still sees the weights as of its call.
const smoothed = apply([0.25, 0.5, 0.25]);
const slopes = apply([-0.5, 0, 0.5]);

const results = { smoothed: [...smoothed.readSync()], slopes: [...slopes.readSync()] };
assert.deepStrictEqual(results, { smoothed: [1, 4, 7, 8], slopes: [2, 4, 2, 0] });
console.log(results);
