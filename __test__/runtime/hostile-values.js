'use strict';

const cuda = require('../..');

/** What the getters and traps here throw, and so the one foreign error that a call may pass on. */
class PlantedError extends Error {}

function fail() {
  throw new PlantedError();
}

const detach = (view) => (view.byteLength && structuredClone(view.buffer, { transfer: [view.buffer] }), view);
const freed = (handle) => (handle.free(), handle);

function shrunk() {
  const buffer = new ArrayBuffer(32, { maxByteLength: 32 });
  const view = new Float32Array(buffer, 0, 8);
  buffer.resize(4);
  return view;
}

function cyclic(value) {
  return Object.assign(value, { 0: value, scale: value, shape: value });
}

function revoked() {
  const { proxy, revoke } = Proxy.revocable([], {});
  revoke();
  return proxy;
}

function tokenOfFreed({ device }) {
  const array = device.zeros(8, 'float32');
  const token = array.share();
  array.free();
  return token;
}

const HANDLES = [
  'device',
  'module',
  'kernel',
  'array',
  'texture',
  'stream',
  'event',
  'graph',
  'communicator',
];

const lyingAbout = (view, name, value) => Object.defineProperty(view, name, { value });

// No number lies between 2^16 and 2^40: as a size or a grid it would be a fair request for minutes of work.
const constants = [
  [undefined, null, true, false, Symbol('hostile')],
  [0, -0, 1, 2, 3, 7, -1, 0.5, -1.5, 255, 1025, 5e-324, NaN, Infinity, -Infinity],
  [2 ** 40, 2 ** 48 + 1, 2 ** 53 - 1, 2 ** 53, 2 ** 63, 2 ** 64, -(2 ** 31) - 1, -(2 ** 53), 1e308],
  [0n, 1n, -1n, 2n ** 63n, 2n ** 64n, -(2n ** 64n), 2n ** 4000n],
  ['', '1', 'float32', 'uint8', 'complex128', 'cpu', '__proto__', 'a\0b', '\ud800', 'é'.repeat(5000)],
].flat();

const makers = [
  () => ({}),
  () => Object.create(null),
  () => [],
  () => [[[[1]]]],
  () => [2 ** 32, 2 ** 32],
  () => [0, 2 ** 53 - 1, 2 ** 53 - 1],
  () => Array(1000).fill(1),
  () => Array(2 ** 32 - 1),
  () => cyclic([]),
  () => cyclic({}),
  () => ({ length: 2 ** 53 }),
  () => ({ valueOf: fail, toString: fail, toJSON: fail }),
  () => new Proxy({}, { get: fail, has: fail, ownKeys: fail, getPrototypeOf: fail }),
  () => new Proxy([1, 1], { get: fail }),
  revoked,
  () => fail,
  () => Object(1),
  () => new Map(),
  () => new Float32Array(0),
  () => new Float32Array(8),
  () => new Float64Array(4),
  () => new BigUint64Array(1),
  () => new Float32Array(new SharedArrayBuffer(32)),
  () => new DataView(new ArrayBuffer(32)),
  () => new ArrayBuffer(32),
  () => Buffer.alloc(33, 0xff).subarray(1),
  () => Buffer.alloc(48, 0xff),
  () => detach(new Float32Array(8)),
  () => detach(new Float32Array(8)).buffer,
  shrunk,
  () => lyingAbout(new Float32Array(1), 'length', 8),
  () => lyingAbout(new Float32Array(1), 'byteLength', 32),
  () => lyingAbout(new Float32Array(8), 'byteOffset', 2 ** 30),
  () => Object.create(Float32Array.prototype),
  () => Object.create(cuda.DeviceArray.prototype),
  () => Object.create(cuda.CudaStream.prototype),
  (f) => ({ ...f.array }),
  (f) => Object.create(f.array),
  (f) => new Proxy(f.array, {}),
  (f) => freed(f.device.alloc(8, 'float32')),
  (f) => freed(f.device.createEvent()),
  (f) => f.device.zeros(0, 'float32'),
  (f) => f.device.zeros([2, 2], 'complex128'),
  (f) => f.device.zeros(33, 'uint8').subarray(1),
  () => cuda.device('cpu').zeros(8, 'float32'),
  (f) => freed(f.device.createTexture(f.other)),
  (f) => f.device.zeros([4, 2], 'bfloat16'),
  (f) => f.texture.surface,
  (f) => f.other.share().slice(0, -1),
  (f) => f.other.share().replace(/\d+/g, '9007199254740991'),
  tokenOfFreed,
  ...HANDLES.map((name) => (f) => f[name]),
];

const hostileValue = (next, fixture) => (next() < 0.5 ? next.pick(constants) : next.pick(makers)(fixture));

/** What a getter may do in the middle of a call. Each leaves the fixture unfit for further calls. */
const sabotages = [
  fail,
  (f) => f.array.free(),
  (f) => f.other.free(),
  (f) => f.texture.free(),
  (f) => f.stream.free(),
  (f) => f.graph.free(),
  (f) => detach(f.host),
  (f) => f.kernel.launchKernel(1, 1),
  (f) => f.kernel.setArg(0, null),
  (f) => f.array.readSync(),
  (f) => f.array.share(),
  (f) => f.device.capture(() => f.other.fill(1)),
];

module.exports = { PlantedError, hostileValue, sabotages };
