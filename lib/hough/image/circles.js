'use strict';

const kernels = require('../../../kernels/generated/image/circles');
const { checkOptions, numbers } = require('../../options');
const { connectEdges } = require('./canny');
const { greyPixels } = require('./grey');
const { Job, PLACE, TILE_BLOCK, tileGrid, tilesOf } = require('./job');
const { WORDS, mostPeaks, search } = require('./search');
const { float32, roundHalfEven, setting, wholeThreshold } = require('./settings');
const { Spacing } = require('./spacing');

/** @import { DeviceArray } from '../../../index' */
/** @import { CircleOptions } from '../../../types/hough-images' */
/** @typedef {ReturnType<typeof settingsOf>} Settings */
/** @typedef {{ points: DeviceArray, ranges: DeviceArray }} TiledList as in kernels/image/circles.cu */

const OPTIONS = ['minRadius', 'maxRadius', 'minDistance', 'threshold', 'edgeThreshold', 'dp', ...PLACE];
const MAX_RADIUS = 65535;
const RADIUS = {
  wanted: `a number from 0 to ${MAX_RADIUS}`,
  accepts: (/** @type {number} */ n) => n >= 0 && n <= MAX_RADIUS,
};
// As in kernels/image/circles.cu.
const BINS_PER_CELL = 10;
const PATCH = 64;
const PATCH_BLOCK = [32, 16];

/** More would cost a clean image more launches than they save the host on a busy one. */
const THINNING_ROUNDS = 3;
const WARPS = [32, 4];

const f = Math.fround;
const float = new Float32Array(1);
const floatBits = new Uint32Array(float.buffer);

/**
 * @param {Job} job
 * @param {CircleOptions} options
 */
function settingsOf({ width, height }, options) {
  const minRadius = Math.round(setting('circles', options, 'minRadius', RADIUS, 0));
  const largest = Math.round(setting('circles', options, 'maxRadius', RADIUS, 0));
  const maxRadius = largest === 0 ? Math.max(width, height) : largest > minRadius ? largest : minRadius + 2;
  const dp = Math.max(1, f(setting('circles', options, 'dp', float32.positive, 1)));
  const rounded = (/** @type {'threshold' | 'edgeThreshold'} */ name) =>
    wholeThreshold(roundHalfEven(setting('circles', options, name, numbers.nonNegative, 100)));
  return {
    minRadius,
    maxRadius,
    dp,
    minDistance: f(setting('circles', options, 'minDistance', numbers.nonNegative, minRadius)),
    threshold: rounded('threshold'),
    edgeThreshold: rounded('edgeThreshold'),
    columns: Math.ceil(f(width * f(1 / dp))),
    rows: Math.ceil(f(height * f(1 / dp))),
  };
}

/**
 * @param {Job} job
 * @param {DeviceArray<'uint8'>} pixels
 * @param {Settings} settings
 * @param {DeviceArray} counts
 * @returns {TiledList}
 */
function listEdges(job, pixels, { edgeThreshold }, counts) {
  const { tiles, state } = connectEdges(job, pixels, [Math.max(1, edgeThreshold >> 1), edgeThreshold], false);
  const points = job.alloc(pixels.length, 'uint32');
  const ranges = job.alloc(2 * tiles.across * tiles.down, 'uint32');
  job.launch(kernels, 'listEdges', tileGrid(tiles), TILE_BLOCK, [job.width, state, points, ranges, counts]);
  return { points, ranges };
}

/**
 * @param {Job} job
 * @param {DeviceArray<'uint8'>} pixels
 * @param {TiledList} edges
 * @param {Settings} settings
 * @param {DeviceArray} counts
 * @returns {TiledList}
 */
