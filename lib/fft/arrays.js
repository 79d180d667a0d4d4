'use strict';

// Results and scratch arrays that are given back at once, not when the garbage collector comes by.

const { CudaStream } = require('../core');
const { argumentError } = require('../options');
const { checkOut } = require('./arguments');

/** @import { DeviceArray, DType } from '../../index' */
/** @import { OutOptions } from '../../types/fft' */

/**
 * Has `fill` write the caller's `out`, or else a new array on the input's device, and returns that.
 * @param {string} operation
 * @param {DeviceArray} input
 * @param {readonly number[]} shape
 * @param {DType} dtype
 * @param {OutOptions} options
 * @param {(result: DeviceArray, inPlace: boolean) => void} fill
 */
function intoResult(operation, input, shape, dtype, { out, stream }, fill) {
  if (stream !== undefined && !(stream instanceof CudaStream)) {
    throw argumentError(TypeError, operation, 'stream', 'a CudaStream', stream);
  }
  const inPlace = out !== undefined && checkOut(operation, out, input, shape, dtype);
  const result = out ?? input.device.alloc(shape, dtype);
  try {
    fill(result, inPlace);
    return result;
  } catch (error) {
    if (result !== out) result.free();
    throw error;
  }
}

/**
 * @param {DeviceArray} scratch
 * @param {(scratch: DeviceArray) => void} use
 */
function withScratch(scratch, use) {
  try {
    use(scratch);
  } finally {
    scratch.free();
  }
}

module.exports = { intoResult, withScratch };
