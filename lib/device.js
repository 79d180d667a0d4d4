'use strict';

const { Buffer } = require('node:buffer');
const fs = require('node:fs');
const { fileURLToPath } = require('node:url');
const { DeviceArray, createArray } = require('./array');
const { call, create, reply } = require('./call');
const { doChoreNow } = require('./chore');
const { join } = require('./communicator');
const { CudaError } = require('./errors');
const { external } = require('./external');
const { bytesOf } = require('./frame');
const { capture } = require('./graph');
const { INTERNAL, checkInternal } = require('./handle');
const { finishJob } = require('./job');
const { createModule } = require('./module');
const native = require('./native');
const { describe } = require('./options');
const { start } = require('./start');
const { CudaEvent, CudaStream } = require('./stream');
const { CudaTexture } = require('./texture');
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
      call(native.sweep, [true]);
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
  // Under jsdom there are two classes called URL.
  return typeof value === 'string' || describe(value) === 'a URL';
}

/** @param {string | URL} path */
const asPath = (path) => (typeof path === 'string' ? path : fileURLToPath(path.href));

/**
 * Compiles or loads on the addon's threads.
 * @param {number | undefined} id the device's, or nothing for a default that has yet to be found
 * @param {unknown} input
 * @param {unknown} options
 * @param {ArrayBufferView} [code]
 */
async function loadInBackground(id, input, options, code) {
  start();
  const setting = id === undefined ? process.env.NAPI_CUDA_DEVICE : undefined;
  return finishJob(call(native.beginLoad, [id, setting, input, options], code), (job) =>
    createModule(
      id === undefined ? select(undefined, setting) : deviceOf(id),
      native.finishLoad,
      [job],
      code,
    ),
  );
}

/**
 * @param {number | undefined} id
 * @param {PathOrBytes} pathOrBytes
 */
async function loadCode(id, pathOrBytes) {
  const code = isPath(pathOrBytes) ? await fs.promises.readFile(asPath(pathOrBytes)) : pathOrBytes;
  return loadInBackground(id, code, undefined, bytesOf(code));
}

/** Tests are checked, and apps are quick. */
function startsStrict() {
  const { NAPI_CUDA_STRICT: setting, NODE_ENV } = process.env;
  if (!setting) return NODE_ENV === 'test';
  if (setting === '0' || setting === '1') return setting === '1';
  throw new TypeError(`NAPI_CUDA_STRICT needs 0 or 1, got '${setting}'`);
}

/** @type {(device: Device) => number} */
let numberOf;

class Device {
  #id;

