'use strict';

const kernels = require('../../kernels/generated/shift');
const { builtin } = require('../builtin');
const { checkChoice, checkOptions } = require('../options');
const { checkArray, checkAxes, checkImages } = require('./arguments');
const { intoResult, withScratch } = require('./arrays');
const { Struct, divisorArgument } = require('./struct');

/** @import { DeviceArray } from '../../index' */
/** @import { OutOptions, ShiftOptions, SwapOptions } from '../../types/fft' */
/** @import { Queue } from './arrays' */
/** @typedef {{ length: number, offset: number }} Axis */

// As in kernels/shift.cu.
const MAX_AXES = 8;
const CHUNK = 16;
const CACHE_LINE = 128;
const PAIRS_PER_THREAD = 2;

const BLOCK = 256;
const SWAP_BLOCK = 128;

const rotationStruct = new Struct(1 + 3 * MAX_AXES);
const halfItem = divisorArgument();

/**
 * The axes that move, innermost first. Each takes in the unmoved ones after it, and the first the
 * element's bytes too, since shifting by whole rows is shifting the flattened rows.
 * @param {DeviceArray} array
 * @param {readonly number[]} axes
 * @param {boolean} inverse
 */
function movingAxes({ shape, length, byteLength }, axes, inverse) {
  /** @type {Axis[]} */
  const moving = [];
  if (length === 0) return moving;
  let inner = byteLength / length;
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    const size = shape[axis];
    if (size > 1 && axes.includes(axis)) {
      moving.push({ length: size * inner, offset: (inverse ? Math.floor : Math.ceil)(size / 2) * inner });
      inner = 1;
    } else {
      inner *= size;
    }
  }
  return moving;
}

/** @param {Axis[]} moving */
function rotation(moving) {
  moving.forEach(({ length, offset }, i) => {
    rotationStruct.setDivisor(1 + 3 * i, length).setInteger(3 + 3 * i, offset);
  });
  return rotationStruct.setInteger(0, moving.length).bytes;
}

/** @param {DeviceArray} array */
const isLarge = (array) => array.byteLength > 2 ** 30;

/**
 * @param {DeviceArray} array
 * @param {DeviceArray} result
 * @param {Axis[]} moving
 * @param {Queue} queue
 */
function shiftApart(array, result, moving, queue) {
  const kernel = builtin(array.device, kernels, isLarge(array) ? 'shift<long long>' : 'shift<int>');
  const grid = Math.ceil((array.byteLength + CACHE_LINE) / (BLOCK * CHUNK));
  kernel.launchKernel(grid, BLOCK, [array, result, array.byteLength, rotation(moving)], queue);
}

/**
 * @param {DeviceArray} array
 * @param {Axis[]} moving
 * @param {Queue} queue
 */
function shiftInPlace(array, moving, queue) {
  if (moving.some(({ length, offset }) => 2 * offset !== length)) {
    withScratch(array.device.alloc(array.shape, array.dtype), (copy) => {
      shiftApart(copy.copyFrom(array, queue), array, moving, queue);
    });
    return;
  }
  const kernel = builtin(array.device, kernels, isLarge(array) ? 'swapHalves<long long>' : 'swapHalves<int>');
  const alignments = (moving[0].offset % CHUNK) | (array.byteOffset % CHUNK) | CHUNK;
  const grid = Math.ceil(array.byteLength / 2 / (SWAP_BLOCK * PAIRS_PER_THREAD * (alignments & -alignments)));
  const half = halfItem(moving.reduce((bytes, { length }) => bytes * length, 1) / 2);
  kernel.launchKernel(grid, SWAP_BLOCK, [array, array.byteLength, half, rotation(moving)], queue);
}

/**
 * @param {string} operation
 * @param {DeviceArray} array
 * @param {readonly number[]} axes
 * @param {boolean} inverse
 * @param {OutOptions} options
 */
function shift(operation, array, axes, inverse, options) {
  const moving = movingAxes(array, axes, inverse);
  if (moving.length > MAX_AXES) {
    throw new RangeError(`${operation}: axes needs at most ${MAX_AXES} longer than 1, got ${moving.length}`);
  }
  return intoResult(operation, array, array.shape, array.dtype, options, (result, queue, inPlace) => {
    if (moving.length === 0) {
      if (!inPlace) result.copyFrom(array, queue);
    } else if (inPlace) {
      shiftInPlace(result, moving, queue);
    } else {
      shiftApart(array, result, moving, queue);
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
  checkArray(operation, 'array', array);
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
