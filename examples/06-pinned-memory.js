'use strict';

// A pinned array is host memory that kernels can use in place, with no copy either way.

const assert = require('node:assert');
const cuda = require('napi-cuda');

async function main() {
  const kernels = await cuda.compile(`
    __global__ void shout(char* text) {
      char& letter = text[threadIdx.x];
      if (letter >= 'a' && letter <= 'z') letter += 'A' - 'a';
    }`);

  const message = Buffer.from('hello from a kernel');
  const text = cuda.pinned(message.length, 'uint8');
  text.host.set(message);
  kernels.getFunction('shout').launchKernel(1, text.length, [text]);

  // `host` is plain memory: wait for the array's work before looking at it.
  await text.synchronize();
  const result = Buffer.from(text.host).toString();
  assert.strictEqual(result, 'HELLO FROM A KERNEL');
  console.log(result);
}

main();
