'use strict';

const { builtin } = require('../../builtin');
const { DeviceArray } = require('../../core');
const { CudaError } = require('../../errors');
const { argumentError } = require('../../options');
const { checkImage } = require('./input');

/** @import { DeviceArray as Array, Dimensions, DType, KernelArgument } from '../../../index' */
/** @import { Generated } from '../../builtin' */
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

/** One call of a helper: its image, where it runs, and the scratch arrays that it must free. */
class Job {
  /** @type {Array[]} */
  #scratch = [];

  /**
   * @param {string} operation
   * @param {unknown} image
   * @param {ImageOptions} options
   */
  constructor(operation, image, { device, stream }) {
    this.operation = operation;
    this.picture = checkImage(operation, image, device);
    this.device = this.picture.device;
    this.width = this.picture.width;
    this.height = this.picture.height;
    this.onStream = stream === undefined ? undefined : { stream };
  }

  /**
   * Frees `array` with the job.
   * @template {Array} A
   * @param {A} array
   */
  own(array) {
    this.#scratch.push(array);
    return array;
  }

  /**
   * @template {DType} T
   * @param {number | number[]} shape
   * @param {T} dtype
   */
  alloc(shape, dtype) {
    return this.own(this.device.alloc(shape, dtype));
  }

  /**
   * @template {DType} T
   * @param {number | number[]} shape
   * @param {T} dtype
   */
  zeros(shape, dtype) {
    return this.own(this.device.zeros(shape, dtype, this.onStream));
  }

  /**
   * Where a helper writes a grey image: the caller's `out`, checked, or else a new array.
   * @param {unknown} out
   * @returns {Array<'uint8'>}
   */
  output(out) {
    const { operation, width, height } = this;
    if (out === undefined) return this.alloc([height, width], 'uint8');
    if (!(out instanceof DeviceArray)) throw argumentError(TypeError, operation, 'out', 'a DeviceArray', out);
    if (out.dtype !== 'uint8') throw new TypeError(`${operation}: out needs a uint8 array, got ${out.dtype}`);
    if (out.shape.length !== 2 || out.shape[0] !== height || out.shape[1] !== width) {
      throw new RangeError(
        `${operation}: out needs the shape [${height}, ${width}], got [${out.shape.join(', ')}]`,
      );
    }
    if (out.device !== this.device) {
      const message = `${operation}: out needs to be on ${this.device.name}, but is on ${out.device.name}`;
      throw new CudaError(message, 'DEVICE_MISMATCH');
    }
    return out;
  }

  /**
   * @param {Generated} kernels
   * @param {string} name
   * @param {Dimensions} grid
   * @param {Dimensions} block
   * @param {KernelArgument[]} args
   */
  launch(kernels, name, grid, block, args, sharedMemory = 0) {
    const options = sharedMemory ? { sharedMemory, stream: this.onStream?.stream } : this.onStream;
    builtin(this.device, kernels, name).launchKernel(grid, block, args, options);
  }

  /**
   * The grid for a kernel that loops over a list whose length only the device knows.
   * @param {number} blocksEach for each multiprocessor
   */
  fillingGrid(blocksEach) {
    return blocksEach * this.device.attributes.multiprocessorCount;
  }

  /**
   * Frees the scratch arrays, which is safe while work on them is queued.
   * @param {readonly Array[]} spared these stay with the job
   */
  free(spared = []) {
    const scratch = this.#scratch;
    this.#scratch = [];
    for (const array of scratch) {
      if (spared.includes(array)) this.#scratch.push(array);
      else array.free();
    }
  }

  /**
   * Runs `work` and frees all but the array that it returns.
   * @template {Array} A
   * @param {() => A} work
   */
  produce(work) {
    const spared = [];
    try {
      return (spared[0] = work());
    } finally {
      this.free(spared);
    }
  }
}

module.exports = { Job, PLACE, TILE_BLOCK, tileGrid, tilesOf };
