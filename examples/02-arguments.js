'use strict';

// The four ways to give a kernel its arguments. All of them launch the same thing.

const assert = require('node:assert');
const cuda = require('napi-cuda');

const kernels = cuda.compileSync(`
  __global__ void add(int* values, short amount) { values[threadIdx.x] += amount; }`);
const add = kernels.getFunction('add');
const values = cuda.zeros(4, 'int32');
console.table(add.params);

// The values, each converted to its parameter's type.
add.launchKernel(1, 4, [values, 1]);

// A Buffer, packed once and launched any number of times.
add.launchKernel([1, 1, 1], [4, 1, 1], add.packArguments([values, 10]));

// One at a time.
add.setArg(0, values);
add.setArg(1, 100);
add.launchKernel(1, 4);

// A Buffer packed by hand: little-endian, each value at its natural alignment.
const packed = Buffer.alloc(10);
packed.writeBigUInt64LE(values.address, 0);
packed.writeInt16LE(1000, 8);
add.launchKernel(1, 4, packed);

const result = values.readSync();
assert.deepStrictEqual(result, new Int32Array(4).fill(1111));
console.log(result);

// Once its address has been read, an array is no longer left to the garbage collector.
values.free();
