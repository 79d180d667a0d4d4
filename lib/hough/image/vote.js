'use strict';

// Fills a line accumulator.

const kernels = require('../../../kernels/generated/image/lines');
const { TILE_BLOCK, tileGrid, tilesOf } = require('./job');

/** @import { DeviceArray } from '../../../index' */
/** @import { Job } from './job' */
/** @import { Space } from './space' */

/** The instances of the kernel `vote`, by the angles that a block takes. */
const INSTANCES = [1, 3, 6].map((rows) => ({ rows, name: `vote<${rows}>` }));
const THREADS = 1024;
const TYPICAL_EDGE_SHARE = 0.05;

/**
 * Picks the launch that should end first: one that fills the multiprocessors evenly, reads the points few
 * times, and has few shares to add up.
 * @param {Job} job
 * @param {Space} space
 */
function planVote({ device, width, height }, { angles, span }) {
  const { multiprocessorCount, maxSharedMemoryPerBlockOptin } = device.attributes;
  const points = TYPICAL_EDGE_SHARE * width * height;
  let best = { name: 'voteInGlobalMemory', grid: [angles, multiprocessorCount], bytes: 0, cost: Infinity };
  for (const { rows, name } of INSTANCES) {
    const bytes = 4 * rows * span;
    if (bytes > maxSharedMemoryPerBlockOptin) break;
    const groups = Math.ceil(angles / rows);
    const shares = Math.max(1, Math.floor(multiprocessorCount / groups));
    const waves = Math.ceil(groups / multiprocessorCount);
    // In votes: reading a point costs about one, and clearing and adding up a cell about four.
    const cost = waves * ((points / shares) * (rows + 1) + 4 * rows * span);
    if (cost < best.cost) best = { name, grid: [groups, shares], bytes, cost };
  }
  return best;
}

/**
 * Returns the votes: `space.bins` for each angle with `wholeRows`, and otherwise `space.span`.
 * @param {Job} job
 * @param {DeviceArray<'uint8'>} edges
 * @param {Space} space
 * @param {DeviceArray} counts
 * @param {boolean} wholeRows
 */
function castVotes(job, edges, space, counts, wholeRows) {
  const { width, height } = job;
  const { angles, bins, span, table } = space;
  const votes = wholeRows ? job.zeros([angles, bins], 'int32') : job.alloc(angles * span, 'int32');
  const quadsToClear = wholeRows ? 0 : (angles * span) / 4;
  const points = job.alloc(width * height, 'uint32');
  const grid = tileGrid(tilesOf(width + 15, height));
  job.launch(kernels, 'listPoints', grid, TILE_BLOCK, [
    edges,
    width,
    height,
    points,
    counts,
    votes,
    quadsToClear,
  ]);

  const plan = planVote(job, space);
  const args = [points, counts, table, votes, angles, bins, span, wholeRows];
  job.launch(kernels, plan.name, plan.grid, THREADS, args, plan.bytes);
  return votes;
}

module.exports = { castVotes };
