'use strict';

// One good call of each form of every public method, for the tests that vary a call's state or arguments.
// Needs nothing of jest.

const cuda = require('../..');
const { hasNccl, joinAlone } = require('../support/nccl');

const LENGTH = 8;

// Nothing here follows a pointer that a test could replace with a wild address.
const SOURCE = `
  struct Settings { int count; float2 scale; const float* weights; };
  __device__ float total[${LENGTH}];
  __global__ void note(const float* input, float* output, int n, Settings settings, unsigned long long big) {
    total[0] = n + settings.count + settings.scale.y + big;
  }
  __global__ void sample(cudaTextureObject_t texture, cudaSurfaceObject_t surface) {}`;
const COMPILE_OPTIONS = { structs: { Settings: ['count', 'scale', 'weights'] } };
const PTX = '.version 8.0\n.target sm_52\n.address_size 64\n.visible .entry empty() { ret; }\n';

const makers = {
  module: (f) => f.device.compileSync(SOURCE, COMPILE_OPTIONS),
  kernel: (f) => f.module.getFunction('note'),
  limits: (f) => f.device.limits,
  sampler: (f) => f.module.getFunction('sample'),
  struct: (f) => f.module.getStruct('Settings'),
  host: () => Float32Array.from({ length: LENGTH }, (_, i) => 100 + i),
  array: (f) => f.device.toDevice(Float32Array.from({ length: LENGTH }, (_, i) => 1 + i)),
  other: (f) => f.device.zeros(LENGTH, 'float32'),
  image: (f) => f.array.view('uint8').reshape([4, LENGTH]),
  canvas: (f) => f.other.view('uint8').reshape([4, LENGTH]),
  texture: (f) => f.device.createTexture(f.array),
  stream: (f) => f.device.createStream(),
  event: (f) => {
    const event = f.device.createEvent();
    event.record();
    event.synchronizeSync();
    return event;
  },
  graph: (f) => f.device.capture(() => void f.other.copyFrom(f.array)),
};

let communicator;

/** Joining takes most of a second, so all fixtures have one communicator. It must precede the first call. */
async function joinCommunicator() {
  if (hasNccl()) communicator = await joinAlone();
}

const freeCommunicator = () => communicator?.free();

/** The handles that the calls use. `kept` gives those to reuse. */
function createFixture(device, kept = {}) {
  const fixture = {
    package: cuda,
    fft: cuda.fft,
    hough: cuda.hough,
    cpu: cuda.device('cpu'),
    device,
    ...kept,
  };
  Object.defineProperty(fixture, 'communicator', { get: () => communicator });
  for (const [name, make] of Object.entries(makers)) fixture[name] ??= make(fixture);
  kernelValues(fixture).forEach((value, index) => fixture.kernel.setArg(index, value));
  return fixture;
}

const compileOptions = () => ({
  ...structuredClone(COMPILE_OPTIONS),
  compiler: 'nvrtc',
  instantiate: [],
  defines: { A: 1 },
  includeDirs: [],
  headers: { a: '' },
  flags: [],
  filename: 'note.cu',
});
const kernelValues = (f) => [f.array, f.other, 3, { count: 1, scale: [1, 2], weights: f.array }, 5n];
const hostImage = (f) => ({ data: new Uint8Array(f.host.buffer), width: 4, height: 2, format: 'bgra' });
const paddedImage = (f) => ({ data: f.host, width: 1, height: 2, channels: 2, stride: 16 });
const hits = (f) => ({ x: f.array, y: f.host, z: f.other });
const sampling = { channels: 1, filter: 'nearest', address: 'border', normalizedValues: true };
const repeating = { channels: 2, filter: 'linear', address: 'mirror', normalizedCoordinates: true };
const distinct = { threshold: 1, minDistance: 2, minAngle: 0.2 };
const scattering = () => ({ material: 0.1, search: { ptMin: 0.5, z0: [-1, 2], tanLambda: [0, 1] } });
const lineSteps = { rho: 1, theta: 0.5, minTheta: 0, maxTheta: 3 };
const radii = { minRadius: 1, maxRadius: 3, minDistance: 1, threshold: 1, edgeThreshold: 9, dp: 1 };
const detector = () => ({ field: 2, sigmaXY: 0.01, sigmaZ: 0.1, minHits: 6, search: { d0: 1 }, budget: 100 });
const space = () => ({ min: [0, 0, -1, -1, -1], max: [1, 1, 1, 1, 1], level: 1 });
const resized = (length, out) => ({ axes: [0], shape: [length], norm: 'forward', out });
const parents = () => ({ parentMasks: Uint32Array.of(3), parentIndex: Uint32Array.of(0) });
const placed = ({ device, stream }, options) => ({ device, stream, ...options });
const onStream = ({ stream }, options) => ({ stream, ...options });

