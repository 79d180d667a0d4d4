'use strict';

// What the tests that hold a stream share. Requiring it loads every kernel and staging buffer that they
// use, since a first use may wait for the whole GPU.

const cuda = require('../..');

const kernels = cuda.compileSync(
  `__constant__ int factor = 1;
  __global__ void scaleByFactor(int* to, const int* from) { *to = *from * factor; }`,
);
const plain = cuda.compileSync(
  `struct Operands { int* to; const int* from; };
  __global__ void store(int* to, int value) { *to = value; }
  __global__ void copy(int* to, const int* from) { *to = *from; }
  __global__ void copyFields(Operands o) { *o.to = *o.from; }`,
  { structs: { Operands: ['to', 'from'] } },
);
const [store, copy, copyFields] = ['store', 'copy', 'copyFields'].map((name) => plain.getFunction(name));
const scaleByFactor = kernels.getFunction('scaleByFactor');

/** Elements of int32: enough that a transfer is staged in several chunks. */
const LARGE = 3 * 2 ** 20;

const [held, other, idle] = [cuda.createStream(), cuda.createStream(), cuda.createStream()];
const scalar = (value) => cuda.toDevice(Int32Array.of(value));
const probe = scalar(0);

/** Gives work that wrongly ignores a latch the time to run, by round trips on an unrelated stream. */
async function letOthersRun() {
  for (let i = 0; i < 3; i++) {
    store.launchKernel(1, 1, [probe, i], { stream: idle });
    await idle.synchronize();
    await new Promise(setImmediate);
  }
}

async function expectPending(promise) {
  expect(await Promise.race([promise.then(() => 'settled'), letOthersRun()])).toBeUndefined();
}

beforeAll(async () => {
  copy.launchKernel(1, 1, [probe, probe]);
  copyFields.launchKernel(1, 1, [{ to: probe, from: probe }]);
  scaleByFactor.launchKernel(1, 1, [probe, probe]);
  for (const length of [1, LARGE]) {
    const [first, second] = [cuda.zeros(length, 'int32'), cuda.toDevice(new Int32Array(length))];
    first.fill(258);
    second.copyFrom(first);
    cuda.capture(() => first.fill(258)).launch();
    await second.read();
  }
  await letOthersRun();
});

module.exports = {
  LARGE,
  copy,
  copyFields,
  expectPending,
  held,
  letOthersRun,
  other,
  scalar,
  scaleByFactor,
  store,
};
