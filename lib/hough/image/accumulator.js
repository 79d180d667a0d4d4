'use strict';

const { COUNTS_WORDS } = require('../../../kernels/generated/image/sort').constants;
const { checkOptions } = require('../../options');
const { Job, PLACE } = require('./job');
const { greyPixels } = require('./pixels');
const { SPACE_OPTIONS } = require('./settings');
const { spaceOf } = require('./space');
const { castVotes } = require('./vote');

const OPTIONS = [...SPACE_OPTIONS, ...PLACE];

/**
 * @param {unknown} edges
 * @param {import('../../../types/hough-images').AccumulatorOptions} [given]
 */
function accumulator(edges, given) {
  const options = checkOptions('accumulator', given, OPTIONS);
  const job = new Job('accumulator', edges, options);
  const space = spaceOf(job, options);
  return job.produce(() => castVotes(job, greyPixels(job), space, job.zeros(COUNTS_WORDS, 'uint32'), true));
}

module.exports = { accumulator };
