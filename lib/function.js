'use strict';

const { call, create, launch, reply } = require('./call');
const { frameOfLaunch, keptFrameOfLaunch } = require('./frame');
const { Handle, checkInternal, idOf } = require('./handle');
const native = require('./native');

/** @import { DeviceArray, Dimensions, KernelArgument, KernelParameter, LaunchOptions } from '../index' */
/** @typedef {{ name: string, params: KernelParameter[], attributes: Record<string, number> }} Description */

/**
 * The arrays in each Buffer from `packArguments`, which this keeps alive.
 * @type {WeakMap<object, { arrays: object[], ids: unknown[] }>}
 */
const packedArrays = new WeakMap();

const { isView } = ArrayBuffer;

class CudaFunction extends Handle {
  /** @type {number} */
  #id;
  #module;
  /** @type {Description | undefined} */
  #description;

  /**
   * @param {symbol} key
   * @param {import('./module').CudaModule} module
   * @param {string} name
   * @param {import('../index').FunctionOptions} [options]
   */
  constructor(key, module, name, options) {
    super();
    checkInternal(key, new.target);
    this.#id = /** @type {number} */ (idOf(create(this, native.getFunction, [module, name, options])));
    this.#module = module;
  }

  /** @returns {Description} */
  get #described() {
    return (this.#description ??= JSON.parse(call(native.describeFunction, [this.#id])));
  }

  get module() {
    return this.#module;
  }

  get name() {
    return this.#described.name;
  }

  get params() {
    return this.#described.params;
  }

  get attributes() {
    return this.#described.attributes;
  }

  /**
   * @param {Dimensions} grid
   * @param {Dimensions} block
   * @param {readonly KernelArgument[] | Uint8Array} [args]
   * @param {LaunchOptions} [options]
   */
  launchKernel(grid, block, args, options) {
    const held = isView(args) ? packedArrays.get(args)?.ids : undefined;
    launch(frameOfLaunch(this.#id, grid, block, options, args, held));
  }

  /**
   * @param {readonly KernelArgument[]} values
   * @returns {Buffer}
   */
  packArguments(values) {
    /** @type {object[]} */
    const arrays = [];
    const buffer = call(native.packArguments, [this.#id, values], undefined, undefined, arrays);
    packedArrays.set(buffer, { arrays, ids: arrays.map(idOf) });
    return buffer;
  }

  /**
   * @param {number} index
   * @param {KernelArgument} value
   */
  setArg(index, value) {
    call(native.setArg, [this.#id, index, value]);
  }

  /**
   * @param {number} threads
   * @param {Pick<LaunchOptions, 'sharedMemory' | 'cluster'>} [options]
   */
  suggestLaunch(threads, options) {
    call(native.suggestLaunch, [this.#id, threads, options]);
    const lengths = reply();
    // Only a kernel that requires several axes gets them.
    const [grid, block] = [0, 3].map((x) =>
      lengths[x + 1] * lengths[x + 2] === 1 ? lengths[x] : [...lengths.subarray(x, x + 3)],
    );
    return { grid, block };
  }

  [Symbol.for('nodejs.util.inspect.custom')]() {
    return `CudaFunction(${this.name}(${this.params.map((param) => param.type).join(', ')}))`;
  }
}

/**
 * Gives a function that makes this launch, with other arrays for its first arguments. The addon checks each launch
 * as usual, but the rest of it is written only once. The caller keeps alive all that the launch names.
 * @param {import('../index').CudaFunction} kernel
 * @param {Dimensions} grid
 * @param {Dimensions} block
 * @param {readonly KernelArgument[]} args
 * @param {LaunchOptions} [options]
 * @returns {(arrays: readonly DeviceArray[]) => void}
 */
function prepareLaunch(kernel, grid, block, args, options) {
  const { frame, payloads } = keptFrameOfLaunch(
    /** @type {number} */ (idOf(kernel)),
    grid,
    block,
    options,
    args,
  );
  return (arrays) => {
    for (let i = 0; i < arrays.length; i++) payloads[2 * i] = /** @type {number} */ (idOf(arrays[i]));
    launch(frame);
  };
}

module.exports = { CudaFunction, prepareLaunch };
