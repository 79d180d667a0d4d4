'use strict';

// Joins what the slices read into the result's columns.

/** @import * as api from '../../../types/hough-tracks' */
/** @import { SliceResult } from './slice' */

/** In the order of `publish` in kernels/tracks/find.cu. */
const FLOAT_COLUMNS = ['curvature', 'phi0', 'd0', 'z0', 'tanLambda', 'pt', 'chi2'];
const COLUMNS = [...FLOAT_COLUMNS, 'charge', 'hitCount'];

/**
 * @param {SliceResult[]} results
 * @param {number} eventCount
 * @param {Int32Array} labels
 */
function assemble(results, eventCount, labels) {
  const trackOffsets = new Uint32Array(eventCount + 1);
  const truncated = new Uint8Array(eventCount);
  for (const result of results) {
    if (result.badHit >= 0) throw new RangeError(`tracks: hit ${result.badHit} is not finite`);
    trackOffsets.set(result.firstRows, result.firstEvent);
    truncated.set(result.truncated, result.firstEvent);
  }
  const columns = COLUMNS.map((name, index) => {
    const column = new Int32Array(trackOffsets[eventCount]);
    for (const { firstRows, table } of results) {
      const length = table.length / COLUMNS.length;
      column.set(table.subarray(index * length, (index + 1) * length), firstRows[0]);
    }
    return [name, FLOAT_COLUMNS.includes(name) ? new Float32Array(column.buffer) : column];
  });
  return /** @type {api.Tracks} */ ({ ...Object.fromEntries(columns), trackOffsets, truncated, labels });
}

module.exports = { COLUMNS, assemble };
