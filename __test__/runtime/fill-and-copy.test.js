'use strict';

const cuda = require('../..');
const { expectError } = require('../support');
const { bytesOf, dtypes, randomBytes, valuesOf } = require('./dtypes');

describe('fill', () => {
  test.each([
    ['int8', -128, Int8Array.of(-128)],
    ['uint8', 255, Uint8Array.of(255)],
    ['int16', -259, Int16Array.of(-259)],
    ['uint16', 65534, Uint16Array.of(65534)],
    ['int32', -(2 ** 31), Int32Array.of(-(2 ** 31))],
    ['uint32', 2 ** 32 - 2, Uint32Array.of(2 ** 32 - 2)],
    ['int64', -(2 ** 40) - 3, BigInt64Array.of(-(2n ** 40n) - 3n)],
    ['uint64', 2n ** 64n - 2n, BigUint64Array.of(2n ** 64n - 2n)],
    ['float16', -1.5, Uint16Array.of(0xbe00)],
    ['float32', 0.1, Float32Array.of(0.1)],
    ['float32', -0, Float32Array.of(-0)],
    ['float64', Math.PI, Float64Array.of(Math.PI)],
    ['complex64', 0.1, Float32Array.of(0.1, 0)],
    ['complex64', [1, -2], Float32Array.of(1, -2)],
    ['complex128', [0.1, -0.2], Float64Array.of(0.1, -0.2)],
    ['complex128', Math.E, Float64Array.of(Math.E, 0)],
  ])('%s with %p covers a view and nothing else', (dtype, value, element) => {
    const size = element.byteLength;
    for (const length of [1, 70_001]) {
      const expected = randomBytes((length + 2) * size, 1);
      const array = cuda.toDevice(expected, { dtype });
      array.subarray(1, length + 1).fill(value);
      expected.fill(bytesOf(element), size, (length + 1) * size);
      expect(expected.equals(bytesOf(array.readSync()))).toBe(true);
    }
  });

  test('refuses a value that the dtype cannot hold, and leaves the array as it was', () => {
    const array = cuda.toDevice(Uint8Array.of(7));
    for (const value of [256, -1, 1.5, NaN])
      expectError(() => array.fill(value), RangeError, 'fill', `${value}`);
    for (const value of ['1', undefined, null, {}]) expectError(() => array.fill(value), TypeError, 'fill');
    expect(valuesOf(array)).toEqual([7]);
  });
});

describe('copyFrom', () => {
  test.each(dtypes)('copies $dtype, and the copy is independent', ({ dtype, size }) => {
    const bytes = randomBytes(33 * size, 2);
    const [source, target] = [cuda.toDevice(bytes, { dtype }), cuda.alloc(33, dtype)];
    target.copyFrom(source);
    source.fill(0);
    expect(bytesOf(target.readSync())).toEqual(bytes);
  });

  test.each([
    [0, 0],
    [0, 3],
    [3, 0],
    [0, 2 ** 20],
  ])('from offset %i to %i of the same array acts as copyWithin', (from, to) => {
    const length = 2 ** 20;
    const expected = randomBytes(2 * length, 3);
    const array = cuda.toDevice(expected);
    array.subarray(to, to + length).copyFrom(array.subarray(from, from + length));
    expected.copyWithin(to, from, from + length);
    expect(expected.equals(array.readSync())).toBe(true);
  });

  test('refuses bad input, and leaves the array as it was', () => {
    const array = cuda.toDevice(Int32Array.of(1, 2));
    const freed = cuda.zeros(2, 'int32');
    freed.free();
    expectError(() => array.copyFrom(cuda.zeros(3, 'int32')), RangeError, 'copyFrom', '2', '3');
    expectError(() => array.copyFrom(cuda.zeros(1, 'int32')), RangeError);
    expectError(() => array.copyFrom(cuda.zeros(2, 'float32')), TypeError, 'int32', 'float32');
    expectError(() => array.copyFrom(new Int32Array(2)), TypeError, 'copyFrom');
    expectError(() => array.copyFrom(freed), 'USE_AFTER_FREE');
    expect(valuesOf(array)).toEqual([1, 2]);
  });
});
