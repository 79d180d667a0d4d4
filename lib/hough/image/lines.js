'use strict';

const { checkOptions, numbers } = require('../../options');
const { Job, PLACE } = require('./job');
const { search } = require('./search');
const { SPACE_OPTIONS, setting, wholeThreshold } = require('./settings');

/** @import { AccumulatorOptions } from '../../../types/hough-images' */
/** @import { OneLaunchSearch } from './one-launch' */

/**
 * @typedef {object} Settings
 * @property {AccumulatorOptions & Record<string, unknown>} options
 * @property {number} threshold
 * @property {number} maxLines
 * @property {number} minDistance
 * @property {number} minAngle
 * @property {typeof keep} keep
 */

const OPTIONS = ['threshold', 'maxLines', 'minDistance', 'minAngle', ...SPACE_OPTIONS, ...PLACE];

const loadFinder = () => require('./peaks');

/** @type {OneLaunchSearch | undefined} */
let lastSearch;
/** @param {OneLaunchSearch} search */
const keep = (search) => void (lastSearch = search);

/** @type {typeof import('../../../types/hough-images').lines} */
function lines(edges, given) {
  const options = checkOptions('lines', given, OPTIONS);
  const repeated = lastSearch?.repeat(edges, options);
  if (repeated) return repeated;
  const settings = {
    options,
    keep,
    threshold: wholeThreshold(setting('lines', options, 'threshold', numbers.nonNegative)),
    maxLines: setting('lines', options, 'maxLines', numbers.count, Infinity),
    minDistance: setting('lines', options, 'minDistance', numbers.nonNegative, 0),
    minAngle: setting('lines', options, 'minAngle', numbers.nonNegative, 0),
  };
  return search(new Job('lines', edges, options), loadFinder, settings);
}

module.exports = { lines };