  static {
    numberOf = (device) => device.#id;
  }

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
    if (this.kind === 'cpu') this.strict = startsStrict();
  }

  get strict() {
    return this.kind === 'cpu' && call(native.isStrict, [this.#id]);
  }

  set strict(strict) {
    call(native.setStrict, [this.#id, strict]);
  }

  /** @returns {import('../index').MemoryInfo} */
  memoryInfo() {
    call(native.memoryInfo, [this.#id]);
    const figures = reply();
    return { free: figures[0], total: figures[1], live: figures[2], pooled: figures[3] };
  }

  get limits() {
    call(native.getLimits, [this.#id]);
    const [stackSize, heapSize, printfSize] = reply();
    return Object.freeze({ stackSize, heapSize, printfSize });
  }

  /** @param {import('../index').LimitOptions} limits */
  setLimits(limits) {
    call(native.setLimits, [this.#id, limits]);
  }

  async ready() {
    return finishJob(call(native.beginOpen, [this.#id]), (job) => call(native.finishOpen, [job, this.#id]));
  }

  /**
   * @param {string} source
   * @param {CompileOptions} [options]
   */
  compile(source, options) {
    return loadInBackground(this.#id, source, options);
  }

  /**
   * @param {string} source
   * @param {CompileOptions} [options]
   */
  compileSync(source, options) {
    return createModule(this, native.loadSync, [this.#id, source, options]);
  }

  /** @param {PathOrBytes} pathOrBytes */
  loadModule(pathOrBytes) {
    return loadCode(this.#id, pathOrBytes);
  }

  /** @param {PathOrBytes} pathOrBytes */
  loadModuleSync(pathOrBytes) {
    const code = isPath(pathOrBytes) ? fs.readFileSync(asPath(pathOrBytes)) : pathOrBytes;
    return createModule(this, native.loadSync, [this.#id, code, undefined], bytesOf(code));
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
    return createArray(this, native.zeros, [this.#id, shape, dtype, options]);
  }

  /**
   * @param {HostData} source
   * @param {UploadOptions} [options]
   */
  toDevice(source, options) {
    return createArray(this, native.toDevice, [this.#id, source, options], bytesOf(source));
  }

  /**
   * @param {Shape} shape
   * @param {DType} dtype
   */
  pinned(shape, dtype) {
    const values = /** @type {const} */ ([this.#id, shape, dtype]);
    const memory = fixedMemory(call(native.pinnedBytes, values));
    return createArray(this, native.pinned, values, new Uint8Array(memory), memory);
  }

  /**
   * @param {import('./array').DeviceArray} array
   * @param {import('../index').TextureOptions} [options]
   */
  createTexture(array, options) {
    return new CudaTexture(INTERNAL, this.#id, array, options);
  }

  /**
   * @param {bigint} address
   * @param {Shape} shape
   * @param {DType} dtype
   */
  wrap(address, shape, dtype) {
    return createArray(this, native.wrap, [this.#id, address, shape, dtype]);
  }

  /**
   * @template Result
   * @param {import('../index').ExternalOptions} options
   * @param {(handles: import('../index').ExternalHandles) => Result} fn
   */
  external(options, fn) {
    return external(this.#id, options, fn);
  }

  /** @param {import('../index').CommunicatorOptions} options */
  async createCommunicator(options) {
    return join(this, this.#id, options);
  }

  createStream() {
    return create(new CudaStream(INTERNAL), native.createStream, [this.#id]);
  }

  createEvent() {
    return create(new CudaEvent(INTERNAL), native.createEvent, [this.#id]);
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

/** @param {number} id */
function deviceOf(id) {
  start();
  const device = known.get(id) ?? new Device(INTERNAL, id);
  known.set(id, device);
  return device;
}

/**
 * @param {unknown} which
 * @param {string | undefined} setting the value of `NAPI_CUDA_DEVICE`
 * @returns {Device}
 */
function select(which, setting) {
  doChoreNow(() => call(native.isDriverStarting, [which, setting]));
  const { id, warning } = JSON.parse(call(native.selectDevice, [which, setting]));
  if (warning !== null) process.emitWarning(warning, { code: 'NAPI_CUDA_NO_GPU' });
  return deviceOf(id);
}

function devices() {
  doChoreNow(() => call(native.isDriverStarting, [0, undefined]));
  return Array.from({ length: call(native.gpuCount, []) }, (_, index) => deviceOf(index));
}

/** @param {string} token */
function open(token) {
  return createArray(deviceOf(call(native.deviceOfToken, [token])), native.open, [token]);
}

/** @type {Device['compile']} */
const compileOnDefault = (source, options) => loadInBackground(undefined, source, options);

/** @type {Device['loadModule']} */
const loadOnDefault = (pathOrBytes) => loadCode(undefined, pathOrBytes);

/**
 * Loads a module of kernels/generated without waiting: launches of its kernels wait in their streams instead.
 * @param {any} device
 * @param {{ image: string, ptx(): string }} generated
 * @returns {any}
 */
function loadBuiltin(device, { image, ptx }) {
  return createModule(device, native.loadBuiltin, [numberOf(device), image], Buffer.from(ptx()));
}

module.exports = { Device, compileOnDefault, devices, loadBuiltin, loadOnDefault, open, select };