/** A lone rank can only send to itself, in a group with the opposite call on an array of the same size. */
const pairedWith =
  (opposite) =>
  (f, [array, , options], call) =>
    f.communicator.group(() => {
      const result = call();
      f.communicator[opposite](f.device.zeros(array.shape, array.dtype), 0, options);
      return result;
    });

const exchange = (f) => () => {
  f.communicator.send(f.array, 0);
  f.communicator.receive(f.other, 0);
};

/** Later calls need the usual limits, whatever sizes a test has put into this one. */
function restoringLimits(f, _, call) {
  call();
  f.device.setLimits(f.limits);
}

function toCall([receiver, method, kind, args, around]) {
  return { name: `${receiver}.${method}`, receiver, method, kind, args, around };
}

// `kind` says what a call does with the device: 'queues' work that a graph can hold, 'syncs' with it (reads,
// writes, waits or marks a point), or stays on the 'host'.
// `around` makes the call, where it is not good by itself.
const onAnyDevice = [
  ['package', 'device', 'host', () => ['cpu']],
  ['package', 'devices', 'host', () => []],
  ['package', 'open', 'host', (f) => [f.array.subarray(2).share()]],
  ['device', 'memoryInfo', 'host', () => []],
  ['device', 'ready', 'host', () => []],
  ['device', 'compile', 'host', () => [SOURCE, structuredClone(COMPILE_OPTIONS)]],
  ['device', 'compileSync', 'host', () => [SOURCE, compileOptions()]],
  ['device', 'loadModule', 'host', () => [Buffer.from(PTX)]],
  ['device', 'loadModuleSync', 'host', () => [Buffer.from(PTX)]],
  ['device', 'alloc', 'host', () => [[2, 0, 3], 'int16']],
  ['device', 'pinned', 'host', () => [[0, 2], 'int16']],
  ['device', 'zeros', 'queues', (f) => [[2, 3], 'int16', onStream(f)]],
  ['device', 'toDevice', 'syncs', (f) => [f.host, onStream(f, { shape: [2, 2], dtype: 'complex64' })]],
  ['device', 'createTexture', 'queues', (f) => [f.image, onStream(f, sampling)]],
  ['device', 'createTexture', 'queues', (f) => [f.array.reshape([2, 2, 2]), onStream(f, repeating)]],
  ['device', 'setLimits', 'syncs', () => [{}]],
  ['device', 'setLimits', 'syncs', (f) => [{ ...f.limits, stackSize: 1280 }], restoringLimits],
  ['device', 'createStream', 'host', () => []],
  ['device', 'createEvent', 'host', () => []],
  ['device', 'capture', 'syncs', (f) => [() => f.array.fill(0)]],
  ['device', 'synchronize', 'syncs', () => []],
  ['device', 'synchronizeSync', 'syncs', () => []],
  [
    'module',
    'getFunction',
    'host',
    () => ['note', { signature: ['const float*', 'float*', 'int', 'struct Settings', 'uint64_t'] }],
  ],
  ['module', 'getStruct', 'host', () => ['Settings']],
  ['module', 'getGlobal', 'host', () => ['total', 'float32']],
  ['kernel', 'launchKernel', 'queues', (f) => [[1, 1], 2, kernelValues(f), onStream(f, { sharedMemory: 8 })]],
  ['kernel', 'launchKernel', 'queues', (f) => [1, [1, 2, 1], f.kernel.packArguments(kernelValues(f))]],
  ['kernel', 'launchKernel', 'queues', (f) => [1, 1, undefined, onStream(f, { cooperative: true })]],
  ['kernel', 'launchKernel', 'queues', (f) => [2, 1, kernelValues(f), onStream(f, { cluster: 1 })]],
  ['sampler', 'launchKernel', 'queues', (f) => [1, 1, [f.texture, f.texture.surface], onStream(f)]],
  ['struct', 'pack', 'host', (f) => [[kernelValues(f)[3], { count: 2, scale: [3, 4], weights: null }]]],
  ['struct', 'unpack', 'host', (f) => [Buffer.alloc(2 * f.struct.size, 1)]],
  ['kernel', 'packArguments', 'host', (f) => [kernelValues(f)]],
  ['kernel', 'setArg', 'host', (f) => [3, kernelValues(f)[3]]],
  ['kernel', 'suggestLaunch', 'host', () => [1000, { sharedMemory: 16, cluster: [1, 1] }]],
  ['array', 'read', 'syncs', () => []],
  ['array', 'read', 'syncs', (f) => [onStream(f, { into: f.host })]],
  ['array', 'readSync', 'syncs', () => []],
  ['array', 'readSync', 'syncs', (f) => [onStream(f, { into: f.host })]],
  ['array', 'write', 'syncs', (f) => [f.host, onStream(f, { offset: 0 })]],
  ['array', 'fill', 'queues', (f) => [0.5, onStream(f)]],
  ['other', 'copyFrom', 'queues', (f) => [f.array, onStream(f)]],
  ['other', 'copyFrom', 'queues', (f) => [f.texture, onStream(f)]],
  ['texture', 'copyFrom', 'queues', (f) => [f.other, onStream(f)]],
  ['array', 'subarray', 'host', () => [1, 3]],
  ['array', 'reshape', 'host', () => [[2, LENGTH / 2]]],
  ['array', 'reshape', 'host', () => [[-1, 2]]],
  ['array', 'view', 'host', () => ['int16']],
  ['array', 'astype', 'queues', (f) => ['int16', onStream(f)]],
  ['array', 'astype', 'queues', (f) => ['float8_e4m3', onStream(f)]],
  ['other', 'copyFrom', 'queues', (f) => [f.array.subarray(5), onStream(f, { at: [2] })]],
  [
    'image',
    'slice',
    'queues',
    (f) => [
      [
        [1, 3],
        [2, -1],
      ],
      onStream(f),
    ],
  ],
  ['image', 'transpose', 'queues', (f) => [[1, 0], onStream(f)]],
  ['array', 'reduce', 'queues', (f) => ['sum', onStream(f)]],
  ['image', 'reduce', 'queues', (f) => ['argmin', onStream(f, { axis: 0 })]],
  ['array', 'share', 'syncs', () => []],
  ['array', 'overlaps', 'host', (f) => [f.other]],
  ['array', 'synchronize', 'syncs', () => []],
  ['array', 'synchronizeSync', 'syncs', () => []],
  ['stream', 'waitFor', 'syncs', (f) => [f.event]],
  ['stream', 'synchronize', 'syncs', () => []],
  ['stream', 'synchronizeSync', 'syncs', () => []],
  ['event', 'record', 'syncs', (f) => [onStream(f)]],
  ['event', 'elapsedSince', 'host', (f) => [f.event]],
  ['event', 'synchronize', 'syncs', () => []],
  ['event', 'synchronizeSync', 'syncs', () => []],
  ['graph', 'launch', 'queues', (f) => [onStream(f)]],
  ['fft', 'fftshift', 'queues', (f) => [f.array, onStream(f, { axes: [0], out: f.other })]],
  ['fft', 'ifftshift', 'queues', (f) => [f.array, onStream(f, { axes: 0, out: f.array })]],
  ['fft', 'swapQuadrants', 'queues', (f) => [f.image, onStream(f, { inverse: true, out: f.canvas })]],
  ['fft', 'fft', 'queues', (f) => [f.image, onStream(f, { axes: [0, 1], norm: 'ortho' })]],
  ['fft', 'ifft', 'queues', (f) => [f.array, onStream(f)]],
  ['fft', 'rfft', 'queues', (f) => [f.array, onStream(f, { axes: -1 })]],
  ['fft', 'irfft', 'queues', (f) => [f.array, onStream(f, { length: 2 * LENGTH - 1 })]],
  ['fft', 'rfft', 'queues', (f) => [f.image, onStream(f, { axes: [1, 0], shape: [6, 5] })]],
  ['fft', 'fft', 'queues', (f) => [f.array, onStream(f, { shape: 4, out: f.other.view('complex64') })]],
  ['fft', 'ifft', 'queues', (f) => [f.array, onStream(f, resized(4, f.other.view('complex64')))]],
  ['fft', 'rfft', 'queues', (f) => [f.array, onStream(f, resized(6, f.other.view('complex64')))]],
  ['fft', 'irfft', 'queues', (f) => [f.array, onStream(f, resized(LENGTH, f.other))]],
  [
    'fft',
    'spectrum',
    'queues',
    (f) => [f.array.reshape([2, 4]), onStream(f, { out: f.other.reshape([2, 4]) })],
  ],
  ['fft', 'fftfreq', 'host', () => [5, { spacing: 0.1 }]],
  ['fft', 'rfftfreq', 'host', () => [6, { spacing: 2 }]],
  ['fft', 'spectrum', 'queues', (f) => [f.image, onStream(f, { scale: 'power' })]],
  ['hough', 'grey', 'queues', (f) => [f.image, onStream(f, { blur: 1, out: f.canvas })]],
  ['hough', 'grey', 'syncs', (f) => [hostImage(f), placed(f)]],
  ['hough', 'grey', 'queues', (f) => [f.array.reshape([2, 4]), onStream(f, { range: 'auto' })]],
  ['hough', 'grey', 'syncs', (f) => [paddedImage(f), placed(f, { range: [100, 108] })]],
  ['hough', 'canny', 'queues', (f) => [f.image, placed(f, { low: 9, high: 30, l2: true, out: f.canvas })]],
  ['hough', 'accumulator', 'queues', (f) => [f.image, placed(f, lineSteps)]],
  ['hough', 'lines', 'syncs', (f) => [f.image, onStream(f, { ...lineSteps, threshold: 2, maxLines: 5 })]],
  ['hough', 'lines', 'syncs', (f) => [f.image, placed(f, distinct)]],
  [
    'hough',
    'segments',
    'syncs',
    (f) => [f.image, placed(f, { ...lineSteps, threshold: 2, minLength: 2, maxGap: 1 })],
  ],
  ['hough', 'circles', 'syncs', (f) => [f.image, placed(f, radii)]],
  ['hough', 'circles', 'syncs', (f) => [f.image, onStream(f, { method: 'fitted', minCoverage: 0.5 })]],
  ['hough', 'tracks', 'syncs', (f) => [{ ...hits(f), eventOffsets: [0, 1, LENGTH] }, placed(f, detector())]],
  ['hough', 'tracks', 'syncs', (f) => [hits(f), onStream(f, { ...detector(), ...scattering() })]],
  ['hough', 'riemannTransform', 'syncs', (f) => [hits(f), placed(f, { scale: 40 })]],
  [
    'hough',
    'intersect',
    'syncs',
    (f) => [new Float32Array(10), new Float32Array(5), placed(f, { ...space(), ...parents() })],
  ],
  ['hough', 'cutoff', 'syncs', (f) => [new Uint32Array(32), 0.5, placed(f)]],
].map(toCall);

