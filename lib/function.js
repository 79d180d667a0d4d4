'use strict';

const { call, reply } = require('./call');
const { Handle, assignId, checkInternal } = require('./handle');
const native = require('./native');

/** @import { Dimensions, KernelArgument, KernelParameter, LaunchOptions } from '../index' */
/** @typedef {{ name: string, params: KernelParameter[], attributes: Record<string, number> }} Description */

/** @type {WeakMap<object, object[]>} the arrays in each Buffer from `packArguments`, which this keeps alive */
const packedArrays = new WeakMap();

class CudaFunction extends native.CudaFunction {
  #handle;
  #module;
  /** @type {Description} */
  #description;

  /**
   * @param {symbol} key
   * @param {import('./module').CudaModule} module
   * @param {string} name
   */
  constructor(key, module, name) {
    checkInternal(key, new.target);
    const handle = new Handle();
    const id = call(native.getFunction, [module, name], handle);
    super(id);
    assignId(handle, id);
    this.#handle = handle;
    this.#module = module;
    this.#description = JSON.parse(call(native.describeFunction, [handle]));
  }

  get module() {
    return this.#module;
  }

  get name() {
    return this.#description.name;
  }

  get params() {
    return this.#description.params;
  }

  get attributes() {
    return this.#description.attributes;
  }

  /**
   * @param {Dimensions} grid
   * @param {Dimensions} block
   * @param {readonly KernelArgument[] | Uint8Array} [args]
   * @param {LaunchOptions} [options]
   */
  launchKernel(grid, block, args, options) {
    const held = ArrayBuffer.isView(args) ? packedArrays.get(args) : undefined;
    call(native.launchKernel, [this.#handle, grid, block, args, options, held]);
  }

  /**
   * @param {readonly KernelArgument[]} values
   * @returns {Buffer}
   */
  packArguments(values) {
    /** @type {object[]} */
    const arrays = [];
    const buffer = call((frame) => super.packArguments(frame), [values], undefined, undefined, arrays);
    packedArrays.set(buffer, arrays);
    return buffer;
  }

  /**
   * @param {number} index
   * @param {KernelArgument} value
   */
  setArg(index, value) {
    call(native.setArg, [this.#handle, index, value]);
  }

  /**
   * @param {number} threads
   * @param {{ sharedMemory?: number }} [options]
   */
  suggestLaunch(threads, options) {
    call((frame) => super.suggestLaunch(frame), [threads, options]);
    const [grid, block] = reply();
    return { grid, block };
  }

  [Symbol.for('nodejs.util.inspect.custom')]() {
    return `CudaFunction(${this.name}(${this.params.map((param) => param.type).join(', ')}))`;
  }
}

module.exports = { CudaFunction };
