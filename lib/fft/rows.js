'use strict';

const { Struct } = require('./struct');

const BLOCK = 128;
const WARP = 32;

const rows = new Struct(4);

/**
 * The launch that covers `count` rows, and its `Rows` (kernels/rows.cuh).
 * @param {number} count
 * @param {number} columns
 * @param {number} perThread the kernel's `PER_THREAD`
 */
function rowLaunch(count, columns, perThread) {
  const fewest = Math.ceil(columns / perThread);
  // Whole warps keep the stores aligned, but on short rows too many of their threads would idle.
  const lanes = fewest > 8 * WARP ? Math.ceil(fewest / WARP) * WARP : fewest;
  rows.setInteger(0, count).setInteger(1, columns).setDivisor(2, lanes);
  return { grid: Math.ceil((count * lanes) / BLOCK), block: BLOCK, rows: rows.bytes };
}

module.exports = { rowLaunch };
