'use strict';

// Reads the numeric options of the image helpers, and rounds as OpenCV does.

const { checkNumber } = require('../../options');

/** @import { NumberRule } from '../../options' */

/** The options that say which lines an accumulator counts. */
const SPACE_OPTIONS = ['rho', 'theta', 'minTheta', 'maxTheta'];

const INT32_MAX = 2 ** 31 - 1;

/** @satisfies {Record<string, NumberRule>} */
const float32 = {
  finite: { wanted: 'a number that is finite as a float32', accepts: (n) => Number.isFinite(Math.fround(n)) },
  nonNegative: {
    wanted: 'a number of at least 0 that a float32 can hold',
    accepts: (n) => n >= 0 && Math.fround(n) < Infinity,
  },
  positive: {
    wanted: 'a positive number that a float32 can hold',
    accepts: (n) => Math.fround(n) > 0 && Math.fround(n) < Infinity,
  },
};

/**
 * An option with no `fallback` is required.
 * @template {object} Options
 * @param {string} operation
 * @param {Options} options
 * @param {keyof Options & string} name
 * @param {NumberRule} rule
 * @param {number} [fallback]
 */
function setting(operation, options, name, rule, fallback) {
  if (fallback !== undefined && options[name] === undefined) return fallback;
  return checkNumber(operation, name, options[name], rule);
}

/**
 * A count is above the threshold exactly when it is above this int32.
 * @param {number} threshold
 */
function wholeThreshold(threshold) {
  return Math.min(Math.floor(threshold), INT32_MAX);
}

/** @param {number} value */
function roundHalfEven(value) {
  const rounded = Math.round(value);
  return rounded - value === 0.5 && rounded % 2 ? rounded - 1 : rounded;
}

module.exports = { SPACE_OPTIONS, float32, roundHalfEven, setting, wholeThreshold };
