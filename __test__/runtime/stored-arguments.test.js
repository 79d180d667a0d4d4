'use strict';

const cuda = require('../..');
const { expectError } = require('../support');
const { valuesOf } = require('./dtypes');

const kernels = cuda.compileSync(`
  __global__ void add(int* total, short amount) { *total += amount; }
  __global__ void subtract(int* total, short amount) { *total -= amount; }`);
const add = kernels.getFunction('add');

function packByHand(size, address, amount) {
  const buffer = Buffer.alloc(size, 0xee);
  buffer.writeBigUInt64LE(address, 0);
  buffer.writeInt16LE(amount, 8);
  return buffer;
}

describe('packArguments', () => {
  test("gives a Buffer in the kernel's layout", () => {
    const total = cuda.zeros(1, 'int32');
    const packed = add.packArguments([total, -2]);
    expect(Buffer.isBuffer(packed)).toBe(true);
    expect(packed.subarray(0, 10)).toEqual(packByHand(10, total.address, -2));
    total.free();
  });

  test('gives a Buffer that can be reused, edited between launches and given to a like kernel', () => {
    const total = cuda.zeros(1, 'int32');
    const [packed, other] = [add.packArguments([total, 1]), add.packArguments([total, 5000])];
    add.launchKernel(1, 1, packed);
    add.launchKernel(1, 1, packed);
    packed.writeInt16LE(100, 8);
    add.launchKernel(1, 1, packed);
    kernels.getFunction('subtract').launchKernel(1, 1, other);
    expect(valuesOf(total)).toEqual([102 - 5000]);
  });

  test('gives a Buffer whose edited pointer is followed', () => {
    const [first, second] = [cuda.zeros(1, 'int32'), cuda.zeros(1, 'int32')];
    const packed = add.packArguments([first, 1]);
    packed.writeBigUInt64LE(second.address, 0);
    add.launchKernel(1, 1, packed);
    expect([valuesOf(first), valuesOf(second)]).toEqual([[0], [1]]);
    second.free();
    expectError(() => add.launchKernel(1, 1, packed), 'USE_AFTER_FREE');
  });

  test('gives a Buffer that throws once its array is freed, though the memory is used again', () => {
    const total = cuda.zeros(1, 'int32');
    const packed = add.packArguments([total, 1]);
    total.free();
    cuda.synchronizeSync();
    const successor = cuda.zeros(1, 'int32');
    expectError(() => add.launchKernel(1, 1, packed), 'USE_AFTER_FREE', 'add');
    expect(valuesOf(successor)).toEqual([0]);
  });
});

describe('a Buffer packed by hand', () => {
  test.each([10, 16])('may have %i bytes for (int*, short)', (size) => {
    const total = cuda.zeros(2, 'int32');
    add.launchKernel(1, 1, packByHand(size, total.address + 4n, -3));
    expect(valuesOf(total)).toEqual([0, -3]);
    total.free();
  });

  test('may start anywhere in its ArrayBuffer, and is copied at the launch', () => {
    const total = cuda.zeros(1, 'int32');
    const packed = Buffer.concat([Buffer.alloc(3), packByHand(10, total.address, 4)]).subarray(3);
    add.launchKernel(1, 1, packed);
    packed.fill(0);
    expect(valuesOf(total)).toEqual([4]);
    total.free();
  });

  test.each([0, 8, 9, 17, 100_000])('is refused at %i bytes', (size) => {
    expectError(() => add.launchKernel(1, 1, Buffer.alloc(size)), RangeError, 'add', '10', `${size}`);
  });

  test.each([0n, 400n])('is refused with a pointer %p bytes into freed memory', (offset) => {
    const total = cuda.zeros(1000, 'int32');
    const packed = packByHand(10, total.address + offset, 1);
    total.free();
    expectError(() => add.launchKernel(1, 1, packed), 'USE_AFTER_FREE', 'add');
    cuda.synchronizeSync();
    expectError(() => add.launchKernel(1, 1, packed), 'USE_AFTER_FREE', 'add');
  });
});

describe('setArg', () => {
  function prepared(total, amount) {
    const kernel = kernels.getFunction('add');
    kernel.setArg(1, amount);
    kernel.setArg(0, total);
    return kernel;
  }

  test('values last until they are set again, whatever is launched between', () => {
    const total = cuda.zeros(1, 'int32');
    const kernel = prepared(total, 1);
    kernel.launchKernel(1, 1);
    kernel.launchKernel(1, 1, [total, 10]);
    kernel.launchKernel(1, 1, undefined, { stream: cuda.createStream() });
    kernel.setArg(1, 100);
    kernel.launchKernel(1, 1);
    expect(valuesOf(total)).toEqual([112]);
  });

  test('each function from getFunction has values of its own', () => {
    const total = cuda.zeros(1, 'int32');
    for (const kernel of [prepared(total, 1), prepared(total, 10)]) kernel.launchKernel(1, 1);
    expect(valuesOf(total)).toEqual([11]);
  });

  test('a launch names the argument that is unset', () => {
    const kernel = kernels.getFunction('add');
    kernel.setArg(0, cuda.zeros(1, 'int32'));
    expectError(() => kernel.launchKernel(1, 1), TypeError, 'add', 'args[1]', 'short');
  });

  test('a refused value leaves the earlier one', () => {
    const total = cuda.zeros(1, 'int32');
    const kernel = prepared(total, 3);
    expectError(() => kernel.setArg(1, 2 ** 15), RangeError);
    expectError(() => kernel.setArg(0, cuda.zeros(1, 'float32')), TypeError);
    kernel.launchKernel(1, 1);
    expect(valuesOf(total)).toEqual([3]);
  });

  test('an index is one of the parameters', () => {
    for (const index of [-1, 2, 0.5, NaN, 2 ** 32 + 1])
      expectError(() => add.setArg(index, 1), RangeError, 'index');
    expectError(() => add.setArg('1', 1), TypeError, 'index');
  });

  test('a freed array makes the launch throw, until another is set', () => {
    const [first, second] = [cuda.zeros(1, 'int32'), cuda.zeros(1, 'int32')];
    const kernel = prepared(first, 1);
    first.free();
    expectError(() => kernel.launchKernel(1, 1), 'USE_AFTER_FREE');
    kernel.setArg(0, second);
    kernel.launchKernel(1, 1);
    expect(valuesOf(second)).toEqual([1]);
  });
});
