'use strict';

const kernels = require('../../../kernels/generated/image/segments');
const { checkOptions, numbers } = require('../../options');
const { greyPixels } = require('./grey');
const { Job, PLACE, TILE_BLOCK, tileGrid, tilesOf } = require('./job');
const { WORDS, mostPeaks, search } = require('./search');
const { setting, wholeThreshold } = require('./settings');
const { SPACE_OPTIONS, spaceOf } = require('./space');
const { castVotes } = require('./vote');

/** @import { DeviceArray } from '../../../index' */

const OPTIONS = ['threshold', 'minLength', 'maxGap', ...SPACE_OPTIONS, ...PLACE];
/** The pixels between the walks along one wide bin. */
const WALK_SPACING = 1.5;
/**
 * In units of rho / theta. A diagonal half a step from the nearest angle puts 2√2 votes in two bins, however
 * long it is.
 */
const MOST_SEED_VOTES = 2.5;
const WARPS = [32, 4];

/**
 * @param {Job} job
 * @param {DeviceArray<'uint8'>} edges
 */
function packEdges(job, edges) {
  const { width, height } = job;
  const tiles = tilesOf(width, height);
  const bitmaps = job.alloc(tiles.down * width + tiles.across * height, 'uint32');
  const claims = job.alloc(width * height, 'uint64');
  job.launch(kernels, 'packEdges', tileGrid(tiles), TILE_BLOCK, [edges, width, height, bitmaps, claims]);
  return { bitmaps, claims };
}

/** @param {Uint32Array} words */
function toSegments(words) {
  const found = [];
  for (let i = 0; i < words.length; i += WORDS) {
    const start = words[i + 1];
    const end = words[i + 2];
    // Two seeds that find the very same segment at the same moment both keep it.
    if (i > 0 && start === words[i + 1 - WORDS] && end === words[i + 2 - WORDS]) continue;
    found.push({ x1: start >>> 16, y1: start & 0xffff, x2: end >>> 16, y2: end & 0xffff });
  }
  return found;
}

/** @type {typeof import('../../../types/hough-images').segments} */
async function segments(image, given) {
  const options = checkOptions('segments', given, OPTIONS);
  const threshold = wholeThreshold(setting('segments', options, 'threshold', numbers.nonNegative));
  const minLength = Math.max(1, setting('segments', options, 'minLength', numbers.nonNegative, threshold));
  const gap = setting('segments', options, 'maxGap', numbers.nonNegative, 0);
  const job = new Job('segments', image, options);
  const space = spaceOf(job, options);
  const { width, height } = job;
  const { angles, span, table, centre, rho, theta } = space;
  const maxGap = Math.min(Math.floor(gap), Math.max(width, height));
  const walks = Math.ceil(rho / WALK_SPACING);
  const seedThreshold = Math.min(threshold, Math.floor((MOST_SEED_VOTES * rho) / theta));

  return await search(job, async (mailbox) => {
    const edges = greyPixels(job);
    const votes = castVotes(job, edges, space, mailbox.counts, false);
    const { bitmaps, claims } = packEdges(job, edges);
    const seeds = job.alloc(mostPeaks(span, angles), 'uint32');

    // Almost any image fits the first capacity. One that does not is traced again with room to spare.
    for (let capacity = Math.ceil((width * height) / 32); ; capacity = 2 * mailbox.candidates) {
      const { counts } = mailbox;
      const candidates = job.alloc(capacity * WORDS, 'uint32');
      const records = job.alloc(capacity * WORDS, 'uint32');
      const canvas = [bitmaps, claims, width, height];
      const seedArgs = [votes, votes.length, span, seedThreshold, seeds, counts];
      job.launch(kernels, 'findSeeds', Math.ceil(votes.length / 256), 256, seedArgs);
      const walk = [seeds, table, span, centre, walks, 1 / walks, theta];
      const traceArgs = [...walk, ...canvas, threshold, minLength, maxGap, candidates, capacity, counts];
      job.launch(kernels, 'traceSegments', job.fillingGrid(32), WARPS, traceArgs);
      const keepArgs = [candidates, capacity, ...canvas, records, counts];
      job.launch(kernels, 'keepSegments', job.fillingGrid(16), WARPS, keepArgs);

      const words = await mailbox.receive(job, records, Infinity, [votes, bitmaps, claims, seeds]);
      if (mailbox.candidates <= capacity) return toSegments(words);
      claims.fill(0, job.onStream);
    }
  });
}

module.exports = { segments };
