'use strict';

// Works out the launches of kernels/shift.cu for a shift.

const kernels = require('../../kernels/generated/shift');
const { product } = require('../arrays/axes');
const { divisor, pack } = require('../arrays/plans');
const { builtin } = require('../builtin');
const { prepareLaunch } = require('../realm').forHelpers;
const { withScratch } = require('../result');

/** @import { Device, DeviceArray, DType } from '../../index' */
/** @import { Fill, Queue } from '../result' */

const { BLOCK, CACHE_LINE, CHUNK, MAX_AXES, PAIRS_PER_THREAD } = kernels.constants;
const SWAP_BLOCK = 128;

/** Past this, a byte's place and the distance that it moves may not add up within an int. */
const MOST_BYTES_FOR_INT = 2 ** 30;

/**
 * The axes that move, innermost first. Each takes in the unmoved ones after it, and the first the
 * element's bytes too, since shifting by whole rows is shifting the flattened rows.
 * @param {DeviceArray} array
 * @param {readonly number[]} axes
 * @param {boolean} inverse
 */
function movingAxes({ shape, length, byteLength }, axes, inverse) {
  /** @type {{ length: number, offset: number }[]} */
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

/**
 * @param {import('../../index').CudaFunction} kernel
 * @param {ReturnType<typeof movingAxes>} moving
 */
function packPlane(kernel, [row, rows]) {
  const plane = {
    rowReciprocal: divisor(row.length).reciprocal,
    rowsReciprocal: divisor(rows.length).reciprocal,
    row: row.length,
    rowOffset: row.offset,
    rows: rows.length,
    rowsOffset: rows.offset,
  };
  return pack(kernel, 'PlaneRotation', [plane]);
}

/**
 * How to shift the arrays of one shape, dtype and device.
 * @param {string} operation
 * @param {DeviceArray} array
 * @param {readonly number[]} axes
 * @param {boolean} inverse
 * @returns {{ device: Device, shape: number[], dtype: DType, fill: Fill }}
 */
function planRotation(operation, array, axes, inverse) {
  const { device, dtype, byteLength } = array;
  const moving = movingAxes(array, axes, inverse);
  if (moving.length > MAX_AXES) {
    throw new RangeError(`${operation}: axes needs at most ${MAX_AXES} longer than 1, got ${moving.length}`);
  }
  // The array's own shape is frozen, which makes it slower to read.
  const shape = [...array.shape];
  if (moving.length === 0) {
    return { device, shape, dtype, fill: (result, queue, _, input) => void result.copyFrom(input, queue) };
  }

  const index = byteLength > MOST_BYTES_FOR_INT ? 'long long' : 'int';
  const isPlanes = moving.length === 2 && index === 'int';
  const shift = builtin(device, kernels, isPlanes ? 'shiftPlanes' : `shift<${index}>`);
  const structs = Array.from({ length: MAX_AXES }, (_, i) => ({
    length: divisor(moving[i]?.length ?? 1),
    offset: moving[i]?.offset ?? 0,
  }));
  const rotation = pack(shift, 'Rotation', [{ count: moving.length, axes: structs }]);
  const argument = isPlanes ? packPlane(shift, moving) : rotation;
  const grid = Math.ceil((byteLength + CACHE_LINE) / (BLOCK * CHUNK));
  const isOwnInverse = moving.every(({ length, offset }) => 2 * offset === length);
  const swap = isOwnInverse ? planSwap(device, index, moving, byteLength, rotation) : undefined;
  const relaunch = prepareLaunch(shift, grid, BLOCK, [array, array, byteLength, argument]);
  /** @type {Fill} */
  const fill = (result, queue, isInPlace, input) => {
    if (isInPlace && swap) swap(result, queue);
    else if (isInPlace) throughCopy(result, queue, fill);
    else if (queue) shift.launchKernel(grid, BLOCK, [input, result, byteLength, argument], queue);
    else relaunch([input, result]);
  };
  return { device, shape, dtype, fill };
}

/**
 * @param {DeviceArray} data
 * @param {Queue} queue
 * @param {Fill} fill
 */
function throughCopy(data, queue, fill) {
  withScratch(data.device.alloc(data.shape, data.dtype), (copy) =>
    fill(data, queue, false, copy.copyFrom(data, queue)),
  );
}

/**
 * The launch of a shift in place that is its own inverse.
 * @param {Device} device
 * @param {string} index the kernel's type of index
 * @param {ReturnType<typeof movingAxes>} moving
 * @param {number} byteLength
 * @param {Buffer} rotation
 * @returns {(data: DeviceArray, queue: Queue) => void}
 */
function planSwap(device, index, moving, byteLength, rotation) {
  const swap = builtin(device, kernels, `swapHalves<${index}>`);
  const half = pack(swap, 'Divisor', [divisor(product(moving.map(({ length }) => length)) / 2)]);
  return (data, queue) => {
    const alignments = (moving[0].offset % CHUNK) | (data.byteOffset % CHUNK) | CHUNK;
    const blockBytes = 2 * SWAP_BLOCK * PAIRS_PER_THREAD * (alignments & -alignments);
    swap.launchKernel(
      Math.ceil(byteLength / blockBytes),
      SWAP_BLOCK,
      [data, byteLength, half, rotation],
      queue,
    );
  };
}

module.exports = { planRotation };
