'use strict';

const cuda = require('../..');
const { expectError, expectRejection } = require('../support');
const { valuesOf } = require('./dtypes');

const SOURCE = '__global__ void increment(int* x) { x[threadIdx.x] += 1; }';
const increment = cuda.compileSync(SOURCE).getFunction('increment');

describe('errors', () => {
  test('CudaError and CompileError are errors of the calling realm', () => {
    const error = expectError(() => cuda.compileSync('not C++'), cuda.CompileError);
    expect(error).toBeInstanceOf(cuda.CudaError);
    expect(error).toBeInstanceOf(Error);
    expect(error).toMatchObject({
      name: 'CompileError',
      code: 'NVRTC_ERROR_COMPILATION',
      log: expect.any(String),
    });
  });

  test('an ordinary CudaError is not fatal, and its stack leads to the caller', () => {
    const error = expectError(() => increment.module.getFunction('absent'), 'CUDA_ERROR_NOT_FOUND');
    expect(error.name).toBe('CudaError');
    expect(error.fatal).toBeFalsy();
    expect(error.stack).toContain(__filename);
  });

  test('a call that returns a promise reports bad input by rejecting it', async () => {
    const array = cuda.zeros(4, 'int32');
    await expectRejection(array.read({ into: new Float64Array(4) }), TypeError);
    array.free();
    await expectRejection(array.read(), 'USE_AFTER_FREE');
    await expectRejection(array.synchronize(), 'USE_AFTER_FREE');
  });

  test('a Rust panic becomes an error, and the device goes on working', () => {
    expectError(
      () => require('../../lib/call').call(require('../../lib/native').panic, []),
      'INTERNAL_ERROR',
    );
    expect(valuesOf(cuda.zeros(2, 'int32'))).toEqual([0, 0]);
  });
});

describe('calls that wait', () => {
  test("end under jest's fake timers too", async () => {
    jest.useFakeTimers();
    try {
      const array = cuda.zeros(1, 'int32');
      for (let i = 1; i <= 200; i++) {
        increment.launchKernel(1, 1, [array]);
        expect((await array.read())[0]).toBe(i);
      }
    } finally {
      jest.useRealTimers();
    }
  });

  test.each([
    ['the package', () => cuda],
    ['a device', () => cuda.device()],
    ['an array', () => cuda.zeros(1, 'int32')],
    ['a stream', () => cuda.createStream()],
    ['an event', () => cuda.createEvent()],
  ])('synchronize on %s gives a promise, and has a blocking twin', async (_, create) => {
    const target = create();
    const promise = target.synchronize();
    expect(promise).toBeInstanceOf(Promise);
    await expect(promise).resolves.toBeUndefined();
    expect(target.synchronizeSync()).toBeUndefined();
  });
});

describe.each([
  ['an array', () => cuda.zeros(4, 'int32'), (array) => array.readSync()],
  ['a pinned array', () => cuda.pinned(4, 'int32'), (array) => array.fill(1)],
  ['a module', () => cuda.compileSync(SOURCE), (module) => module.getFunction('increment')],
  ['a stream', () => cuda.createStream(), (stream) => stream.synchronizeSync()],
  ['an event', () => cuda.createEvent(), (event) => event.record()],
  ['a graph', () => cuda.capture(() => cuda.zeros(4, 'int32')), (graph) => graph.launch()],
])('%s', (_, create, use) => {
  test.each(['free', Symbol.dispose])('is ended by %p, which may be repeated', (end) => {
    const handle = create();
    use(handle);
    handle[end]();
    handle[end]();
    expectError(() => use(handle), 'USE_AFTER_FREE');
  });

  test('stays freed when newer ones take its place, and leaves them alone', () => {
    const old = create();
    old.free();
    const newer = [create(), create(), create()];
    expectError(() => use(old), 'USE_AFTER_FREE');
    old.free();
    newer.forEach(use);
  });
});

describe('options', () => {
  const array = cuda.zeros(4, 'int32');
  const graph = cuda.capture(() => array.fill(1));
  const queueingCalls = Object.entries({
    zeros: (options) => cuda.zeros(4, 'int32', options),
    toDevice: (options) => cuda.toDevice(new Int32Array(4), options),
    readSync: (options) => array.readSync(options),
    write: (options) => array.write(new Int32Array(4), options),
    fill: (options) => array.fill(1, options),
    copyFrom: (options) => array.copyFrom(cuda.zeros(4, 'int32'), options),
    launchKernel: (options) => increment.launchKernel(1, 4, [array], options),
    record: (options) => cuda.createEvent().record(options),
    launch: (options) => graph.launch(options),
  });

  test.each(queueingCalls)('%s takes a live stream, and nothing else in its place', (_, call) => {
    const stream = cuda.createStream();
    call({ stream });
    call({ stream: undefined });
    for (const wrong of [0, {}, array]) expectError(() => call({ stream: wrong }), TypeError, 'stream');
    stream.free();
    expectError(() => call({ stream }), 'USE_AFTER_FREE');
  });

  test.each(queueingCalls)('%s refuses a misspelt option, and options that are no object', (_, call) => {
    expectError(() => call({ steam: cuda.createStream() }), TypeError, 'steam');
    expectError(() => call(3), TypeError, 'options');
  });

  test.each(queueingCalls)('%s refuses a bare stream in place of its options', (_, call) => {
    expectError(() => call(cuda.createStream()), TypeError, 'options', 'CudaStream');
  });

  test('suggestLaunch refuses a misspelt option', () => {
    expectError(() => increment.suggestLaunch(1, { shared: 16 }), TypeError, 'shared');
  });
});

test('handles are instances of the exported classes', () => {
  expect(cuda.device()).toBeInstanceOf(cuda.Device);
  expect(cuda.alloc(1, 'int8')).toBeInstanceOf(cuda.DeviceArray);
  expect(cuda.pinned(1, 'int8')).toBeInstanceOf(cuda.DeviceArray);
  expect(increment).toBeInstanceOf(cuda.CudaFunction);
  expect(increment.module).toBeInstanceOf(cuda.CudaModule);
  expect(cuda.createStream()).toBeInstanceOf(cuda.CudaStream);
  expect(cuda.createEvent()).toBeInstanceOf(cuda.CudaEvent);
  expect(cuda.capture(() => {})).toBeInstanceOf(cuda.CudaGraph);
});
