'use strict';

const kernels = require('../../../kernels/generated/tracks/stages');
const { checkStream, chooseDevice, isOnDevice, listed } = require('../../operands');
const { argumentError, checkNumber, checkOptions, numbers } = require('../../options');
const { Scratch } = require('../scratch');
const { REAL, checkArray, checkHits, upload } = require('./inputs');
const { POSITIVE } = require('./request');

/** @import * as api from '../../../types/hough-tracks' */
/** @import { KernelArgument } from '../../../index' */
/** @import { Input } from './inputs' */

const BLOCK = 256;
const { WIDTH } = kernels.constants;
const SIBLINGS = 32;

/** A launch of `intersect` fills at most this many words of masks, and this many for a node: a few ms. */
const [TILE_WORDS, NODE_WORDS] = [2 ** 24, 2 ** 11];

const LEVEL = {
  wanted: 'an integer from 0 to 23',
  accepts: (/** @type {number} */ n) => Number.isInteger(n) && n >= 0 && n <= 23,
};
const FRACTION = {
  wanted: 'a number of at least 0 and below 1',
  accepts: (/** @type {number} */ n) => n >= 0 && n < 1,
};

/** One call of a stage, whose kernel has the stage's name. */
class Stage extends Scratch {
  #name;

  /**
   * @param {string} name
   * @param {unknown[]} inputs
   * @param {api.TrackDeviceOptions} options
   */
  constructor(name, inputs, { device, stream }) {
    super(chooseDevice(name, inputs, device), checkStream(name, stream));
    this.#name = name;
  }

  /**
   * @param {number} threads
   * @param {KernelArgument[]} args
   */
  run(threads, args) {
    this.launch(kernels, this.#name, Math.ceil(threads / BLOCK), BLOCK, args);
  }
}

/**
 * @param {api.Hits} hits
 * @param {api.RiemannOptions} [options]
 */
function riemannTransform(hits, options) {
  const given = checkOptions('riemannTransform', options, ['scale', 'device', 'stream']);
  const { scale = 40 } = given;
  checkNumber('riemannTransform', 'scale', scale, POSITIVE);
  const columns = checkHits('riemannTransform', hits);
  const count = columns[0].length;
  for (const column of columns) {
    const bad = isOnDevice(column) ? -1 : column.findIndex((value) => !Number.isFinite(Math.fround(value)));
    if (bad >= 0) throw new RangeError(`riemannTransform: hit ${bad} is not finite`);
  }
  const stage = new Stage('riemannTransform', columns, given);
  return stage.produce(() => {
    const points = stage.alloc([count, WIDTH], 'float32');
    stage.run(count, [...columns.map((column) => upload(stage, column)), count, scale, points]);
    return points;
  });
}

/**
 * @param {string} name
 * @param {Input} array
 * @param {number} width
 */
function countRows(name, array, width) {
  const shape = isOnDevice(array) ? array.shape : [array.length];
  if (array.length % width === 0 && (shape.length === 1 || shape.at(-1) === width))
    return array.length / width;
  throw new RangeError(`intersect: ${name} needs rows of ${width}, got the shape ${listed(shape)}`);
}

/** @param {Partial<api.IntersectOptions>} options */
function checkBounds(options) {
  const [min, max] = /** @type {const} */ (['min', 'max']).map((name) => {
    const bound = options[name];
    if (bound?.length !== WIDTH) throw argumentError(TypeError, 'intersect', name, 'five numbers', bound);
    return Array.from(bound, (value, i) => checkNumber('intersect', `${name}[${i}]`, value, numbers.finite));
  });
  const axis = max.findIndex((value, i) => value < min[i]);
  if (axis >= 0)
    throw argumentError(RangeError, 'intersect', `max[${axis}]`, `at least ${min[axis]}`, max[axis]);
  return Float32Array.of(...min, ...max);
}

/**
 * @param {Partial<api.IntersectOptions>} options
 * @param {number} nodeCount
 * @param {number} words
 * @returns {number} the rows of `parentMasks`
 */
function checkParents({ parentMasks, parentIndex }, nodeCount, words) {
  if (parentMasks === undefined && parentIndex === undefined) return 0;
  const masks = checkArray('intersect', 'parentMasks', parentMasks, ['uint32']);
  const index = checkArray('intersect', 'parentIndex', parentIndex, ['uint32']);
  if (index.length !== nodeCount) {
    throw argumentError(RangeError, 'intersect', 'parentIndex', `${nodeCount} entries`, index.length);
  }
  if (words === 0) return 0;
  const rows = countRows('parentMasks', masks, words);
  if (!isOnDevice(index)) {
    const bad = index.findIndex((row) => row >= rows);
    if (bad >= 0)
      throw argumentError(RangeError, 'intersect', `parentIndex[${bad}]`, `a row below ${rows}`, index[bad]);
  }
  return rows;
}

/** @type {typeof api.intersect} */
function intersect(points, nodes, options) {
  const known = ['min', 'max', 'level', 'parentMasks', 'parentIndex', 'device', 'stream'];
  const given = checkOptions('intersect', options, known);
  const hitCount = countRows('points', checkArray('intersect', 'points', points, REAL), WIDTH);
  const nodeCount = countRows('nodes', checkArray('intersect', 'nodes', nodes, REAL), WIDTH);
  const bounds = checkBounds(given);
  const side = 2 ** -checkNumber('intersect', 'level', given.level, LEVEL);
  const words = Math.ceil(hitCount / 32);
  const parentCount = checkParents(given, nodeCount, words);
  const inputs = [points, nodes, given.parentMasks, given.parentIndex];
  const stage = new Stage('intersect', inputs, given);
  const [votes, hitMasks] = stage.produce(() => {
    const [hits, boxes, ...parents] = inputs.map((input) => (input ? upload(stage, input) : null));
    const results = [stage.alloc(nodeCount, 'uint32'), stage.alloc([nodeCount, words], 'uint32')];
    // Setting up a node takes as long as a few words do.
    const tileNodes = Math.floor(TILE_WORDS / (Math.min(words, NODE_WORDS) + 8));
    for (let firstNode = 0; firstNode < nodeCount; firstNode += tileNodes) {
      const endNode = Math.min(firstNode + tileNodes, nodeCount);
      for (let firstWord = 0; firstWord < Math.max(words, 1); firstWord += NODE_WORDS) {
        const tile = { firstNode, endNode, firstWord, endWord: Math.min(firstWord + NODE_WORDS, words) };
        const args = [hits, hitCount, boxes, tile, bounds, side, ...parents, parentCount, ...results];
        stage.run(32 * (endNode - firstNode), args);
      }
    }
    return results;
  });
  return { votes, hitMasks };
}

/** @type {typeof api.cutoff} */
function cutoff(votes, fraction, options) {
  const given = checkOptions('cutoff', options, ['device', 'stream']);
  const { length } = checkArray('cutoff', 'votes', votes, ['uint32']);
  if (length % SIBLINGS !== 0) {
    throw argumentError(RangeError, 'cutoff', 'votes', `a length that is a multiple of ${SIBLINGS}`, length);
  }
  const place = Math.floor(SIBLINGS * checkNumber('cutoff', 'fraction', fraction, FRACTION));
  const stage = new Stage('cutoff', [votes], given);
  return stage.produce(() => {
    const kept = stage.alloc(isOnDevice(votes) ? votes.shape : length, 'uint32');
    stage.run(length, [upload(stage, votes), length, place, kept]);
    return kept;
  });
}

module.exports = { cutoff, intersect, riemannTransform };
