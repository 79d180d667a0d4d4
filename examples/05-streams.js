'use strict';

// Streams let unrelated work overlap. Work that shares an array is put in order for you.

const assert = require('node:assert');
const cuda = require('napi-cuda');

const LENGTH = 1 << 18;

async function main() {
  const kernels = await cuda.compile(`
    __global__ void ramp(float* out, float step) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      out[i] = i * step;
    }
    __global__ void add(const float* a, const float* b, float* out) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      out[i] = a[i] + b[i];
    }`);
  const ramp = kernels.getFunction('ramp');
  const add = kernels.getFunction('add');
  const [a, b, total] = Array.from({ length: 3 }, () => cuda.alloc(LENGTH, 'float32'));
  const [left, right] = [cuda.createStream(), cuda.createStream()];
  const [start, end] = [cuda.createEvent(), cuda.createEvent()];

  start.record({ stream: left });
  ramp.launchKernel(LENGTH / 256, 256, [a, 1], { stream: left });
  ramp.launchKernel(LENGTH / 256, 256, [b, 2], { stream: right });
  // This reads b, so it waits for the other stream's launch.
  add.launchKernel(LENGTH / 256, 256, [a, b, total], { stream: left });
  end.record({ stream: left });

  assert.ok((await total.read()).every((value, i) => value === 3 * i));
  await end.synchronize();
  console.log(`Three launches on two streams took ${end.elapsedSince(start).toFixed(3)} ms`);
}

main();
