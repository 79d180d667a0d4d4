'use strict';

const cuda = require('../..');
const { expectError } = require('../support');
const { valuesOf } = require('./dtypes');

const kernels = cuda.compileSync('__global__ void step(int* x, int a, int b) { *x = *x * a + b; }');
const step = kernels.getFunction('step');
const scalar = (value) => cuda.toDevice(Int32Array.of(value));

test('capture runs nothing, and each launch replays the work in order', () => {
  const [x, copy, filled] = [scalar(1), scalar(0), scalar(0)];
  const graph = cuda.capture(() => {
    step.launchKernel(1, 1, [x, 2, 0]);
    copy.copyFrom(x);
    step.launchKernel(1, 1, step.packArguments([x, 1, 3]));
    filled.fill(9);
    return 'done';
  });
  expect(graph.result).toBe('done');
  expect([x, copy, filled].flatMap(valuesOf)).toEqual([1, 0, 0]);
  graph.launch();
  graph.launch({ stream: cuda.createStream() });
  expect([x, copy, filled].flatMap(valuesOf)).toEqual([13, 10, 9]);
});

test('scalars are frozen, and arrays are read at replay', () => {
  const x = scalar(0);
  const stored = kernels.getFunction('step');
  const packed = step.packArguments([x, 1, 10]);
  [x, 1, 1].forEach((value, index) => stored.setArg(index, value));
  const graph = cuda.capture(() => {
    stored.launchKernel(1, 1);
    step.launchKernel(1, 1, packed);
  });
  stored.setArg(2, 0);
  packed.fill(0);
  x.write(Int32Array.of(100));
  graph.launch();
  expect(valuesOf(x)).toEqual([111]);
});

test('work on several streams inside keeps its order', () => {
  const x = scalar(1);
  const streams = [cuda.createStream(), cuda.createStream()];
  const graph = cuda.capture(() => {
    for (let i = 0; i < 8; i++) step.launchKernel(1, 1, [x, 10, i], { stream: streams[i % 2] });
  });
  graph.launch();
  expect(valuesOf(x)).toEqual([101234567]);
});

test('zeros inside is cleared at each replay', () => {
  const graph = cuda.capture(() => {
    const x = cuda.zeros(1, 'int32');
    step.launchKernel(1, 1, [x, 1, 5]);
    return x;
  });
  graph.launch();
  graph.launch();
  expect(valuesOf(graph.result)).toEqual([5]);
});

test('a temporary that is allocated and freed inside is kept until the graph is freed', () => {
  const bytes = 2 ** 22;
  const out = scalar(0);
  const graph = cuda.capture(() => {
    const temporary = cuda.alloc(bytes / 4, 'int32');
    step.launchKernel(1, 1, [temporary.fill(4), 2, 0]);
    const first = temporary.subarray(0, 1);
    out.copyFrom(first);
    first.free();
    temporary.free();
  });
  const bystander = cuda.zeros(bytes / 4, 'int32');
  graph.launch();
  expect([out, bystander.subarray(0, 1)].flatMap(valuesOf)).toEqual([8, 0]);
  const { live } = cuda.device().memoryInfo();
  graph.free();
  cuda.synchronizeSync();
  expect(cuda.device().memoryInfo().live).toBeLessThanOrEqual(live - bytes);
});

test('fills of every width and copies with pinned arrays replay', async () => {
  const targets = ['uint8', 'int16', 'float32', 'float64', 'complex128'].map((dtype) => cuda.zeros(2, dtype));
  const [input, output, x] = [cuda.pinned(1, 'int32'), cuda.pinned(1, 'int32'), scalar(0)];
  const graph = cuda.capture(() => {
    for (const target of targets) target.fill(3);
    x.copyFrom(input);
    step.launchKernel(1, 1, [x, 2, 0]);
    output.copyFrom(x);
  });
  input.host[0] = 21;
  graph.launch();
  await output.synchronize();
  expect(output.host[0]).toBe(42);
  expect(targets.map(valuesOf)).toEqual([...Array(4).fill([3, 3]), [3, 0, 3, 0]]);
});

test('an empty graph, a long one and one inside another all replay', () => {
  const x = scalar(0);
  cuda.capture(() => step.launchKernel(0, 1, [x, 1, 1])).launch();
  const long = cuda.capture(() => {
    for (let i = 0; i < 1000; i++) step.launchKernel(1, 1, [x, 1, 1]);
  });
  const outer = cuda.capture(() => {
    long.launch();
    step.launchKernel(1, 1, [x, 2, 0]);
  });
  long.launch();
  long.free();
  outer.launch();
  expect(valuesOf(x)).toEqual([4000]);
});

test('a graph that holds a freed array throws, and runs nothing', () => {
  const [kept, freed] = [scalar(0), scalar(0)];
  const graph = cuda.capture(() => {
    kept.fill(1);
    step.launchKernel(1, 1, [freed, 1, 1]);
  });
  freed.free();
  const successor = scalar(0);
  expectError(() => graph.launch(), 'USE_AFTER_FREE');
  expect([kept, successor].flatMap(valuesOf)).toEqual([0, 0]);
});

describe('inside capture', () => {
  const x = scalar(7);
  const [stream, event] = [cuda.createStream(), cuda.createEvent()];

  test.each(
    Object.entries({
      read: () => x.read(),
      readSync: () => x.readSync(),
      synchronize: () => cuda.synchronize(),
      write: () => x.write(Int32Array.of(1)),
      toDevice: () => scalar(1),
      'waiting for an array': () => x.synchronizeSync(),
      'waiting for a stream': () => stream.synchronizeSync(),
      'waiting for an event': () => event.synchronizeSync(),
      'waiting for the device': () => cuda.synchronizeSync(),
      'another capture': () => cuda.capture(() => {}),
    }),
  )('%s throws, and ends the capture with nothing run', (_, action) => {
    const record = () => {
      x.fill(0);
      action();
    };
    expectError(() => cuda.capture(record), 'CAPTURE_UNSUPPORTED', 'capture');
    expect(valuesOf(x)).toEqual([7]);
  });

  test('returning a promise throws', () => {
    for (const record of [async () => x.fill(0), () => Promise.resolve(x.fill(0))]) {
      expectError(() => cuda.capture(record), 'CAPTURE_UNSUPPORTED', 'capture', /promise/i);
    }
    expect(valuesOf(x)).toEqual([7]);
  });

  test("the function's own error passes through", () => {
    const record = () => {
      x.fill(0);
      throw new SyntaxError('mine');
    };
    expectError(() => cuda.capture(record), SyntaxError, 'mine');
    expect(valuesOf(x)).toEqual([7]);
  });

  test('launches are checked at once, and a refused one is not recorded', () => {
    const y = scalar(0);
    const graph = cuda.capture(() => {
      expectError(() => step.launchKernel(1, 1, [y, 1, 0.5]), RangeError);
      step.launchKernel(1, 1, [y, 1, 1]);
    });
    graph.launch();
    expect(valuesOf(y)).toEqual([1]);
  });
});

test('capture needs a function', () => {
  expectError(() => cuda.capture({}), TypeError, 'capture', 'function');
});
