'use strict';

const { builtin } = require('../builtin');

/** @import { CudaStream, Device, DeviceArray, Dimensions, DType, KernelArgument, LaunchOptions, StreamOptions } from '../../index' */
/** @import { Generated } from '../builtin' */
/** @typedef {{ free(): void, byteLength?: number }} Resource */

/** @type {readonly Resource[]} */
const NOTHING = [];

/** @type {WeakMap<Device, CudaStream>} */
const laterStreams = new WeakMap();

/** Where a call's work goes, and the temporary arrays and streams that it must free. */
class Scratch {
  /** @type {Resource[]} */
  #resources = [];

  /**
   * @param {Device} device
   * @param {StreamOptions | undefined} onStream
   */
  constructor(device, onStream) {
    this.device = device;
    this.onStream = onStream;
  }

  /** The device memory that has not been freed yet. */
  get byteLength() {
    let bytes = 0;
    for (let i = 0; i < this.#resources.length; i++) bytes += this.#resources[i].byteLength ?? 0;
    return bytes;
  }

  /**
   * Frees `resource` with the rest.
   * @template {Resource} R
   * @param {R} resource
   */
  own(resource) {
    this.#resources.push(resource);
    return resource;
  }

  /**
   * Leaves `resource` for the caller to free.
   * @template {Resource} R
   * @param {R} resource
   */
  disown(resource) {
    const resources = this.#resources;
    resources[resources.indexOf(resource)] = resources[resources.length - 1];
    resources.pop();
    return resource;
  }

  /**
   * @template {DType} T
   * @param {number | readonly number[]} shape
   * @param {T} dtype
   */
  alloc(shape, dtype) {
    return this.own(this.device.alloc(shape, dtype));
  }

  /**
   * @template {DType} T
   * @param {number | readonly number[]} shape
   * @param {T} dtype
   */
  zeros(shape, dtype) {
    return this.own(this.device.zeros(shape, dtype, this.onStream));
  }

  /**
   * @param {Generated} kernels
   * @param {string} name
   * @param {Dimensions} grid
   * @param {Dimensions} block
   * @param {KernelArgument[]} args
   * @param {LaunchOptions} [given] all but the stream
   */
  launch(kernels, name, grid, block, args, given) {
    const { onStream } = this;
    const options = given && onStream ? { ...given, ...onStream } : (given ?? onStream);
    builtin(this.device, kernels, name).launchKernel(grid, block, args, options);
  }

  /**
   * The grid for a kernel that loops over a list whose length only the device knows.
   * @param {number} blocksEach for each multiprocessor
   */
  fillingGrid(blocksEach) {
    return blocksEach * this.device.attributes.multiprocessorCount;
  }

  /** Work that is queued after a wait must not rely on the caller's stream, which may be freed by then. */
  leaveStream() {
    if (!this.onStream) return;
    const { device } = this;
    if (!laterStreams.has(device)) laterStreams.set(device, device.createStream());
    this.onStream = { stream: laterStreams.get(device) };
  }

  /**
   * Safe while work on the resources is queued.
   * @param {readonly Resource[]} spared these stay
   */
  free(spared = NOTHING) {
    const resources = this.#resources;
    if (resources.length === 0) return;
    this.#resources = [];
    for (let i = 0; i < resources.length; i++) {
      const resource = resources[i];
      if (spared.includes(resource)) this.#resources.push(resource);
      else resource.free();
    }
  }

  /**
   * Runs `work` and frees all but the array or arrays that it returns.
   * @template {DeviceArray | DeviceArray[]} Result
   * @param {() => Result} work
   */
  produce(work) {
    /** @type {DeviceArray[]} */
    let spared = [];
    try {
      const result = work();
      spared = Array.isArray(result) ? result : [result];
      return result;
    } finally {
      this.free(spared);
    }
  }
}

module.exports = { Scratch };
