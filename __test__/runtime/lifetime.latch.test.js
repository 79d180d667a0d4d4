'use strict';

const cuda = require('../..');
const { createLatch, expectRejection } = require('../support');
const { collectGarbage } = require('./collect');
const { valuesOf } = require('./dtypes');
const { LARGE, copy, expectPending, held, letOthersRun, other, scalar, store } = require('./holding');

let latch;
beforeEach(async () => {
  latch = createLatch();
  await collectGarbage();
});
afterEach(() => {
  latch.release();
  return cuda.synchronize();
});

/** Allocates and overwrites whatever small memory has been released, on a stream that is not held. */
async function reuseReleasedMemory() {
  await collectGarbage();
  const arrays = Array.from({ length: 200 }, () => cuda.alloc(1, 'int32'));
  for (const array of arrays) store.launchKernel(1, 1, [array, -1], { stream: other });
  await letOthersRun();
  return arrays;
}

describe.each([
  ['freed', (handle) => handle.free()],
  ['collected', () => {}],
])('%s with work queued', (_, end) => {
  test('an array that is read keeps its value', async () => {
    const result = scalar(0);
    (() => {
      const source = scalar(7);
      latch.hold({ stream: held });
      copy.launchKernel(1, 1, [result, source], { stream: held });
      end(source);
    })();
    await reuseReleasedMemory();
    latch.release();
    expect(valuesOf(result)).toEqual([7]);
  });

  test('an array that is written harms no newer array', async () => {
    (() => {
      const target = scalar(0);
      latch.hold({ stream: held });
      store.launchKernel(1, 1, [target, 7], { stream: held });
      end(target);
    })();
    const newer = await reuseReleasedMemory();
    latch.release();
    await cuda.synchronize();
    expect(new Set(newer.flatMap(valuesOf))).toEqual(new Set([-1]));
  });

  test('a pinned array keeps its value', async () => {
    const result = scalar(0);
    (() => {
      const source = cuda.pinned(1, 'int32');
      source.host[0] = 7;
      latch.hold({ stream: held });
      result.copyFrom(source, { stream: held });
      end(source);
    })();
    await reuseReleasedMemory();
    latch.release();
    expect(valuesOf(result)).toEqual([7]);
  });

  test('a module, a graph, a stream and an event let the work finish', async () => {
    const result = scalar(0);
    const waiting = (() => {
      const module = cuda.compileSync('__global__ void increment(int* x) { ++*x; }');
      const increment = () => module.getFunction('increment').launchKernel(1, 1, [result]);
      increment();
      const [graph, stream, event] = [cuda.capture(increment), cuda.createStream(), cuda.createEvent()];
      graph.launch();
      latch.hold({ stream, writes: result });
      graph.launch({ stream });
      event.record({ stream });
      increment();
      const promise = event.synchronize();
      [module, graph, stream, event].forEach(end);
      return promise;
    })();
    await reuseReleasedMemory();
    await expectPending(waiting);
    latch.release();
    await waiting;
    expect(valuesOf(result)).toEqual([4]);
  });
});

test.each(
  Object.entries({
    'a packed Buffer': (result) => {
      const packed = copy.packArguments([result, scalar(7)]);
      return () => copy.launchKernel(1, 1, packed);
    },
    'a graph': (result) => {
      const graph = cuda.capture(result.copyFrom.bind(result, scalar(7)));
      return () => graph.launch();
    },
    setArg: (result) => {
      const kernel = copy.module.getFunction('copy');
      kernel.setArg(0, result);
      kernel.setArg(1, scalar(7));
      return () => kernel.launchKernel(1, 1);
    },
    'a view': (result) => {
      const view = scalar(7).subarray(0, 1);
      return () => result.copyFrom(view);
    },
    'an address that was read': (result) => {
      const { address } = scalar(7);
      return () => copy.launchKernel(1, 1, [result, address]);
    },
    'a function': (result) => {
      const seven = cuda.compileSync('__global__ void seven(int* x) { *x = 7; }').getFunction('seven');
      return () => seven.launchKernel(1, 1, [result]);
    },
    'a global': (result) => {
      const source = '__device__ int seven = 7; __global__ void use() { seven++; }';
      const seven = cuda.compileSync(source).getGlobal('seven', 'int32');
      return () => result.copyFrom(seven);
    },
  }),
)('%s keeps alive what no variable holds', async (_, prepare) => {
  const result = scalar(0);
  const run = prepare(result);
  const newer = await reuseReleasedMemory();
  run();
  expect([result, newer[0]].flatMap(valuesOf)).toEqual([7, -1]);
});

test.each([1, LARGE])(
  'an into of %i elements that is transferred during a read is left alone',
  async (length) => {
    const array = cuda.alloc(length, 'int32');
    const into = new Int32Array(length);
    latch.hold({ stream: held });
    array.fill(7, { stream: held });
    const reading = array.read({ into });
    const moved = new Int32Array(structuredClone(into.buffer, { transfer: [into.buffer] }));
    latch.release();
    await expectRejection(reading, TypeError, 'into');
    expect([moved[0], moved[length - 1], (await array.read())[0]]).toEqual([0, 0, 7]);
  },
);

test('an into that shrinks during a read is not overrun', async () => {
  const array = cuda.zeros(LARGE, 'int32');
  const buffer = new ArrayBuffer(4 * LARGE, { maxByteLength: 4 * LARGE });
  latch.hold({ stream: held, writes: array });
  const reading = array.read({ into: new Int32Array(buffer) });
  buffer.resize(4);
  latch.release();
  await expectRejection(reading, Error, 'into');
});
