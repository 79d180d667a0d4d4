'use strict';

const cuda = require('../..');
const { expectError } = require('../support');
const { collectGarbage } = require('./collect');
const { dtypes, randomBytes, valuesOf } = require('./dtypes');

const twice = cuda.compileSync('__global__ void twice(int* x) { x[threadIdx.x] *= 2; }').getFunction('twice');

test.each(dtypes)('host is a typed array over all of a $dtype array', ({ dtype, Host, size }) => {
  const { host } = cuda.pinned([3, 5], dtype);
  expect(host).toBeInstanceOf(Host);
  expect(host.byteLength).toBe(15 * size);
});

test('an ordinary array has no host', () => {
  expect(cuda.alloc(1, 'int32').host).toBeUndefined();
});

test("a kernel sees the host's values, and the host the kernel's", async () => {
  const array = cuda.pinned(3, 'int32');
  array.host.set([1, 2, 3]);
  twice.launchKernel(1, 3, [array]);
  await array.synchronize();
  expect([...array.host]).toEqual([2, 4, 6]);
});

test('fill, write and read work as on any array', async () => {
  const array = cuda.pinned(3, 'float64');
  array.fill(0.1);
  array.write(Float64Array.of(9), { offset: 2 });
  const copy = await array.read();
  expect([...array.host]).toEqual([0.1, 0.1, 9]);
  array.host.fill(0);
  expect([...copy]).toEqual([0.1, 0.1, 9]);
});

test('copyFrom moves bytes up, down and between pinned arrays', async () => {
  const bytes = randomBytes(2 ** 20 + 1, 1);
  const [up, down, last] = [0, 1, 2].map(() => cuda.pinned(bytes.length, 'uint8'));
  const array = cuda.alloc(bytes.length, 'uint8');
  up.host.set(bytes);
  array.copyFrom(up);
  down.copyFrom(array, { stream: cuda.createStream() });
  last.copyFrom(down);
  await last.synchronize();
  expect(bytes.equals(last.host)).toBe(true);
});

test("a view's host covers the view", () => {
  const array = cuda.pinned(4, 'int32');
  array.subarray(1, 3).host.fill(5);
  array.view('uint8').host[12] = 6;
  expect(valuesOf(array.subarray(1, 4))).toEqual([5, 5, 6]);
});

test('host cannot be detached', () => {
  const array = cuda.pinned(1, 'int32');
  const { buffer } = array.host;
  for (const detach of [() => structuredClone(buffer, { transfer: [buffer] }), () => buffer.transfer()]) {
    try {
      detach();
    } catch {
      // Some versions of Node refuse, and others copy.
    }
  }
  array.host[0] = 4;
  twice.launchKernel(1, 1, [array]);
  array.synchronizeSync();
  expect(array.host[0]).toBe(8);
});

test('host keeps its values after the array is freed', async () => {
  const host = (() => {
    const array = cuda.pinned(1000, 'int32');
    const view = array.host.fill(7);
    array.free();
    return view;
  })();
  await collectGarbage();
  cuda.pinned(1000, 'int32').host.fill(8);
  expect(new Set(host)).toEqual(new Set([7]));
});

test('a shape that grows during the call is refused', () => {
  let length = 1;
  const shape = Object.defineProperty([0], 0, { get: () => (length *= 1000) });
  expectError(() => cuda.pinned(shape, 'int32'), TypeError, 'pinned', 'shape');
});
