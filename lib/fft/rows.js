'use strict';

const { divisor } = require('./divisor');

/** @import { DeviceArray } from '../../index' */

// As in kernels/rows.cuh.
const PER_THREAD = 4;

const BLOCK = 256;

/**
 * The launch that covers the rows of an array that is not empty, and its `Rows` (kernels/rows.cuh).
 * @param {DeviceArray} array
 */
function rowLaunch({ shape, length }) {
  const columns = shape[shape.length - 1];
  const count = length / columns;
  // Whole warps on long rows and eighths of a line on short ones keep the stores aligned.
  const group = columns > 512 ? 32 : 8;
  const lanes = Math.min(columns, Math.ceil(columns / (PER_THREAD * group)) * group);
  const rows = BigUint64Array.of(BigInt(count), BigInt(columns), ...divisor(lanes));
  return { grid: Math.ceil((count * lanes) / BLOCK), block: BLOCK, rows };
}

module.exports = { rowLaunch };
