'use strict';

const fs = require('node:fs');
const { DeviceArray } = require('./array');
const { call } = require('./call');
const { CudaError } = require('./errors');
const { bytesOf } = require('./frame');
const { capture } = require('./graph');
const { INTERNAL, checkInternal } = require('./handle');
const { CudaModule, loadInBackground } = require('./module');
const native = require('./native');
const { start } = require('./start');
const { CudaEvent, CudaStream } = require('./stream');
const { synchronize, synchronizeSync } = require('./wait');

/** @import { CompileOptions, DType, HostData, Shape, StreamOptions, UploadOptions } from '../index' */
/** @typedef {string | URL | Uint8Array | ArrayBufferLike} PathOrBytes */

const WASM_PAGE_BYTES = 1 << 16;

/**
 * Memory that can be neither moved nor detached. Electron allows no outside buffers, and its pages have no
 * SharedArrayBuffer.
 * @param {number} byteLength
 * @returns {ArrayBuffer}
 */
function fixedMemory(byteLength, hasSwept = false) {
  const pages = Math.ceil(byteLength / WASM_PAGE_BYTES);
  try {
    return new WebAssembly.Memory({ initial: pages, maximum: pages }).buffer;
  } catch (error) {
    if (!hasSwept) {
      // The engine collected garbage before it gave up, but the addon still holds dropped arrays' memory.
      call(native.sweep, []);
      return fixedMemory(byteLength, true);
    }
    const message = `pinned: cannot get ${byteLength} bytes of host memory (${error})`;
    throw new CudaError(message, 'CUDA_ERROR_OUT_OF_MEMORY');
  }
}

/**
 * Files are read here, since only Node's `fs` can open a path inside an Electron archive.
 * @param {PathOrBytes} value
 * @returns {value is string | URL}
 */
function isPath(value) {
  return typeof value === 'string' || value instanceof URL;
}

class Device {
  #id;

  /**
   * @param {symbol} key
   * @param {number} id
   */
  constructor(key, id) {
    checkInternal(key, new.target);
    this.#id = id;
    /** @type {import('../index').Device} */
    const description = JSON.parse(call(native.describeDevice, [id]));
    this.kind = description.kind;
    this.name = description.name;
    this.totalMemory = description.totalMemory;
    this.computeCapability = Object.freeze(description.computeCapability);
    this.attributes = Object.freeze(description.attributes);
    Object.freeze(this);
  }

  /** @returns {import('../index').MemoryInfo} */
  memoryInfo() {
    return JSON.parse(call(native.memoryInfo, [this.#id]));
  }

  /**
   * @param {string} source
   * @param {CompileOptions} [options]
   */
  compile(source, options) {
    return loadInBackground(this, [this.#id, source, options]);
  }

  /**
   * @param {string} source
   * @param {CompileOptions} [options]
   */
  compileSync(source, options) {
    return new CudaModule(INTERNAL, this, native.loadSync, [this.#id, source, options]);
  }

  /** @param {PathOrBytes} pathOrBytes */
  async loadModule(pathOrBytes) {
    const code = isPath(pathOrBytes) ? await fs.promises.readFile(pathOrBytes) : pathOrBytes;
    return loadInBackground(this, [this.#id, code, undefined], bytesOf(code));
  }

  /** @param {PathOrBytes} pathOrBytes */
  loadModuleSync(pathOrBytes) {
    const code = isPath(pathOrBytes) ? fs.readFileSync(pathOrBytes) : pathOrBytes;
    return new CudaModule(INTERNAL, this, native.loadSync, [this.#id, code, undefined], bytesOf(code));
  }

  /**
   * @param {Shape} shape
   * @param {DType} dtype
   */
  alloc(shape, dtype) {
    return new DeviceArray(INTERNAL, this, native.alloc, [this.#id, shape, dtype]);
  }

  /**
   * @param {Shape} shape
   * @param {DType} dtype
   * @param {StreamOptions} [options]
   */
  zeros(shape, dtype, options) {
    return new DeviceArray(INTERNAL, this, native.zeros, [this.#id, shape, dtype, options]);
  }

  /**
   * @param {HostData} source
   * @param {UploadOptions} [options]
   */
  toDevice(source, options) {
    return new DeviceArray(INTERNAL, this, native.toDevice, [this.#id, source, options], bytesOf(source));
  }

  /**
   * @param {Shape} shape
   * @param {DType} dtype
   */
  pinned(shape, dtype) {
    const values = [this.#id, shape, dtype];
    const memory = fixedMemory(call(native.pinnedBytes, values));
    return new DeviceArray(INTERNAL, this, native.pinned, values, new Uint8Array(memory), memory);
  }

  createStream() {
    return new CudaStream(INTERNAL, native.createStream, [this.#id]);
  }

  createEvent() {
    return new CudaEvent(INTERNAL, native.createEvent, [this.#id]);
  }

  /** @param {() => unknown} fn */
  capture(fn) {
    return capture(this.#id, fn);
  }

  synchronize() {
    return synchronize(this.#id);
  }

  synchronizeSync() {
    synchronizeSync(this.#id);
  }
}

/** @type {Map<number, Device>} */
const known = new Map();
/** @type {Device | undefined} */
let defaultDevice;

/** @param {number} id */
function deviceOf(id) {
  start();
  const device = known.get(id) ?? new Device(INTERNAL, id);
  known.set(id, device);
  return device;
}

/** @param {unknown} which */
function select(which) {
  const { id, warning } = JSON.parse(call(native.selectDevice, [which, process.env.NAPI_CUDA_DEVICE]));
  if (warning !== null) process.emitWarning(warning, { code: 'NAPI_CUDA_NO_GPU' });
  return deviceOf(id);
}

/** @param {number | 'cpu'} [which] */
function device(which) {
  return which === undefined ? (defaultDevice ??= select(undefined)) : select(which);
}

function devices() {
  return Array.from({ length: call(native.gpuCount, []) }, (_, index) => deviceOf(index));
}

module.exports = { Device, device, devices };
