'use strict';

const cuda = require('../..');
const { expectError, gpuTest, onGpu } = require('../support');
const { collectGarbage } = require('./collect');
const { valuesOf } = require('./dtypes');

const device = cuda.device();

// The CPU device's memory is the machine's, which a test must not fill: it gets a notional card.
const CARD = onGpu ? device.totalMemory : 2 ** 30;
const CHUNK = onGpu ? 2 ** 28 : 2 ** 24;
const held = () => device.memoryInfo().live + device.memoryInfo().pooled;

const touch = cuda.compileSync('__global__ void touch(unsigned char* x) { *x = 1; }').getFunction('touch');

function allocateAndUse() {
  const array = cuda.alloc(CHUNK, 'uint8');
  touch.launchKernel(1, 1, [array]);
  return array;
}

beforeEach(collectGarbage);

test.each([
  ['arrays', allocateAndUse],
  ['packed Buffers', () => touch.packArguments([allocateAndUse().subarray(1, 2)])],
  ['graphs', () => cuda.capture(allocateAndUse)],
])('a synchronous loop drops three times the card in %s, and a kept array survives', (_, create) => {
  const kept = cuda.toDevice(Int32Array.of(7));
  let peak = 0;
  for (let bytes = 0; bytes < 3 * CARD; bytes += CHUNK) {
    create();
    peak = Math.max(peak, held());
  }
  expect(peak).toBeLessThanOrEqual(CARD);
  expect(valuesOf(kept)).toEqual([7]);
});

test('a long-running program that drops its arrays does not creep up to the whole card', async () => {
  let peak = 0;
  for (let bytes = 0; bytes < 2 * CARD; bytes += CHUNK) {
    await allocateAndUse().synchronize();
    peak = Math.max(peak, held());
  }
  expect(peak).toBeLessThan(CARD * 0.75);
});

test('collected arrays stop counting as live, unless their address was read', async () => {
  await cuda.synchronize();
  const before = device.memoryInfo().live;
  const address = (() => {
    for (let i = 0; i < 4; i++) allocateAndUse();
    return allocateAndUse().address;
  })();
  await collectGarbage();
  await cuda.synchronize();
  expect(Math.round((device.memoryInfo().live - before) / CHUNK)).toBe(1);
  touch.launchKernel(1, 1, [address]);
});

gpuTest('a full card is an ordinary error, and memory freed in pieces serves one large array', () => {
  const arrays = [];
  const fillCard = () => {
    for (;;) arrays.push(cuda.alloc(2 ** 30, 'uint8'));
  };
  expect(expectError(fillCard, 'CUDA_ERROR_OUT_OF_MEMORY', 'free').fatal).toBeFalsy();
  for (const array of arrays) {
    array.fill(1);
    array.free();
  }
  const large = cuda.zeros(Math.floor(arrays.length * 0.75) * 2 ** 30, 'uint8');
  expect(valuesOf(large.subarray(large.length - 1))).toEqual([0]);
  large.free();
});

gpuTest('dropped arrays are reclaimed before an allocation fails', () => {
  const bytes = Math.floor(device.totalMemory * 0.6);
  const allocate = () => cuda.alloc(bytes, 'uint8').length;
  expect([allocate(), allocate(), allocate()]).toEqual([bytes, bytes, bytes]);
});