const countArrays = ({ reads, writes }) => [reads.length, writes.length];

const onGpu = [
  // The address is one of the fixture's own, and no test writes through the result.
  ['device', 'wrap', 'host', (f) => [f.array.address + 8n, [2, 3], 'int32']],
  ['device', 'external', 'syncs', (f) => [onStream(f, { reads: [f.array], writes: [f.other] }), countArrays]],
].map(toCall);

const withNccl = [
  ['package', 'communicatorId', 'host', () => []],
  ['communicator', 'allReduce', 'queues', (f) => [f.array, onStream(f)]],
  ['communicator', 'allReduce', 'queues', (f) => [f.array, onStream(f, { op: 'max', out: f.other })]],
  ['communicator', 'allGather', 'queues', (f) => [f.image, onStream(f)]],
  ['communicator', 'allGather', 'queues', (f) => [f.array, onStream(f, { out: f.other })]],
  ['communicator', 'reduceScatter', 'queues', (f) => [f.array, onStream(f, { op: 'product', out: f.other })]],
  ['communicator', 'broadcast', 'queues', (f) => [f.array, onStream(f, { root: 0 })]],
  ['communicator', 'send', 'queues', (f) => [f.array, 0, onStream(f)], pairedWith('receive')],
  ['communicator', 'receive', 'queues', (f) => [f.array, 0, onStream(f)], pairedWith('send')],
  ['communicator', 'group', 'queues', (f) => [exchange(f)]],
].map(toCall);

