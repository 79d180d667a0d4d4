'use strict';

// One good call of each form of every public method, for the tests that vary a call's state or arguments.
// Needs nothing of jest.

const cuda = require('../..');

const LENGTH = 8;

// Nothing here follows a pointer that a test could replace with a wild address.
const SOURCE = `
  struct Settings { int count; float2 scale; const float* weights; };
  __device__ float total[${LENGTH}];
  __global__ void note(const float* input, float* output, int n, Settings settings, unsigned long long big) {
    total[0] = n + settings.count + settings.scale.y + big;
  }`;
const COMPILE_OPTIONS = { structs: { Settings: ['count', 'scale', 'weights'] } };
const PTX = '.version 8.0\n.target sm_52\n.address_size 64\n.visible .entry empty() { ret; }\n';

const makers = {
  module: (f) => f.device.compileSync(SOURCE, COMPILE_OPTIONS),
  kernel: (f) => f.module.getFunction('note'),
  host: () => Float32Array.from({ length: LENGTH }, (_, i) => 100 + i),
  array: (f) => f.device.toDevice(Float32Array.from({ length: LENGTH }, (_, i) => 1 + i)),
  other: (f) => f.device.zeros(LENGTH, 'float32'),
  stream: (f) => f.device.createStream(),
  event: (f) => {
    const event = f.device.createEvent();
    event.record();
    event.synchronizeSync();
    return event;
  },
  graph: (f) => f.device.capture(() => void f.other.copyFrom(f.array)),
};

/** The handles that the calls use. `kept` gives those to reuse. */
function createFixture(device, kept = {}) {
  const fixture = { package: cuda, device, ...kept };
  for (const [name, make] of Object.entries(makers)) fixture[name] ??= make(fixture);
  kernelValues(fixture).forEach((value, index) => fixture.kernel.setArg(index, value));
  return fixture;
}

const kernelValues = (f) => [f.array, f.other, 3, { count: 1, scale: [1, 2], weights: f.array }, 5n];
const onStream = ({ stream }, options) => ({ stream, ...options });

// `kind` says what a call does with the device: 'queues' work that a graph can hold, 'syncs' with it (reads,
// writes, waits or marks a point), or stays on the 'host'.
const calls = [
  ['package', 'device', 'host', () => ['cpu']],
  ['package', 'devices', 'host', () => []],
  ['device', 'memoryInfo', 'host', () => []],
  ['device', 'compile', 'host', () => [SOURCE, structuredClone(COMPILE_OPTIONS)]],
  ['device', 'compileSync', 'host', () => [SOURCE, { defines: { A: 1 }, headers: { a: '' }, flags: [] }]],
  ['device', 'loadModule', 'host', () => [Buffer.from(PTX)]],
  ['device', 'loadModuleSync', 'host', () => [Buffer.from(PTX)]],
  ['device', 'alloc', 'host', () => [[2, 0, 3], 'int16']],
  ['device', 'pinned', 'host', () => [[0, 2], 'int16']],
  ['device', 'zeros', 'queues', (f) => [[2, 3], 'int16', onStream(f)]],
  ['device', 'toDevice', 'syncs', (f) => [f.host, onStream(f, { shape: [2, 2], dtype: 'complex64' })]],
  ['device', 'createStream', 'host', () => []],
  ['device', 'createEvent', 'host', () => []],
  ['device', 'capture', 'syncs', (f) => [() => f.array.fill(0)]],
  ['device', 'synchronize', 'syncs', () => []],
  ['device', 'synchronizeSync', 'syncs', () => []],
  ['module', 'getFunction', 'host', () => ['note']],
  ['module', 'getGlobal', 'host', () => ['total', 'float32']],
  ['kernel', 'launchKernel', 'queues', (f) => [[1, 1], 2, kernelValues(f), onStream(f, { sharedMemory: 8 })]],
  ['kernel', 'launchKernel', 'queues', (f) => [1, [1, 2, 1], f.kernel.packArguments(kernelValues(f))]],
  ['kernel', 'launchKernel', 'queues', (f) => [1, 1, undefined, onStream(f, { cooperative: true })]],
  ['kernel', 'packArguments', 'host', (f) => [kernelValues(f)]],
  ['kernel', 'setArg', 'host', (f) => [3, kernelValues(f)[3]]],
  ['kernel', 'suggestLaunch', 'host', () => [1000, { sharedMemory: 16 }]],
  ['array', 'read', 'syncs', () => []],
  ['array', 'read', 'syncs', (f) => [onStream(f, { into: f.host })]],
  ['array', 'readSync', 'syncs', () => []],
  ['array', 'readSync', 'syncs', (f) => [onStream(f, { into: f.host })]],
  ['array', 'write', 'syncs', (f) => [f.host, onStream(f, { offset: 0 })]],
  ['array', 'fill', 'queues', (f) => [0.5, onStream(f)]],
  ['other', 'copyFrom', 'queues', (f) => [f.array, onStream(f)]],
  ['array', 'subarray', 'host', () => [1, 3]],
  ['array', 'reshape', 'host', () => [[2, LENGTH / 2]]],
  ['array', 'view', 'host', () => ['int16']],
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
].map(([receiver, method, kind, args]) => ({ name: `${receiver}.${method}`, receiver, method, kind, args }));

const invoke = ({ receiver, method, args }, fixture, values = args(fixture)) =>
  fixture[receiver][method](...values);

/** Each `[container, key]` in nested arguments. Handles and buffers are not entered. */
function placesIn(container) {
  return Object.entries(container).flatMap(([key, value]) => {
    const isPlain = Array.isArray(value) || value?.constructor?.name === 'Object';
    return [[container, key], ...(isPlain ? placesIn(value) : [])];
  });
}

module.exports = { calls, createFixture, invoke, placesIn };
