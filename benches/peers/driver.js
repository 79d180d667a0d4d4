'use strict';

// The CUDA driver as another library, for `wrap` and `external`. It needs a GPU.

const assert = require('node:assert/strict');
const cuda = require('../..');

const library = require('koffi').load(process.platform === 'win32' ? 'nvcuda.dll' : 'libcuda.so.1');
const cuMemAlloc = library.func('int cuMemAlloc_v2(void* address, size_t bytes)');
const cuMemFree = library.func('int cuMemFree_v2(uint64_t address)');
const cuMemcpyAsync = library.func(
  'int cuMemcpyAsync(uint64_t to, uint64_t from, size_t bytes, uint64_t stream)',
);

/** Inside `external` the device's context is current, which the driver needs. */
const check = (options, call) => assert.equal(cuda.device().external(options, call), 0);

function allocate(bytes) {
  const address = new BigUint64Array(1);
  check({}, () => cuMemAlloc(address, bytes));
  return address[0];
}

const free = (address) => check({}, () => cuMemFree(address));

const copy = (to, from, options) =>
  check({ reads: [from], writes: [to], ...options }, ({ stream, reads, writes }) =>
    cuMemcpyAsync(writes[0], reads[0], from.byteLength, stream),
  );

module.exports = { allocate, copy, free };
