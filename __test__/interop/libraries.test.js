'use strict';

// `wrap` and `external`, with the driver itself as the other library.

const cuda = require('../..');
const { createLatch, expectError, gpuDescribe } = require('../support');
const { startWorker } = require('./workers');

const valuesOf = (array) => [...array.readSync()];

gpuDescribe('on a GPU', () => {
  let device, driver, increment;
  beforeAll(() => {
    device = cuda.device();
    increment = cuda.compileSync('__global__ void increment(int* x) { ++*x; }').getFunction('increment');
    const library = require('koffi').load(process.platform === 'win32' ? 'nvcuda.dll' : 'libcuda.so.1');
    driver = {
      alloc: library.func('int cuMemAlloc_v2(void* address, size_t bytes)'),
      free: library.func('int cuMemFree_v2(uint64_t address)'),
      copy: library.func('int cuMemcpyAsync(uint64_t to, uint64_t from, size_t bytes, uint64_t stream)'),
    };
  });

  const copy = ({ stream, reads, writes }) => expect(driver.copy(writes[0], reads[0], 4, stream)).toBe(0);

  function allocate(bytes) {
    const address = new BigUint64Array(1);
    expect(device.external({}, () => driver.alloc(address, bytes))).toBe(0);
    return address[0];
  }

  test("the library's work falls between a burst before it and work on another stream after it", () => {
    const [counter, seen, other] = [cuda.zeros(1, 'int32'), cuda.zeros(1, 'int32'), cuda.createStream()];
    for (let round = 1; round <= 50; round++) {
      for (let i = 0; i < 100; i++) increment.launchKernel(1, 1, [counter]);
      device.external({ reads: [counter], writes: [seen], stream: round % 2 ? other : undefined }, copy);
      increment.launchKernel(1, 1, [seen], { stream: other });
      expect(valuesOf(seen)).toEqual([100 * round + 1]);
    }
  });

  test("our own calls inside the callback keep their places among the library's", () => {
    const [counter, seen] = [cuda.zeros(1, 'int32'), cuda.zeros(1, 'int32')];
    device.external({ reads: [counter], writes: [seen] }, (handles) => {
      for (let i = 0; i < 500; i++) increment.launchKernel(1, 1, [counter]);
      copy(handles);
    });
    expect(valuesOf(seen)).toEqual([500]);
  });

  test('an array that is freed in the callback is kept for its work, which does not block', () => {
    const [source, result, stream] = [
      cuda.toDevice(Int32Array.of(7)),
      cuda.zeros(1, 'int32'),
      cuda.createStream(),
    ];
    const latch = createLatch();
    latch.hold({ stream });
    device.external({ reads: [source], writes: [result], stream }, (handles) => {
      source.free();
      Array.from({ length: 50 }, () => cuda.toDevice(Int32Array.of(-1)));
      copy(handles);
    });
    Array.from({ length: 50 }, () => cuda.toDevice(Int32Array.of(-1)));
    latch.release();
    expect(valuesOf(result)).toEqual([7]);
  });

  test('an exception leaves the stream usable, and what was queued before it in order', () => {
    const [source, result] = [cuda.toDevice(Int32Array.of(7)), cuda.zeros(1, 'int32')];
    const failing = (handles) => {
      copy(handles);
      throw new SyntaxError('on purpose');
    };
    expectError(() => device.external({ reads: [source], writes: [result] }, failing), SyntaxError);
    increment.launchKernel(1, 1, [result]);
    expect(valuesOf(result)).toEqual([8]);
  });

  test('external refuses bad input before it calls', () => {
    const [freed, never] = [cuda.zeros(1, 'int32'), () => expect('called').toBe('refused')];
    freed.free();
    expectError(() => device.external({ writes: [freed] }, never), 'USE_AFTER_FREE', 'writes[0]');
    expectError(
      () => device.external({ reads: [cuda.device('cpu').alloc(1, 'int8')] }, never),
      'DEVICE_MISMATCH',
    );
    for (const options of [{ read: [] }, { reads: freed }, { reads: [1n] }, { stream: 0n }, 3]) {
      expectError(() => device.external(options, never), TypeError, 'external');
    }
    for (const fn of [undefined, async () => {}, () => Promise.resolve()]) {
      expectError(() => device.external({}, fn), TypeError, 'fn');
    }
    expectError(() => cuda.capture(() => device.external({}, never)), 'CAPTURE_UNSUPPORTED');
  });

  test("wrapped arrays are on the library's memory, ordered with each other, and never free it", async () => {
    const address = allocate(16);
    const [whole, last] = [device.wrap(address, [2, 2], 'int32'), device.wrap(address + 12n, 1, 'int32')];
    expect([whole.shape, last.address, last.overlaps(whole)]).toEqual([[2, 2], address + 12n, true]);
    const [latch, stream] = [createLatch(), cuda.createStream()];
    latch.hold({ stream });
    whole.fill(4, { stream });
    increment.launchKernel(1, 1, [last]);
    latch.release();
    for (const array of [whole, last]) array.free();
    await cuda.synchronize();
    expect(valuesOf(device.wrap(address, 4, 'int32'))).toEqual([4, 4, 4, 5]);
    expect(device.external({}, () => driver.free(address))).toBe(0);
    expectError(() => device.wrap(address, 1, 'int32'), RangeError, 'does not know');
  });

  test('an unknown or misaligned address, and a shape past the allocation, are refused', () => {
    const address = allocate(400);
    expectError(() => device.wrap(address + 4n, 100, 'int32'), RangeError, 'shape', '396');
    expectError(() => device.wrap(address + 2n, 1, 'int32'), RangeError, 'address', 'aligned');
    for (const wrong of [0n, 4096n, -4n, 2n ** 64n])
      expectError(() => device.wrap(wrong, 1, 'int32'), RangeError, 'address');
    expectError(() => device.wrap(Number(address), 1, 'int32'), TypeError, 'BigInt');
    driver.free(address);
  });

  test('one of our own addresses gives a view, but not once freed or in another thread', async () => {
    const array = cuda.toDevice(Int32Array.of(1, 2, 3));
    const { address } = array;
    const view = device.wrap(address + 4n, 2, 'int32');
    expect(valuesOf(view)).toEqual([2, 3]);
    expectError(() => device.wrap(address, 4, 'int32'), RangeError, 'shape');
    const elsewhere = startWorker().run(
      (cuda, _, address) => cuda.device().wrap(address, 1, 'int32'),
      address,
    );
    await expect(elsewhere).rejects.toThrow('share()');
    array.free();
    expectError(() => view.readSync(), 'USE_AFTER_FREE');
    expectError(() => device.wrap(address, 1, 'int32'), 'USE_AFTER_FREE');
  });
});
