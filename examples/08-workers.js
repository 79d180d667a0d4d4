'use strict';

// Worker threads share the device, each with its own arrays, modules and streams.

const assert = require('node:assert');
const { once } = require('node:events');
const { Worker, isMainThread, parentPort, workerData } = require('node:worker_threads');
const cuda = require('napi-cuda');

const WORKERS = 4;
const NUMBERS_EACH = 25_000;

async function countPrimes(first) {
  const kernels = await cuda.compile(`
    __global__ void countPrimes(unsigned first, unsigned n, unsigned* count) {
      unsigned i = blockIdx.x * blockDim.x + threadIdx.x, candidate = first + i;
      if (i >= n || candidate < 2) return;
      for (unsigned divisor = 2; divisor * divisor <= candidate; divisor++) {
        if (candidate % divisor == 0) return;
      }
      atomicAdd(count, 1);
    }`);
  const kernel = kernels.getFunction('countPrimes');
  const count = cuda.zeros(1, 'uint32');
  const { grid, block } = kernel.suggestLaunch(NUMBERS_EACH);
  kernel.launchKernel(grid, block, [first, NUMBERS_EACH, count]);
  return (await count.read())[0];
}

async function main() {
  const start = (_, i) => once(new Worker(__filename, { workerData: i * NUMBERS_EACH }), 'message');
  const counts = (await Promise.all(Array.from({ length: WORKERS }, start))).flat();
  const total = counts.reduce((sum, count) => sum + count);
  assert.strictEqual(total, 9592);
  console.log(`${counts.join(' + ')} = ${total} primes below ${WORKERS * NUMBERS_EACH}`);
}

if (isMainThread) main();
else countPrimes(workerData).then((count) => parentPort.postMessage(count));
