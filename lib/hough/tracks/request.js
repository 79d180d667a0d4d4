'use strict';

// Checks what `tracks` is asked to do.

const { argumentError, checkNumber, checkOptions, numbers } = require('../../options');

/** @import { TracksOptions } from '../../../types/hough-tracks' */

const MAX_EVENT_HITS = 2 ** 20;
const MAX_SETTING = 1e6;

/** For each part of an event: about ten times what the hardest tested events take. */
const DEFAULT_STEPS = 250_000;

const MIN_HITS = {
  wanted: `an integer from 3 to ${MAX_EVENT_HITS}`,
  accepts: (/** @type {number} */ n) => Number.isInteger(n) && n >= 3 && n <= MAX_EVENT_HITS,
};

/**
 * The kernels square these in float32, where an overflow would quietly find no tracks.
 * @param {number} least
 */
const atLeast = (least) => ({
  wanted: `a ${least > 0 ? 'positive ' : ''}number from ${least} to ${MAX_SETTING}`,
  accepts: (/** @type {number} */ n) => n >= least && n <= MAX_SETTING,
});
const [FIELD, POSITIVE, REACH] = [atLeast(-MAX_SETTING), atLeast(1 / MAX_SETTING), atLeast(0)];

/** @typedef {ReturnType<typeof checkRequest>} Request */

/** @param {TracksOptions} options */
function checkRequest(options) {
  const known = ['field', 'sigmaXY', 'sigmaZ', 'minHits', 'search', 'budget', 'device', 'stream'];
  const given = checkOptions('tracks', options, known);
  const { minHits = 15, search, budget, device, stream } = given;
  const reach = checkOptions('tracks: search', search, ['ptMin', 'd0', 'z0', 'tanLambda']);
  const { ptMin = 0.13, d0 = 0.5, z0 = 1, tanLambda = 1.1 } = reach;
  const field = checkNumber('tracks', 'field', given.field, FIELD);
  if (budget !== undefined) checkNumber('tracks', 'budget', budget, numbers.positiveCount);
  return {
    device,
    stream,
    /** The kernels' `Settings`. */
    settings: {
      field,
      sigmaXY: checkNumber('tracks', 'sigmaXY', given.sigmaXY, POSITIVE),
      sigmaZ: checkNumber('tracks', 'sigmaZ', given.sigmaZ, POSITIVE),
      maxCurvature: (0.0029979 * Math.abs(field)) / checkNumber('tracks', 'search.ptMin', ptMin, POSITIVE),
      maxD0: checkNumber('tracks', 'search.d0', d0, REACH),
      maxZ0: checkNumber('tracks', 'search.z0', z0, REACH),
      maxTanLambda: checkNumber('tracks', 'search.tanLambda', tanLambda, REACH),
      minHits: checkNumber('tracks', 'minHits', minHits, MIN_HITS),
      mayTruncate: budget !== undefined,
    },
    /** @param {number} parts */
    stepsForEachOf: (parts) =>
      budget === undefined ? DEFAULT_STEPS : Math.min(Math.ceil(budget / parts), 2 ** 31 - 1),
  };
}

/**
 * @param {unknown} given
 * @param {number} hitCount
 * @returns {Uint32Array} a copy
 */
function checkOffsets(given, hitCount) {
  if (!Array.isArray(given) && !(ArrayBuffer.isView(given) && 'length' in given)) {
    throw argumentError(TypeError, 'tracks', 'hits.eventOffsets', 'an array of integers', given);
  }
  const list = /** @type {ArrayLike<unknown>} */ (given);
  const offsets = new Uint32Array(Math.max(list.length, 1));
  let previous = 0;
  for (let i = 0; i < offsets.length; i++) {
    const entry = list[i];
    const offset = /** @type {number} */ (typeof entry === 'bigint' ? Number(entry) : entry);
    if (!numbers.count.accepts(offset))
      checkNumber('tracks', `hits.eventOffsets[${i}]`, offset, numbers.count);
    if (offset < previous) {
      throw new RangeError(`tracks: hits.eventOffsets[${i}] goes down, from ${previous} to ${offset}`);
    }
    offsets[i] = previous = offset;
  }
  if (Number(list[0]) !== 0 || previous !== hitCount) {
    const got = `${list[0]} to ${previous}`;
    throw new RangeError(`tracks: hits.eventOffsets needs to run from 0 to the ${hitCount} hits, got ${got}`);
  }
  return offsets;
}

module.exports = { DEFAULT_STEPS, MAX_EVENT_HITS, POSITIVE, checkOffsets, checkRequest };
