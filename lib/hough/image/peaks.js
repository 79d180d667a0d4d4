'use strict';

// Finds lines, as the peaks of their accumulator.

const kernels = require('../../../kernels/generated/image/lines');
const { distinctLines } = require('./distinct');
const { greyPixels } = require('./pixels');
const { RECORD_WORDS, mostPeaks, receive, receiveQuickly, takeCounts } = require('./records');
const { spaceOf } = require('./space');
const { castVotes, prepareQuickVotes } = require('./vote');

/** @import { DeviceArray } from '../../../index' */
/** @import { AccumulatorOptions } from '../../../types/hough-images' */
/** @import { Job } from './job' */
/** @import { Space } from './space' */

const { CELLS_PER_THREAD, MOST_QUICK_PEAKS } = kernels.constants;

const f = Math.fround;

/**
 * A line's record is (votes down, angle, bin).
 * @param {Uint32Array} words
 * @param {number} index
 * @param {Space} space
 */
function toLine(words, index, { rho, theta, minTheta, centre }) {
  const at = index * RECORD_WORDS;
  return {
    rho: f(f(words[at + 2] - centre) * rho),
    theta: f(minTheta + f(words[at + 1] * theta)),
    votes: ~words[at],
  };
}

/**
 * @param {Uint32Array} words
 * @param {Space} space
 */
function toLines(words, space) {
  const found = new Array(words.length / RECORD_WORDS);
  for (let i = 0; i < found.length; i++) found[i] = toLine(words, i, space);
  return found;
}

/**
 * Ends a search that may have any number of peaks.
 * @template Result
 * @param {Job} job
 * @param {Space} space
 * @param {DeviceArray} votes
 * @param {DeviceArray} counts
 * @param {{ threshold: number, wanted: number, decode: (words: Uint32Array) => Result }} request
 */
function receivePeaks(job, space, votes, counts, { threshold, wanted, decode }) {
  const { angles, bins, span, table } = space;
  const records = job.alloc(mostPeaks(span, angles) * RECORD_WORDS, 'uint32');
  const args = [votes, table, angles, bins, span, threshold, records, counts];
  job.launch(kernels, 'findPeaks', Math.ceil((angles * span) / (CELLS_PER_THREAD * 256)), 256, args);
  return receive(job, {
    counts,
    records,
    wanted,
    decode(words, summary) {
      space.isCrowded = summary.records > MOST_QUICK_PEAKS;
      return decode(words);
    },
  });
}

/**
 * @param {Job} job
 * @param {{ options: AccumulatorOptions, threshold: number, maxLines: number, minDistance: number,
 *   minAngle: number }} settings
 */
function findLines(job, settings) {
  const { threshold } = settings;
  const space = spaceOf(job, settings.options);
  const isThinned = settings.minDistance > 0 || settings.minAngle > 0;
  const wanted = isThinned ? Infinity : settings.maxLines;
  const decode = (/** @type {Uint32Array} */ words) =>
    isThinned
      ? distinctLines(words.length / RECORD_WORDS, (i) => toLine(words, i, space), settings)
      : toLines(words, space);

  const counts = takeCounts(job);
  const pixels = greyPixels(job);
  const name = space.plan.quickName;
  if (!name || space.isCrowded) {
    const votes = castVotes(job, pixels, space, counts, false);
    return receivePeaks(job, space, votes, counts, { threshold, wanted, decode });
  }
  const peaks = { name, threshold, wanted: Math.min(wanted, MOST_QUICK_PEAKS) };
  const { votes, launch } = prepareQuickVotes(job, pixels, space, counts, peaks);
  const otherwise = () => receivePeaks(job, space, votes, takeCounts(job), { threshold, wanted, decode });
  return receiveQuickly(job, counts, votes, launch, decode, otherwise);
}

module.exports = { findLines };
