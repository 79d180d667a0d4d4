'use strict';

// Recognises the forms that an image comes in.

const { isAnyArrayBuffer, isUint8Array, isUint8ClampedArray } = require('node:util').types;
const { checkAlive, isOnDevice, listed } = require('../../operands');
const { argumentError, checkChoice, checkNumber } = require('../../options');

/** @import { DeviceArray, HostData } from '../../../index' */

/**
 * @typedef {object} Picture
 * @property {DeviceArray<'uint8'> | HostData<'uint8'>} pixels
 * @property {number} width
 * @property {number} height
 * @property {number} channels
 * @property {boolean} blueFirst
 */

const MAX_SIDE = 32767;
const SIDE = {
  wanted: `an integer from 1 to ${MAX_SIDE}`,
  accepts: (/** @type {number} */ n) => Number.isInteger(n) && n >= 1 && n <= MAX_SIDE,
};
const CHANNELS = { grey: 1, rgb: 3, rgba: 4, bgr: 3, bgra: 4 };
const FORMATS = /** @type {(keyof CHANNELS)[]} */ (Object.keys(CHANNELS));

/**
 * @param {string} operation
 * @param {DeviceArray} array
 * @returns {{ data: DeviceArray, width: number, height: number }}
 */
function describeArray(operation, array) {
  const { shape } = array;
  if (shape.length !== 2 && (shape.length !== 3 || ![1, 3, 4].includes(shape[2]))) {
    throw new RangeError(
      `${operation}: image needs the shape [height, width] or [height, width, 1, 3 or 4], got ${listed(shape)}`,
    );
  }
  return { data: array, width: shape[1], height: shape[0] };
}

/**
 * @param {string} operation
 * @param {any} data
 */
function checkPixels(operation, data) {
  if (isOnDevice(data)) {
    checkAlive(operation, 'image', data);
    if (data.dtype === 'uint8') return;
    throw new TypeError(`${operation}: image needs a uint8 array, got ${data.dtype}`);
  }
  if (isUint8Array(data) || isUint8ClampedArray(data) || isAnyArrayBuffer(data)) return;
  throw argumentError(TypeError, operation, 'image.data', 'a Uint8Array, Uint8ClampedArray or Buffer', data);
}

/**
 * @param {string} operation
 * @param {any} image
 * @returns {Picture}
 */
function checkImage(operation, image) {
  const described = isOnDevice(image) ? describeArray(operation, image) : image;
  const data = described?.data;
  if (data === undefined) {
    const wanted = 'a DeviceArray, an ImageData, { data, width, height } or { data, info }';
    throw argumentError(TypeError, operation, 'image', wanted, image);
  }
  checkPixels(operation, data);

  // sharp's `info` has the size. Its account of channels and alpha is not to be trusted over the length.
  const size = described.info ?? described;
  const width = checkNumber(operation, 'image width', size.width, SIDE);
  const height = checkNumber(operation, 'image height', size.height, SIDE);
  const format = described.format;
  const allowed =
    format === undefined ? [1, 3, 4] : [CHANNELS[checkChoice(operation, 'image.format', format, FORMATS)]];
  const channels = data.byteLength / (width * height);
  if (!allowed.includes(channels)) {
    const lengths = allowed.map((count) => count * width * height).join(' or ');
    const kinds = format ?? 'grey, RGB or RGBA';
    const wanted = `${lengths} bytes for ${width}×${height} ${kinds}`;
    throw argumentError(RangeError, operation, 'image.data', wanted, data.byteLength);
  }

  return { pixels: data, width, height, channels, blueFirst: format === 'bgr' || format === 'bgra' };
}

module.exports = { checkImage };