function findCentres(job, pixels, edges, { columns, rows, dp, minRadius, maxRadius, threshold }, counts) {
  const { width, height } = job;
  const steps = job.alloc(2 * pixels.length, 'int16');
  job.launch(kernels, 'aimRays', job.fillingGrid(8), 256, [
    pixels,
    width,
    height,
    1 / dp,
    edges.points,
    counts,
    steps,
  ]);

  const tiles = tilesOf(columns, rows);
  const points = job.alloc(mostPeaks(columns, rows), 'uint32');
  const ranges = job.alloc(2 * tiles.across * tiles.down, 'uint32');
  // Rounding a ray's step takes it off course by up to a cell in 2,048 pixels.
  const cellsInReach = PATCH / 2 + 3 + maxRadius / 2048;
  const reach = Math.min(Math.ceil(cellsInReach * dp) + maxRadius, Math.max(width, height));
  const patches = [Math.ceil(columns / PATCH), Math.ceil(rows / PATCH)];
  const rays = [edges.points, steps, edges.ranges, width, height];
  const args = [
    ...rays,
    columns,
    rows,
    dp,
    1 / dp,
    minRadius,
    maxRadius,
    reach,
    threshold,
    points,
    ranges,
    counts,
  ];
  job.launch(kernels, 'findCentres', patches, PATCH_BLOCK, args);
  return { points, ranges };
}

/**
 * Returns a record for each centre.
 * @param {Job} job
 * @param {TiledList} edges
 * @param {TiledList} centres
 * @param {Settings} settings
 * @param {DeviceArray} counts
 */
function measureRadii(job, edges, centres, { dp, minRadius, maxRadius, threshold }, counts) {
  // Bins for distances that the image does not have would stay empty.
  const farthest = Math.min(maxRadius, Math.hypot(job.width, job.height) + 2 * dp);
  const bins = Math.max(1, roundHalfEven(f(f((farthest - minRadius) / dp) * BINS_PER_CELL)));
  const length = bins + BINS_PER_CELL;
  const spills = 4 * length > job.device.attributes.maxSharedMemoryPerBlockOptin;
  const blocks = job.fillingGrid(spills ? 1 : 16);
  const spill = spills ? job.alloc(blocks * length, 'int32') : null;
  const circles = job.alloc(centres.points.length * WORDS, 'uint32');
  const lists = [centres.points, counts, edges.points, edges.ranges, job.width, job.height];
  const args = [...lists, dp, minRadius, maxRadius, bins, threshold, spill, circles];
  job.launch(kernels, `measureRadii<${spills}>`, blocks, WARPS, args, spills ? 0 : 4 * length);
  return circles;
}

/**
 * Returns fewer records, of which `toCircles` still keeps the same.
 * @param {Job} job
 * @param {DeviceArray} circles
 * @param {TiledList} centres
 * @param {Settings} settings
 * @param {DeviceArray} counts
 */
function thin(job, circles, centres, { columns, rows, dp, minDistance }, counts) {
  const left = job.alloc(circles.length, 'uint32');
  const reach = Math.min(Math.ceil(minDistance / dp), Math.max(columns, rows));
  const args = [circles, centres.ranges, columns, rows, dp, minDistance * minDistance, reach];
  for (let round = 1; round <= THINNING_ROUNDS; round++) {
    job.launch(kernels, 'thinCircles', job.fillingGrid(16), WARPS, [
      ...args,
      round === THINNING_ROUNDS ? left : null,
      counts,
    ]);
  }
  return left;
}

/**
 * Drops each circle that is too near to a better one that was kept.
 * @param {Job} job
 * @param {Uint32Array} words
 * @param {Settings} settings
 */
function toCircles(job, words, { dp, minDistance }) {
  const spacing = new Spacing(job, minDistance, words.length / WORDS);
  const found = [];
  for (let i = 0; i < words.length; i += WORDS) {
    const cell = words[i + 2];
    const x = f(((cell >>> 16) + 0.5) * dp);
    const y = f(((cell & 0xffff) + 0.5) * dp);
    if (!spacing.tryAdd(x, y, words[i + 3] !== 0)) continue;
    floatBits[0] = ~words[i + 1];
    found.push({ x, y, radius: float[0], votes: ~words[i] });
  }
  return found;
}

/** @type {typeof import('../../../types/hough-images').circles} */
async function circles(image, given) {
  const options = checkOptions('circles', given, OPTIONS);
  const job = new Job('circles', image, options);
  const settings = settingsOf(job, options);

  return await search(job, async (mailbox) => {
    const { counts } = mailbox;
    const pixels = greyPixels(job);
    const edges = listEdges(job, pixels, settings, counts);
    const centres = findCentres(job, pixels, edges, settings, counts);
    const measured = measureRadii(job, edges, centres, settings, counts);
    const words = await mailbox.receive(job, thin(job, measured, centres, settings, counts));
    return toCircles(job, words, settings);
  });
}

module.exports = { circles };
