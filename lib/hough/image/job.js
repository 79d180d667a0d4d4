'use strict';

const { TILE, TILES_PER_BLOCK } = require('../../../kernels/generated/image/canny').constants;
const { checkAlive, checkOut, checkStream, chooseDevice, isOnDevice } = require('../../operands');
const { Scratch } = require('../scratch');
const { checkImage } = require('./input');

/** @import { DeviceArray, KernelArgument } from '../../../index' */
/** @import { Generated } from '../../builtin' */
/** @import { ImageOptions } from '../../../types/hough-images' */

/** The options that every helper takes. */
const PLACE = ['device', 'stream'];

const PIXEL_BLOCK = [32, 8];
const TILE_BLOCK = [TILE, TILES_PER_BLOCK];

/** @param {{ across: number, down: number }} tiles */
function tileGrid({ across, down }) {
  return [Math.ceil(across / TILES_PER_BLOCK), down];
}

/**
 * @param {number} width
 * @param {number} height
 * @param {number} tileWidth
 * @param {number} tileHeight
 */
function tilesOf(width, height, tileWidth = TILE, tileHeight = TILE) {
  return { across: Math.ceil(width / tileWidth), down: Math.ceil(height / tileHeight) };
}

/** One call of an image helper. */
class Job extends Scratch {
  /** @type {DeviceArray<'uint8'> | undefined} */
  #out;

  /**
   * @param {string} operation
   * @param {unknown} image
   * @param {ImageOptions & { range?: unknown }} options
   */
  constructor(operation, image, { device, stream, range }) {
    const picture = checkImage(operation, image, range);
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
    return (this.#out = out);
  }

  /**
   * Launches a kernel that has a thread for each pixel, in bands of rows so that no launch is long. The
   * kernel's last parameter, after `args`, is the band's first row.
   * @param {Generated} kernels
   * @param {string} name
   * @param {number} mostPixels in one launch
   * @param {KernelArgument[]} args
   */
  launchInBands(kernels, name, mostPixels, args) {
    const [columns, rows] = PIXEL_BLOCK;
    const across = Math.ceil(this.width / columns);
    const band = rows * Math.ceil(mostPixels / (across * columns * rows));
    for (let top = 0; top < this.height; top += band) {
      const down = Math.ceil(Math.min(band, this.height - top) / rows);
      this.launch(kernels, name, [across, down], PIXEL_BLOCK, [...args, top]);
    }
  }

  /**
   * Throws in the name of the caller's array, if that has been freed. It is asked after a failure, since asking
   * beforehand would slow every call.
   */
  checkAlive() {
    if (isOnDevice(this.picture.pixels)) checkAlive(this.operation, 'image', this.picture.pixels);
    if (this.#out) checkAlive(this.operation, 'out', this.#out);
  }

  /**
   * @template {DeviceArray | DeviceArray[]} Result
   * @param {() => Result} work
   */
  produce(work) {
    return super.produce(() => {
      try {
        return work();
      } catch (error) {
        this.checkAlive();
        throw error;
      }
    });
  }
}

module.exports = { Job, PLACE, TILE_BLOCK, tileGrid, tilesOf };
