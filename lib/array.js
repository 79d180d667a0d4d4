'use strict';

const { Buffer, kMaxLength } = require('node:buffer');
const { call, callUnframed, create, reply } = require('./call');
const { bytesOf } = require('./frame');
const { INTERNAL } = require('./handle');
const { addHiddenGetter } = require('./hidden-getter');
const native = require('./native');
const { Resource } = require('./resource');
const { dtypes } = require('./start');
const { finish, promised, promisesHandle, synchronize, synchronizeSync, turnIfDue } = require('./wait');

/** @import { DType, HostData, Shape, StreamOptions, TypedArray } from '../index' */
/** @import { Creator } from './native' */
/** @typedef {StreamOptions & { into?: HostData }} ReadOptions */

const UNCLEARED_FROM_BYTES = 8192;
/** @type {readonly number[]} */
const NO_AXES = Object.freeze([]);

/** @type {(array: DeviceArray) => DeviceArray} */
let describeNew;

class DeviceArray extends Resource {
  #device;
  #dtype = dtypes[0];
  #length = 0;
  #byteLength = 0;
  #byteOffset = 0;
  /** @type {readonly number[]} */
  #shape = NO_AXES;
  /** @type {readonly number[] | undefined} Freezing costs more than an allocation, so it waits for the first look. */
  #frozenShape;
  #hostMemory;
  /** @type {TypedArray | undefined} */
  #host;

  // This is not a static method, which users would see.
  static {
    describeNew = (array) => array.#describe();
  }

  /**
   * @param {symbol} key
   * @param {import('./device').Device} device
   * @param {ArrayBufferLike} [hostMemory] of a pinned array
   */
  constructor(key, device, hostMemory) {
    super(key);
    this.#device = device;
    this.#hostMemory = hostMemory;
  }

  /** Takes what the addon has just replied. */
  #describe() {
    const facts = reply();
    this.#dtype = dtypes[facts[0]];
    this.#length = facts[1];
    this.#byteLength = facts[2];
    this.#byteOffset = facts[3];
    const rank = facts[4];
    const shape = rank === 0 ? [] : [facts[5]];
    for (let axis = 1; axis < rank; axis++) shape[axis] = facts[5 + axis];
    this.#shape = shape;
    return this;
  }

  get device() {
    return this.#device;
  }

  get dtype() {
    return this.#dtype.name;
  }

  get shape() {
    return (this.#frozenShape ??= Object.freeze(this.#shape));
  }

  get length() {
    return this.#length;
  }

  get byteLength() {
    return this.#byteLength;
  }

  get byteOffset() {
    return this.#byteOffset;
  }

  get host() {
    if (this.#hostMemory === undefined) return undefined;
    return (this.#host ??= new this.#dtype.TypedArray(this.#hostMemory, this.#byteOffset, this.#hostLength));
  }

  get #hostLength() {
    return this.#byteLength / this.#dtype.TypedArray.BYTES_PER_ELEMENT;
  }

  /**
   * @param {string} operation
   * @param {ReadOptions} [options]
   */
  #target(operation, options) {
    const into = options?.into;
    if (into !== undefined) return into;
    const { TypedArray } = this.#dtype;
    const bytes = this.#byteLength;
    try {
      if (bytes < UNCLEARED_FROM_BYTES || bytes > kMaxLength) return new TypedArray(this.#hostLength);
      // Clearing memory that the read overwrites would take as long as the read.
      return new TypedArray(Buffer.allocUnsafeSlow(bytes).buffer);
    } catch (cause) {
      const problem = `JavaScript cannot make a typed array of ${bytes} bytes`;
      throw new RangeError(`${operation}: ${problem}; read the array in parts, with subarray()`, { cause });
    }
  }

  /** @param {ReadOptions} [options] */
  read(options) {
    return promised(() => {
      const into = this.#target('read', options);
      const bytes = bytesOf(into);
      const reading = call(native.beginRead, [promisesHandle(), this, into, options], bytes);
      if (reading === null) return turnIfDue().then(() => into);
      return finish(reading, (id) => callUnframed(native.continueRead, id, bytes), into);
    });
  }

  /** @param {ReadOptions} [options] */
  readSync(options) {
    const into = this.#target('readSync', options);
    call(native.readSync, [this, into, options], bytesOf(into));
    return into;
  }

  /**
   * @param {HostData} source
   * @param {StreamOptions & { offset?: number }} [options]
   */
  write(source, options) {
    call(native.write, [this, source, options], bytesOf(source));
    return this;
  }

  /**
   * @param {number | bigint | readonly number[]} value
   * @param {StreamOptions} [options]
   */
  fill(value, options) {
    call(native.fill, [this, value, options]);
    return this;
  }

  /**
   * lib/arrays/ adds the option `at`, and the other methods that run kernels.
   * @param {DeviceArray} source a texture will do too
   * @param {StreamOptions} [options]
   */
  copyFrom(source, options) {
    call(native.copyFrom, [this, source, options]);
    return this;
  }

  /**
   * @template {unknown[]} Values
   * @param {Creator<Values>} creator
   * @param {Readonly<NoInfer<Values>>} values
   * @returns {DeviceArray}
   */
  #view(creator, values) {
    return createArray(this.#device, creator, values, undefined, this.#hostMemory);
  }

  /**
   * @param {number} [begin]
   * @param {number} [end]
   */
  subarray(begin, end) {
    return this.#view(native.subarray, [this, begin, end]);
  }

  /** @param {Shape} shape */
  reshape(shape) {
    return this.#view(native.reshape, [this, shape]);
  }

  /** @param {DType} dtype */
  view(dtype) {
    return this.#view(native.view, [this, dtype]);
  }

  /**
   * @param {DeviceArray} other
   * @returns {boolean}
   */
  overlaps(other) {
    return call(native.overlaps, [this, other]);
  }

  share() {
    return call(native.share, [this]);
  }

  synchronize() {
    return synchronize(this);
  }

  synchronizeSync() {
    synchronizeSync(this);
  }

  [Symbol.for('nodejs.util.inspect.custom')]() {
    return `DeviceArray(${this.dtype} [${this.#shape.join(', ')}] on ${this.#device.name})`;
  }
}

// Reading an address keeps the array from being collected, so only the user's own code may do it.
addHiddenGetter(DeviceArray, 'address', (array) => call(native.address, [array]));

/**
 * @template {unknown[]} Values
 * @template {unknown[]} Beside
 * @param {import('./device').Device} device
 * @param {Creator<Values, Beside>} creator
 * @param {Readonly<NoInfer<Values>>} values
 * @param {NoInfer<Beside[0]>} [bytes]
 * @param {ArrayBufferLike} [hostMemory] of a pinned array
 */
function createArray(device, creator, values, bytes, hostMemory) {
  return describeNew(create(new DeviceArray(INTERNAL, device, hostMemory), creator, values, bytes));
}

/**
 * Queues an unnormalised Fourier transform of the last `rank` axes. From complex to real, it may overwrite its
 * input.
 * @param {import('../index').DeviceArray} input
 * @param {import('../index').DeviceArray} output
 * @param {number} rank
 * @param {boolean} inverse
 * @param {StreamOptions | undefined} options
 */
function transform(input, output, rank, inverse, options) {
  call(native.fft, [input, output, rank, inverse, options]);
}

module.exports = { DeviceArray, createArray, transform };