// On a GPU a spoilt id or size would connect to nobody and wait, so this is only for the CPU device, which checks
// the options before it refuses.
const joining = toCall([
  'device',
  'createCommunicator',
  'host',
  () => [{ id: Buffer.alloc(128), rank: 0, size: 1, timeout: 1000 }],
]);

/** The calls that the CPU device refuses. */
const gpuOnlyCalls = [...onGpu, joining];
const allCalls = [...onAnyDevice, ...gpuOnlyCalls, ...withNccl];

/** The calls that work on a device. */
const callsOn = ({ kind }) =>
  kind === 'gpu' ? [...onAnyDevice, ...onGpu, ...(hasNccl() ? withNccl : [])] : onAnyDevice;
const calls = callsOn(cuda.device());

function invoke({ receiver, method, args, around }, fixture, values = args(fixture)) {
  const call = () => fixture[receiver][method](...values);
  return around ? around(fixture, values, call) : call();
}

/** Each `[container, key]` in nested arguments. Handles and buffers are not entered. */
function placesIn(container) {
  return Object.entries(container).flatMap(([key, value]) => {
    const isPlain = Array.isArray(value) || value?.constructor?.name === 'Object';
    return [[container, key], ...(isPlain ? placesIn(value) : [])];
  });
}

module.exports = {
  allCalls,
  calls,
  callsOn,
  createFixture,
  freeCommunicator,
  gpuOnlyCalls,
  invoke,
  joinCommunicator,
  placesIn,
};
