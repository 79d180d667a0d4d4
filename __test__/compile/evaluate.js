'use strict';

const cuda = require('../..');

/** What one thread of a kernel stores through its last parameter, a `float*`. */
function resultOf(module, name, ...args) {
  const out = module.device.zeros(1, 'float32');
  module.getFunction(name).launchKernel(1, 1, [...args, out]);
  return out.readSync()[0];
}

/** The value of a C++ expression on the device. */
function evaluate(preamble, expression, options) {
  const source = `${preamble}\n__global__ void evaluate(float* out) { *out = ${expression}; }`;
  return resultOf(cuda.compileSync(source, options), 'evaluate');
}

module.exports = { evaluate, resultOf };
