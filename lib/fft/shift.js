'use strict';

const kernels = require('../../kernels/generated/shift');
const { builtin } = require('../builtin');
const { checkDeviceArray } = require('../operands');
const { checkChoice, checkOptions } = require('../options');
const { intoResult, withScratch } = require('../result');
const { checkAxes, checkImages } = require('./arguments');
const { rotationOf } = require('./rotation');
const { divisorArgument } = require('./struct');

/** @import { DeviceArray } from '../../index' */
/** @import { OutOptions, ShiftOptions, SwapOptions } from '../../types/fft' */
/** @import { Queue } from '../result' */
/** @import { Rotation } from './rotation' */

// As in kernels/shift.cu.
const CHUNK = 16;
const CACHE_LINE = 128;
const PAIRS_PER_THREAD = 2;

const BLOCK = 256;
const SWAP_BLOCK = 128;

const halfItem = divisorArgument();

/** @param {DeviceArray} array */
const isLarge = (array) => array.byteLength > 2 ** 30;

/**
 * @param {DeviceArray} array
 * @param {DeviceArray} result
 * @param {Rotation} rotation
 * @param {Queue} queue
 */
function shiftApart(array, result, rotation, queue) {
  const kernel = builtin(array.device, kernels, isLarge(array) ? 'shift<long long>' : 'shift<int>');
  const grid = Math.ceil((array.byteLength + CACHE_LINE) / (BLOCK * CHUNK));
  kernel.launchKernel(grid, BLOCK, [array, result, array.byteLength, rotation.bytes], queue);
}

/**
 * @param {DeviceArray} array
 * @param {Rotation} rotation
 * @param {Queue} queue
 */
function shiftInPlace(array, rotation, queue) {
  if (!rotation.isOwnInverse) {
    withScratch(array.device.alloc(array.shape, array.dtype), (copy) => {
      shiftApart(copy.copyFrom(array, queue), array, rotation, queue);
    });
    return;
  }
  const kernel = builtin(array.device, kernels, isLarge(array) ? 'swapHalves<long long>' : 'swapHalves<int>');
  const { moving } = rotation;
  const alignments = (moving[0].offset % CHUNK) | (array.byteOffset % CHUNK) | CHUNK;
  const grid = Math.ceil(array.byteLength / 2 / (SWAP_BLOCK * PAIRS_PER_THREAD * (alignments & -alignments)));
  const half = halfItem(moving.reduce((bytes, { length }) => bytes * length, 1) / 2);
  kernel.launchKernel(grid, SWAP_BLOCK, [array, array.byteLength, half, rotation.bytes], queue);
}

/**
 * @param {string} operation
 * @param {DeviceArray} array
 * @param {readonly number[]} axes
 * @param {boolean} inverse
 * @param {OutOptions} options
 */
function shift(operation, array, axes, inverse, options) {
  const rotation = rotationOf(operation, array, axes, inverse);
  return intoResult(operation, array, rotation.shape, rotation.dtype, options, (result, queue, inPlace) => {
    if (rotation.moving.length === 0) {
      if (!inPlace) result.copyFrom(array, queue);
    } else if (inPlace) {
      shiftInPlace(result, rotation, queue);
    } else {
      shiftApart(array, result, rotation, queue);
    }
  });
}

/**
 * @param {string} operation
 * @param {DeviceArray} array
 * @param {boolean} inverse
 * @param {ShiftOptions | undefined} given
 */
function shiftAxes(operation, array, inverse, given) {
  checkDeviceArray(operation, 'array', array);
  const options = checkOptions(operation, given, ['axes', 'out', 'stream']);
  return shift(operation, array, checkAxes(operation, options.axes, array.shape, 2), inverse, options);
}

/**
 * @param {DeviceArray} array
 * @param {ShiftOptions} [options]
 */
const fftshift = (array, options) => shiftAxes('fftshift', array, false, options);

/**
 * @param {DeviceArray} array
 * @param {ShiftOptions} [options]
 */
const ifftshift = (array, options) => shiftAxes('ifftshift', array, true, options);

/**
 * @param {DeviceArray} array
 * @param {SwapOptions} [given]
 */
function swapQuadrants(array, given) {
  checkImages('swapQuadrants', array);
  const options = checkOptions('swapQuadrants', given, ['inverse', 'out', 'stream']);
  const { inverse = false } = options;
  checkChoice('swapQuadrants', 'inverse', inverse, [false, true]);
  const rank = array.shape.length;
  return shift('swapQuadrants', array, [rank - 2, rank - 1], inverse, options);
}

module.exports = { fftshift, ifftshift, swapQuadrants };
