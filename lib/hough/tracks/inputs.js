'use strict';

const { Device, DeviceArray, device: defaultDevice } = require('../../core');
const { argumentError, describe } = require('../../options');

/** @import * as cuda from '../../../index' */
/** @import { HitColumn, Hits } from '../../../types/hough-tracks' */
/** @typedef {HitColumn | Uint32Array | cuda.DeviceArray<'uint32'>} Input */

const REAL = ['float32', 'float64'];

/**
 * @param {unknown} value
 * @returns {value is cuda.DeviceArray}
 */
const isOnDevice = (value) => value instanceof DeviceArray;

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
  if (isOnDevice(value) && dtypes.includes(value.dtype)) return value;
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
 * The device of the inputs, else the one asked for, else the default.
 * @param {string} operation
 * @param {unknown[]} inputs
 * @param {cuda.Device | undefined} asked
 * @returns {cuda.Device}
 */
function chooseDevice(operation, inputs, asked) {
  if (asked !== undefined && !(asked instanceof Device)) {
    throw argumentError(TypeError, operation, 'device', 'a Device', asked);
  }
  return inputs.find(isOnDevice)?.device ?? asked ?? defaultDevice();
}

/** A call's temporary arrays and streams. They may be freed as soon as their work is queued. */
class Scratch {
  /** @type {{ free(): void }[]} */
  #resources = [];

  /**
   * @param {cuda.Device} device
   * @param {cuda.CudaStream | undefined} stream
   */
  constructor(device, stream) {
    this.device = device;
    this.queue = { stream };
  }

  /**
   * @template {{ free(): void }} T
   * @param {T} resource
   */
  keep(resource) {
    this.#resources.push(resource);
    return resource;
  }

  /** @param {number} length */
  words(length) {
    return this.keep(this.device.alloc(length, 'int32'));
  }

  /** @param {number} length */
  zeros(length) {
    return this.words(length).fill(0, this.queue);
  }

  /**
   * The input in the device's own memory, with float64 rounded to float32.
   * @param {Input | Int32Array} input
   * @returns {cuda.DeviceArray}
   */
  upload(input) {
    const array = isOnDevice(input) ? input : this.keep(this.device.toDevice(input, this.queue));
    const dtype = array.dtype === 'float64' ? 'float32' : array.dtype;
    return dtype === array.dtype && !array.host ? array : this.keep(array.astype(dtype, this.queue));
  }

  free() {
    for (const resource of this.#resources.splice(0)) resource.free();
  }
}

module.exports = { REAL, Scratch, checkArray, checkHits, chooseDevice, isOnDevice };
