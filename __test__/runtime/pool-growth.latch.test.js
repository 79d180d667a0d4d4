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

test('large captures run beside a running kernel, and go on working once it has ended', async () => {
  const add = cuda.compileSync('__global__ void add(int* sum, int n) { *sum += n; }').getFunction('add');
  const [sum, before] = [scalar(0), scalar(0)];
  const LAUNCHES = 3000;
  const total = (LAUNCHES * (LAUNCHES + 1)) / 2;
  const replayAndCheck = async (graph, round) => {
    graph.launch({ stream: other });
    graph.launch({ stream: other });
    const [after, earlier] = await Promise.all([sum, before].map((each) => each.read({ stream: other })));
    expect([after[0], earlier[0]]).toEqual([round + total, round + total]);
  };
  latch.hold({ stream: held });
  const graphs = [1, 2, 3, 4].map((round) =>
    cuda.capture(() => {
      before.copyFrom(sum);
      sum.fill(round);
      for (let n = 1; n <= LAUNCHES; n++) add.launchKernel(1, 1, [sum, n]);
    }),
  );
  for (const [i, graph] of graphs.entries()) await replayAndCheck(graph, i + 1);
  latch.release();
  await cuda.synchronize();
  for (const [i, graph] of graphs.entries()) await replayAndCheck(graph, i + 1);
  graphs.forEach((graph) => graph.free());
});

test('a capture of helpers that have not been used yet returns beside a running kernel', async () => {
  const values = cuda.toDevice(Float32Array.from([1, 2, 3, 4]));
  await values.synchronize();
  latch.hold({ stream: held });
  const graph = cuda.capture(() => cuda.fft.fftshift(values));
  graph.launch({ stream: other });
  latch.release();
  expect([...(await graph.result.read())]).toEqual([3, 4, 1, 2]);
  graph.free();
});
