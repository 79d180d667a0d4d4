'use strict';

const kernels = require('../../../kernels/generated/image/lines');
const { checkOptions, numbers } = require('../../options');
const { distinctLines } = require('./distinct');
const { Job, PLACE } = require('./job');
const { greyPixels } = require('./pixels');
const { COUNTS_WORDS, RECORD_WORDS, mostPeaks, receive, receiveQuickly, takeCounts } = require('./records');
const { search } = require('./search');
const { setting, wholeThreshold } = require('./settings');
const { SPACE_OPTIONS, spaceOf } = require('./space');
const { castVotes, prepareQuickVotes } = require('./vote');

/** @import { DeviceArray } from '../../../index' */
/** @import { Space } from './space' */

const { CELLS_PER_THREAD, MOST_QUICK_PEAKS } = kernels.constants;
const ACCUMULATOR_OPTIONS = [...SPACE_OPTIONS, ...PLACE];
const OPTIONS = ['threshold', 'maxLines', 'minDistance', 'minAngle', ...ACCUMULATOR_OPTIONS];

const f = Math.fround;

/** @type {typeof import('../../../types/hough-images').accumulator} */
function accumulator(edges, given) {
  const options = checkOptions('accumulator', given, ACCUMULATOR_OPTIONS);
  const job = new Job('accumulator', edges, options);
  const space = spaceOf(job, options);
  return job.produce(() => castVotes(job, greyPixels(job), space, job.zeros(COUNTS_WORDS, 'uint32'), true));
}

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

/** @type {typeof import('../../../types/hough-images').lines} */
function lines(edges, given) {
  const options = checkOptions('lines', given, OPTIONS);
  const threshold = wholeThreshold(setting('lines', options, 'threshold', numbers.nonNegative));
  const maxLines = setting('lines', options, 'maxLines', numbers.count, Infinity);
  const minDistance = setting('lines', options, 'minDistance', numbers.nonNegative, 0);
  const minAngle = setting('lines', options, 'minAngle', numbers.nonNegative, 0);
  const isThinned = minDistance > 0 || minAngle > 0;
  const job = new Job('lines', edges, options);
  const wanted = isThinned ? Infinity : maxLines;

  return search(job, () => {
    const space = spaceOf(job, options);
    const decode = (/** @type {Uint32Array} */ words) => {
      if (!isThinned) return toLines(words, space);
      const limits = { minDistance, minAngle, maxLines };
      return distinctLines(words.length / RECORD_WORDS, (i) => toLine(words, i, space), limits);
    };
    const counts = takeCounts(job);
    const pixels = greyPixels(job);
    const name = space.plan.quickName;
    if (!name || space.isCrowded) {
      return receivePeaks(job, space, castVotes(job, pixels, space, counts, false), counts, {
        threshold,
        wanted,
        decode,
      });
    }
    const peaks = { name, threshold, wanted: Math.min(wanted, MOST_QUICK_PEAKS) };
    const { votes, launch } = prepareQuickVotes(job, pixels, space, counts, peaks);
    const otherwise = () => receivePeaks(job, space, votes, takeCounts(job), { threshold, wanted, decode });
    return receiveQuickly(job, counts, votes, launch, decode, otherwise);
  });
}

module.exports = { accumulator, lines };
