'use strict';

// Checks the arrays that the track helpers take, and brings them to the device.

const { checkAlive, isOnDevice } = require('../../operands');
const { argumentError, describe } = require('../../options');

/** @import { DeviceArray } from '../../../index' */
/** @import { HitColumn, Hits } from '../../../types/hough-tracks' */
/** @import { Scratch } from '../scratch' */
/** @typedef {HitColumn | Uint32Array | DeviceArray<'uint32'>} Input */

const REAL = ['float32', 'float64'];

/**
 * Refuses what is neither a typed array nor a `DeviceArray` of one of the dtypes.
 * @template {Input} T
 * @param {string} operation
 * @param {string} name
 * @param {T | undefined} value
 * @param {string[]} dtypes
 * @returns {T}
 */
function checkArray(operation, name, value, dtypes) {
  const onHost = ArrayBuffer.isView(value) && value[Symbol.toStringTag].replace('Array', '').toLowerCase();
  if (isOnDevice(value) && dtypes.includes(value.dtype)) {
    checkAlive(operation, name, value);
    return value;
  }
  // The length bounds what a kernel reads, and a fresh view's cannot have been overridden.
  if (onHost && dtypes.includes(onHost)) return /** @type {T} */ (value.subarray());
  const got = isOnDevice(value) ? value.dtype : describe(value);
  throw new TypeError(`${operation}: ${name} needs a ${dtypes.join(' or ')} array, got ${got}`);
}

/**
 * @param {string} operation
 * @param {Hits} hits
 * @returns {HitColumn[]} x, y and z
 */
function checkHits(operation, hits) {
  if (typeof hits !== 'object' || hits === null) {
    throw argumentError(TypeError, operation, 'hits', 'an object with x, y and z', hits);
  }
  const columns = /** @type {const} */ (['x', 'y', 'z']).map((axis) => {
    const column = checkArray(operation, `hits.${axis}`, hits[axis], REAL);
    return isOnDevice(column) ? column.reshape(column.length) : column;
  });
  const lengths = columns.map((column) => column.length);
  if (lengths.some((length) => length !== lengths[0])) {
    throw new RangeError(`${operation}: hits.x, y and z need the same length, got ${lengths.join(', ')}`);
  }
  return columns;
}

/**
 * The input in the device's own memory, with float64 rounded to float32.
 * @param {Scratch} scratch
 * @param {Input | Int32Array} input
 * @returns {DeviceArray}
 */
function upload(scratch, input) {
  const { device, onStream } = scratch;
  const array = isOnDevice(input) ? input : scratch.own(device.toDevice(input, onStream));
  const dtype = array.dtype === 'float64' ? 'float32' : array.dtype;
  return dtype === array.dtype && !array.host ? array : scratch.own(array.astype(dtype, onStream));
}

module.exports = { REAL, checkArray, checkHits, upload };
