'use strict';

// The event loop's longest stall while the device is busy. Each case has a process of its own, so that its
// calls are first calls, and an empty driver cache, so that its code has to be assembled.

const { execFileSync } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { setImmediate: nextTurn } = require('node:timers/promises');
const { Worker } = require('node:worker_threads');
const cuda = require('..');
const { printTable } = require('./harness');

const SOURCE = fs.readFileSync(path.join(__dirname, 'peers/steps.cuh'), 'utf8');
const KERNEL_MILLISECONDS = 250;

/** Only the last result is awaited, since `Promise.all` of thousands would itself stall the loop. */
async function eachTurn(count, work) {
  let last;
  for (let i = 0; i < count; i++) {
    last = work(i);
    await nextTurn();
  }
  await last;
}

const IN_WORKER = `
  const { parentPort, workerData } = require('node:worker_threads');
  const cuda = require(workerData.root);
  cuda.compileSync(workerData.source);
  parentPort.once('message', () => parentPort.postMessage(cuda.compileSync(workerData.source).functions));
  parentPort.postMessage('ready');`;

const HITS = Object.fromEntries([...'xyz'].map((axis) => [axis, Float32Array.of(5, 10, 15)]));
const HELPERS = {
  astype: (image) => image.astype('float32').read(),
  transpose: (image) => image.transpose().read(),
  reduce: (image) => image.reduce('sum').read(),
  fftshift: (image) => cuda.fft.fftshift(image).read(),
  spectrum: (image) => cuda.fft.spectrum(image).read(),
  grey: (image) => cuda.hough.grey(image, { blur: 1 }).read(),
  canny: (image) => cuda.hough.canny(image, { low: 50, high: 150 }).read(),
  lines: (image) => cuda.hough.lines(image, { threshold: 9 }),
  segments: (image) => cuda.hough.segments(image, { threshold: 9 }),
  circles: (image) => cuda.hough.circles(image),
  'fitted circles': (image) => cuda.hough.circles(image, { method: 'fitted' }),
  tracks: () => cuda.hough.tracks(HITS, { field: 2, sigmaXY: 0.03, sigmaZ: 0.03 }),
};

/** Each case prepares, and gives the work to watch. `hold` starts the long kernel. */
const cases = {
  'each of 5,000 launches': [
    5,
    ({ hold, launch }) =>
      () => (hold(), eachTurn(5000, launch)),
  ],
  'each of 2,000 reads, not awaited': [
    5,
    ({ hold, y }) =>
      () => (hold(), eachTurn(2000, () => y.read())),
  ],
  'launches while a compile is pending': [
    5,
    ({ hold, launch }) =>
      () => (hold(), Promise.all([cuda.compile(SOURCE), eachTurn(20_000, launch)])),
  ],
  "launches while a worker's compile is pending": [
    5,
    async ({ hold, launch }) => {
      const worker = new Worker(IN_WORKER, {
        eval: true,
        workerData: { root: require.resolve('..'), source: SOURCE },
      });
      await once(worker, 'message');
      return () => (
        hold(),
        worker.postMessage('go'),
        Promise.all([once(worker, 'message'), eachTurn(20_000, launch)])
      );
    },
  ],
  ...Object.fromEntries(
    Object.entries(HELPERS).map(([name, call]) => [
      `the first ${name}`,
      [
        10,
        ({ hold, image }) =>
          () => (hold(), call(image)),
      ],
    ]),
  ),
  'the first fftshift, on an idle device': [
    10,
    ({ image }) =>
      () =>
        HELPERS.fftshift(image),
  ],
  'the first FFT, and one at a new size': [
    10,
    ({ hold, image }) =>
      async () => {
        hold();
        await cuda.fft.fft(image, { axes: 1 }).read();
        hold();
        await cuda.fft.fft(image.subarray(0, 97), { axes: [0, 1] }).read();
      },
  ],
  'freeing pinned arrays and modules': [
    10,
    ({ hold, launch }) => {
      const make = (_, i) => (i % 2 ? cuda.pinned(2 ** 20, 'uint8') : cuda.compileSync(SOURCE));
      const objects = Array.from({ length: 200 }, make);
      return () => (hold(), eachTurn(5000, (i) => (objects[i]?.free(), launch(i))));
    },
  ],
};
const FIRST_COMPILE = 'the first await compile';

async function longestStall(work) {
  let [longest, isOver] = [0, false];
  const watching = (async () => {
    for (let last = performance.now(); !isOver;) {
      await nextTurn();
      const now = performance.now();
      [longest, last] = [Math.max(longest, now - last), now];
    }
  })();
  await work();
  await cuda.synchronize();
  isOver = true;
  await watching;
  return longest;
}

async function measure(name, compile) {
  if (name === FIRST_COMPILE) return longestStall(() => cuda.compile(SOURCE));
  const kernels = await cuda[compile](SOURCE);
  const [step, busy] = [kernels.getFunction('step0'), kernels.getFunction('busy')];
  const [x, y, image] = [
    cuda.zeros(256, 'uint32'),
    cuda.zeros(256, 'uint32'),
    cuda.zeros([256, 256], 'uint8'),
  ];
  await y.read();
  const hold = () => busy.launchKernel(1, 1, [KERNEL_MILLISECONDS * 1e6, 0, y]);
  const launch = (a) => step.launchKernel(1, 256, [256, a, x, y]);
  return longestStall(await cases[name][1]({ hold, launch, y, image }));
}

function inOwnProcess(name, compile) {
  const cache = fs.mkdtempSync(path.join(os.tmpdir(), 'napi-cuda-driver-cache-'));
  const env = { ...process.env, CUDA_CACHE_PATH: cache };
  const stall = Number(execFileSync(process.execPath, [__filename, name, compile], { env }));
  fs.rmSync(cache, { recursive: true });
  return stall;
}

if (process.argv[2]) {
  measure(...process.argv.slice(2)).then((stall) => console.log(String(stall)));
} else {
  const targets = [...Object.entries(cases).map(([name, [target]]) => [name, target]), [FIRST_COMPILE, 20]];
  printTable(
    `The event loop's longest stall, behind a kernel of ${KERNEL_MILLISECONDS} ms (ms)`,
    ['work', 'after await compile', 'after compileSync', 'target'],
    targets.map(([name, target]) => [
      name,
      inOwnProcess(name, 'compile'),
      // The two load the helpers' files at different moments.
      /^the first (?!await)/.test(name) ? inOwnProcess(name, 'compileSync') : undefined,
      String(target),
    ]),
  );
}
