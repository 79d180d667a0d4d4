'use strict';

// The quadrant swap beside a device copy, and the spectrum beside its FFT, each with CuPy, PyTorch and JAX.

const cuda = require('..');
const { printTable, runPeer, speedUp, time } = require('./harness');

const { fftshift, rfft, spectrum } = cuda.fft;

const PEERS = ['jax', 'cupy', 'torch'];
const PEER_NAMES = ['JAX jit', 'CuPy', 'PyTorch'];

const LAST_TWO = [-2, -1];
const SHIFTS = [
  [[512, 512], 'float32'],
  [[2048, 2048], 'float32'],
  [[8192, 8192], 'float32'],
  [[8191, 8193], 'float32'],
  [[8192, 8192], 'complex64'],
  [[8192, 8192], 'uint8'],
  [[8191, 8193], 'uint8'],
  [[8191, 8193], 'float16'],
  [[8191, 8193], 'float64'],
  [[4095, 4097], 'complex128'],
  [[512, 512, 512], 'float32', [0, 1, 2]],
  [[16_000_000, 3], 'float32'],
  [[3, 16_000_001], 'float32'],
  [[16_000_000, 4], 'uint8'],
  [[65_536, 32, 32], 'float32'],
  [[65_536, 31, 31], 'float32'],
  [[262_144, 28, 28], 'uint8'],
];
const SPECTRA = [
  [1024, 1024],
  [4096, 4096],
  [8192, 8192],
  [1080, 1920],
  [4095, 4095],
  [4096, 64, 64],
];
const CONVERSIONS = [
  ['uint8', 'float32'],
  ['float32', 'uint8'],
  ['float32', 'float16'],
  ['complex64', 'float32'],
];

const onGpu = cuda.device().kind === 'gpu';
const CALLS = onGpu ? 20 : 1;
const count = (shape) => shape.reduce((a, b) => a * b);
const fits = ({ shape }) => onGpu || count(shape) <= 2048 ** 2;
// A small array's time is the host's, which settles only after thousands of calls.
const limitsFor = (shape) =>
  count(shape) < 2 ** 21
    ? { runs: 1000, warmUp: 1000, milliseconds: 150 }
    : { runs: 100, warmUp: 2, milliseconds: 15 };
const describe = (shape, dtype, axes = LAST_TWO) => ({
  name: `${shape.join(' × ')} ${dtype}`,
  shape,
  dtype,
  axes,
  limits: limitsFor(shape),
});
const measure = ({ shape }, work) =>
  time(work, { ...limitsFor(shape), calls: CALLS, finish: cuda.synchronizeSync });
const peerTimes = (peers, name) => PEERS.map((peer) => peers[peer]?.[name]);

const noise = cuda
  .compileSync(
    `
  __global__ void noise(float* data) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    data[i] = (i * i * 2654435761u + i * 40503u) >> 24;
  }`,
  )
  .getFunction('noise');

/** What `use` makes of an array of noise, which a card cannot move faster than real data as it can zeros. */
function withNoise(shape, dtype, use) {
  const blocks = Math.ceil(count(shape) / 256);
  const floats = cuda.alloc(blocks * 256, 'float32');
  noise.launchKernel(blocks, 256, [floats]);
  const array = floats.subarray(0, count(shape)).reshape(shape).astype(dtype);
  floats.free();
  const result = use(array);
  array.free();
  return result;
}

function timeCopy(array) {
  const copy = cuda.alloc(array.shape, array.dtype);
  const taken = measure(array, () => copy.copyFrom(array));
  copy.free();
  return taken;
}

const shifts = SHIFTS.map((row) => describe(...row)).filter(fits);
const spectra = SPECTRA.map((shape) => describe(shape, 'float32')).filter(fits);
const peers = runPeer('fft.py', { input: { shifts, spectra, calls: CALLS } });

printTable(
  'Quadrant swap (µs)',
  ['array', 'fftshift', 'device copy', 'time / copy', ...PEER_NAMES, 'speed-up', 'in place'],
  shifts.map(({ name, shape, dtype, axes }) =>
    withNoise(shape, dtype, (array) => {
      const copy = timeCopy(array);
      const ours = measure(array, () => fftshift(array, { axes }).free());
      const inPlace = measure(array, () => fftshift(array, { axes, out: array }));
      const others = peerTimes(peers, `shift ${name}`);
      return [name, ours, copy, ours / copy, ...others, speedUp(ours, ...others), inPlace];
    }),
  ),
);

printTable(
  'Centred log spectrum (µs)',
  ['image', 'spectrum', 'rfft alone', ...PEER_NAMES, 'speed-up'],
  spectra.map(({ name, shape, dtype, axes }) =>
    withNoise(shape, dtype, (array) => {
      const ours = measure(array, () => spectrum(array).free());
      const others = peerTimes(peers, `spectrum ${name}`);
      return [
        name,
        ours,
        measure(array, () => rfft(array, { axes }).free()),
        ...others,
        speedUp(ours, ...others),
      ];
    }),
  ),
);

const side = onGpu ? 8192 : 1024;
printTable(
  `astype of ${side} × ${side}`,
  ['conversion', 'µs', 'GB/s read and written'],
  CONVERSIONS.map(([from, to]) =>
    withNoise([side, side], from, (array) => {
      const taken = measure(array, () => array.astype(to).free());
      const bytes = array.byteLength + array.length * cuda.alloc(1, to).byteLength;
      return [`${from} to ${to}`, taken, bytes / taken / 1000];
    }),
  ),
);
