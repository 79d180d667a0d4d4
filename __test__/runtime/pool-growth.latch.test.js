'use strict';

// The driver waits for running kernels when its pool of streams and graphs grows, about every fortieth time.

const cuda = require('../..');
const { createLatch } = require('../support');
const { held, other, scalar, store } = require('./holding');

let latch;
beforeEach(() => {
  latch = createLatch();
});
afterEach(() => {
  latch.release();
  return cuda.synchronize();
});

test('bursts of many different runs end beside a running kernel', async () => {
  const source = Array.from({ length: 60 }, (_, i) => `__global__ void add${i}(int* sum) { *sum += ${i}; }`);
  const module = cuda.compileSync(source.join('\n'));
  const sum = scalar(0);
  latch.hold({ stream: held });
  for (let i = 0; i < source.length; i++) {
    const add = module.getFunction(`add${i}`);
    for (let turn = 0; turn < 128; turn++) add.launchKernel(1, 1, [sum], { stream: other });
  }
  expect([...(await sum.read({ stream: other }))]).toEqual([(128 * 59 * 60) / 2]);
});

test('new streams and graphs run beside a running kernel, however many there are already', async () => {
  const [results, kept] = [Array.from({ length: 8 }, () => scalar(0)), []];
  for (let round = 1; round <= 8; round++) {
    latch.hold({ stream: held });
    for (const result of results) {
      const [stream, graph] = [
        cuda.createStream(),
        cuda.capture(() => store.launchKernel(1, 1, [result, round])),
      ];
      kept.push(stream, graph);
      graph.launch({ stream });
      expect([...(await result.read({ stream }))]).toEqual([round]);
    }
    latch.release();
    await cuda.synchronize();
    // The spare streams are made again while the device is idle, which it is during a compile.
    await cuda.compile(`__global__ void round${round}() {} // ${Math.random()}`);
    latch = createLatch();
  }
  kept.forEach((each) => each.free());
});
