'use strict';

// Results and scratch arrays that are given back at once, not when the garbage collector comes by.

const { CudaStream } = require('../core');
const { argumentError } = require('../options');
const { checkAlive, checkArray, checkOut } = require('./arguments');

/** @import { DeviceArray, DType, StreamOptions } from '../../index' */
/** @import { OutOptions } from '../../types/fft' */
/** @typedef {StreamOptions | undefined} Queue the options for each piece of work */

/**
 * Has `fill` write the caller's `out`, or else a new array on the input's device, and returns that.
 * @param {string} operation
 * @param {DeviceArray} input
 * @param {readonly number[]} shape
 * @param {DType} dtype
 * @param {OutOptions} options
 * @param {(result: DeviceArray, queue: Queue, inPlace: boolean) => void} fill
 */
function intoResult(operation, input, shape, dtype, { out, stream }, fill) {
  if (stream !== undefined && !(stream instanceof CudaStream)) {
    throw argumentError(TypeError, operation, 'stream', 'a CudaStream', stream);
  }
  if (out !== undefined) checkArray(operation, 'out', out);
  const result = out ?? input.device.alloc(shape, dtype);
  try {
    fill(result, stream && { stream }, result === out && checkOut(operation, out, input, shape, dtype));
    return result;
  } catch (error) {
    // The runtime refuses a freed array, but in the name of a call that the user never made.
    checkAlive(operation, 'out', result);
    if (result !== out) result.free();
    checkAlive(operation, 'array', input);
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
