'use strict';

const { checkAlive, checkOut, checkStream, chooseDevice } = require('../../operands');
const { Scratch } = require('../scratch');
const { checkImage } = require('./input');

/** @import { DeviceArray } from '../../../index' */
/** @import { ImageOptions } from '../../../types/hough-images' */

/** The options that every helper takes. */
const PLACE = ['device', 'stream'];

// As in kernels/image/tiles.cuh.
const TILE = 32;
const TILES_PER_BLOCK = 8;
const TILE_BLOCK = [TILE, TILES_PER_BLOCK];

/** @param {{ across: number, down: number }} tiles */
function tileGrid({ across, down }) {
  return [Math.ceil(across / TILES_PER_BLOCK), down];
}

/**
 * @param {number} width
 * @param {number} height
 */
function tilesOf(width, height, tileWidth = TILE) {
  return { across: Math.ceil(width / tileWidth), down: Math.ceil(height / TILE) };
}

/** One call of an image helper. */
class Job extends Scratch {
  /**
   * @param {string} operation
   * @param {unknown} image
   * @param {ImageOptions} options
   */
  constructor(operation, image, { device, stream }) {
    const picture = checkImage(operation, image);
    super(chooseDevice(operation, [picture.pixels], device), checkStream(operation, stream));
    this.operation = operation;
    this.picture = picture;
    this.width = picture.width;
    this.height = picture.height;
  }

  /**
   * Where a helper writes a grey image: the caller's `out`, checked, or else a new array.
   * @param {DeviceArray<'uint8'> | undefined} out
   */
  output(out) {
    const shape = [this.height, this.width];
    if (out === undefined) return this.alloc(shape, 'uint8');
    checkOut(this.operation, out, this.device, shape, 'uint8');
    checkAlive(this.operation, 'out', out);
    return out;
  }

  /**
   * The grid for a kernel that loops over a list whose length only the device knows.
   * @param {number} blocksEach for each multiprocessor
   */
  fillingGrid(blocksEach) {
    return blocksEach * this.device.attributes.multiprocessorCount;
  }
}

module.exports = { Job, PLACE, TILE_BLOCK, tileGrid, tilesOf };
