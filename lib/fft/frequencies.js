'use strict';

const { checkNumber, checkOptions } = require('../options');

/** @import { FrequencyOptions } from '../../types/fft' */

/** The result then has 1 GiB, and Electron can make no typed array of 2. */
const MOST_POINTS = 2 ** 27;

/** @type {Record<string, import('../options').NumberRule>} */
const rules = {
  points: {
    wanted: `an integer from 1 to ${MOST_POINTS}`,
    accepts: (n) => Number.isInteger(n) && n >= 1 && n <= MOST_POINTS,
  },
  spacing: { wanted: 'a finite number other than 0', accepts: (d) => Number.isFinite(d) && d !== 0 },
};

/**
 * The step between the frequencies of `n` points.
 * @param {string} operation
 * @param {number} n
 * @param {FrequencyOptions | undefined} options
 */
function stepOf(operation, n, options) {
  checkNumber(operation, 'n', n, rules.points);
  const { spacing = 1 } = checkOptions(operation, options, ['spacing']);
  return 1 / (n * checkNumber(operation, 'spacing', spacing, rules.spacing));
}

/**
 * @param {number} n
 * @param {FrequencyOptions} [options]
 */
function fftfreq(n, options) {
  const step = stepOf('fftfreq', n, options);
  const frequencies = new Float64Array(n);
  const positive = (n + 1) >> 1;
  for (let k = 0; k < positive; k++) frequencies[k] = k * step;
  for (let k = positive; k < n; k++) frequencies[k] = (k - n) * step;
  return frequencies;
}

/**
 * @param {number} n
 * @param {FrequencyOptions} [options]
 */
function rfftfreq(n, options) {
  const step = stepOf('rfftfreq', n, options);
  const frequencies = new Float64Array((n >> 1) + 1);
  for (let k = 0; k < frequencies.length; k++) frequencies[k] = k * step;
  return frequencies;
}

module.exports = { fftfreq, rfftfreq };
