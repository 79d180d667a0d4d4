'use strict';

const kernels = require('../../../kernels/generated/image/lines');
const { checkOptions, numbers } = require('../../options');
const { greyPixels } = require('./grey');
const { Job, PLACE } = require('./job');
const { WORDS, mostPeaks, search } = require('./search');
const { setting, wholeThreshold } = require('./settings');
const { SPACE_OPTIONS, spaceOf } = require('./space');
const { castVotes } = require('./vote');

/** @import { Space } from './space' */

const ACCUMULATOR_OPTIONS = [...SPACE_OPTIONS, ...PLACE];
const OPTIONS = ['threshold', 'maxLines', ...ACCUMULATOR_OPTIONS];

/** @type {typeof import('../../../types/hough-images').accumulator} */
function accumulator(edges, given) {
  const options = checkOptions('accumulator', given, ACCUMULATOR_OPTIONS);
  const job = new Job('accumulator', edges, options);
  const space = spaceOf(job, options);
  return job.produce(() => castVotes(job, greyPixels(job), space, job.zeros(WORDS, 'uint32'), true));
}

/**
 * @param {Uint32Array} words
 * @param {Space} space
 */
function toLines(words, { rho, theta, minTheta, centre }) {
  const found = [];
  for (let i = 0; i < words.length; i += WORDS) {
    found.push({
      rho: Math.fround(Math.fround(words[i + 2] - centre) * rho),
      theta: Math.fround(minTheta + Math.fround(words[i + 1] * theta)),
      votes: ~words[i],
    });
  }
  return found;
}

/** @type {typeof import('../../../types/hough-images').lines} */
async function lines(edges, given) {
  const options = checkOptions('lines', given, OPTIONS);
  const threshold = wholeThreshold(setting('lines', options, 'threshold', numbers.nonNegative));
  const maxLines = setting('lines', options, 'maxLines', numbers.count, Infinity);
  const job = new Job('lines', edges, options);
  const space = spaceOf(job, options);
  const { angles, span, table } = space;

  return await search(job, async (mailbox) => {
    const votes = castVotes(job, greyPixels(job), space, mailbox.counts, false);
    const records = job.alloc(mostPeaks(span, angles) * WORDS, 'uint32');
    const args = [votes, table, angles, span, threshold, records, mailbox.counts];
    job.launch(kernels, 'findPeaks', Math.ceil(votes.length / (4 * 256)), 256, args);
    return toLines(await mailbox.receive(job, records, maxLines), space);
  });
}

module.exports = { accumulator, lines };
