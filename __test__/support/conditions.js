'use strict';

// Tests that need something which a machine may lack. Where it is absent, jest reports them as skipped.

const fs = require('node:fs');
const path = require('node:path');
const zlib = require('node:zlib');

// Asking for a GPU makes its tests run, and so fail, on a machine without one.
const requested = process.env.NAPI_CUDA_DEVICE;
const onGpu = requested ? requested !== 'cpu' : require('../..').devices().length > 0;

const testIf = (condition) => (condition ? test : test.skip);
const describeIf = (condition) => (condition ? describe : describe.skip);

/** A folder or file of ../shared/data. Read it inside tests: a skipped `describe` still runs its body. */
function sharedData(relativePath) {
  const location = path.resolve(__dirname, '../../../shared/data', relativePath);
  const exists = fs.existsSync(location);
  return {
    path: location,
    exists,
    test: testIf(exists),
    describe: describeIf(exists),
    read(name = '') {
      const file = path.join(location, name);
      const bytes = fs.readFileSync(file);
      return file.endsWith('.gz') ? zlib.gunzipSync(bytes) : bytes;
    },
  };
}

module.exports = {
  onGpu,
  gpuTest: testIf(onGpu),
  gpuDescribe: describeIf(onGpu),
  cpuTest: testIf(!onGpu),
  sharedData,
};
