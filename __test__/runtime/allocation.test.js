'use strict';

const cuda = require('../..');
const { expectError } = require('../support');
const { bytesOf, dtypes, valuesOf } = require('./dtypes');

describe.each(['alloc', 'zeros', 'pinned'])('%s', (create) => {
  test.each(dtypes)('gives a $dtype array that describes itself', ({ dtype, size }) => {
    const array = cuda[create]([2, 3, 5], dtype);
    expect([array.dtype, array.shape, array.length]).toEqual([dtype, [2, 3, 5], 30]);
    expect([array.byteLength, array.byteOffset]).toEqual([30 * size, 0]);
  });

  test('takes a number for one axis', () => {
    expect(cuda[create](7, 'int8').shape).toEqual([7]);
  });

  test.each([[0], [[3, 0, 2]]])('gives a working empty array for %j', async (shape) => {
    const array = cuda[create](shape, 'float32');
    expect([array.length, array.byteLength]).toEqual([0, 0]);
    array.fill(1);
    array.write(new Float32Array(0));
    array.copyFrom(cuda.alloc(shape, 'float32'));
    expect(await array.read()).toEqual(new Float32Array(0));
    array.free();
  });

  test("keeps its shape when the caller's array changes", () => {
    const shape = [2, 3];
    const array = cuda[create](shape, 'int8');
    shape[0] = 100;
    Reflect.set(array.shape, 1, 100);
    expect(array.shape).toEqual([2, 3]);
  });

  test.each([[-1], [1.5], [NaN], [Infinity], [2 ** 53 + 2], [[4, -1]], [[-2, -2]], [[2 ** 32, 2 ** 32]]])(
    'refuses the shape %p as out of range',
    (shape) => {
      expectError(() => cuda[create](shape, 'float32'), RangeError, create, 'shape');
    },
  );

  test.each([['4'], [undefined], [null], [{}], [[2, '2']], [[[2]]]])('refuses %p for a shape', (shape) => {
    expectError(() => cuda[create](shape, 'float32'), TypeError, create, 'shape');
  });

  test('refuses an unknown dtype, and lists the known ones', () => {
    expectError(() => cuda[create](1, 'float'), TypeError, create, 'dtype', 'float32');
    expectError(() => cuda[create](1), TypeError, 'dtype');
    expectError(() => cuda[create](1, 'constructor'), TypeError, 'dtype');
  });
});

test.each(dtypes)('zeros clears $dtype memory that was used before', ({ dtype, size }) => {
  const used = cuda.alloc(1001 * size, 'uint8');
  used.fill(0xff);
  used.free();
  expect(bytesOf(cuda.zeros(1001, dtype).readSync())).toEqual(Buffer.alloc(1001 * size));
});

test('live arrays of many sizes never share memory', () => {
  const arrays = new Map();
  for (let i = 1; i <= 300; i++) {
    arrays.set(i, cuda.alloc(1 + ((i * i * 37) % 5000), 'int16'));
    arrays.get(i).fill(i);
    if (i % 3 === 0) {
      arrays.get(i - 1).free();
      arrays.delete(i - 1);
    }
  }
  for (const [i, array] of arrays) expect(new Set(array.readSync())).toEqual(new Set([i]));
});

test('an address is a BigInt, aligned for any type', () => {
  const array = cuda.alloc(3, 'uint8');
  expect(array.address).toBeGreaterThan(0n);
  expect(array.address % 256n).toBe(0n);
  array.free();
  expectError(() => array.address, 'USE_AFTER_FREE');
});

test('asking for more than the device has gives the figures, and the next call works', () => {
  const bytes = cuda.device().totalMemory * 2;
  const error = expectError(() => cuda.alloc(bytes, 'uint8'), 'CUDA_ERROR_OUT_OF_MEMORY', /\d.*free/);
  expect(error.fatal).toBeFalsy();
  expect(valuesOf(cuda.zeros(2, 'int32'))).toEqual([0, 0]);
});

test('a length is not cut to 32 bits', () => {
  expectError(() => cuda.alloc(2 ** 48 + 1, 'uint8'), 'CUDA_ERROR_OUT_OF_MEMORY');
});
