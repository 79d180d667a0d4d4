'use strict';

// Every call of the runtime, in each form and on inputs that nothing was tuned to, beside CuPy. A form that
// CuPy lacks stands beside its nearest plain form. Copies of ordinary typed arrays are in runtime.js, and the
// methods and helpers that work on whole arrays are in width-sizes.js.

const { execFileSync } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const { Worker, isMainThread, parentPort, workerData } = require('node:worker_threads');
const cuda = require('..');
const { median, printTable, runPeer, speedUp, time, timeAsync } = require('./harness');
const { printWorstGaps } = require('./width/gaps');

const SOURCE = fs.readFileSync(path.join(__dirname, 'peers/width.cuh'), 'utf8');
const OPTIONS = { structs: { Body: ['position', 'velocity', 'mass', 'count'] } };
const LARGE = cuda.device().kind === 'gpu' ? 300_000_007 : 10_000_019;

/** These are the dtypes that CuPy has too. */
const FILLED = [
  ...[8, 16, 32, 64].flatMap((bits) => [`int${bits}`, `uint${bits}`]),
  ...['float16', 'float32', 'float64', 'complex64', 'complex128'],
];
const sizeOf = (dtype) => cuda.alloc(1, dtype).byteLength;

const plan = {
  milliseconds: 25,
  sizes: { '7 B': 7, '3 MB': 3_000_017, [`${Math.round(LARGE / 1e6)} MB`]: LARGE },
  fills: Object.fromEntries(FILLED.map((dtype) => [dtype, Math.floor(LARGE / sizeOf(dtype))])),
  graphs: [1, 100, 3000],
  live: 10_000,
};

const wait = () => cuda.synchronizeSync();
const limits = { milliseconds: plan.milliseconds, warmUp: 100 };
const quick = (work, options) => time(work, { ...limits, ...options });
const quickAsync = (work, options) => timeAsync(work, { ...limits, ...options });
const queueing = (work) => quick(work, { calls: 200, reset: wait });
const onHost = (work) => quick(work, { calls: 200 });
const fourValues = () => [cuda.zeros(4, 'float32'), 1, cuda.zeros(4, 'float32'), 2];

// Each group yields `[name, microseconds, the name of CuPy's row if it differs]`.

function* launches(module) {
  const launching = (name, args, options) => {
    const kernel = module.getFunction(name);
    return queueing(() => kernel.launchKernel(1, 32, args, options));
  };
  const [four, thirtyTwo] = [module.getFunction('four'), module.getFunction('thirtyTwo')];
  const [values, many] = [fourValues(), Array.from({ length: 8 }, fourValues).flat()];
  const body = { position: values[0], velocity: values[2], mass: 1, count: 2 };
  const [plain, long, struct] = ['launch: 4 values', 'launch: 32 values', 'launch: struct as bytes'];

  yield ['launch: no arguments', launching('none', [])];
  yield [plain, launching('four', values)];
  yield [long, launching('thirtyTwo', many)];
  yield ['launch: 32 values, packed', launching('thirtyTwo', thirtyTwo.packArguments(many)), long];
  yield ['launch: BigInts and a vector', launching('wide', [-1n, 2n ** 63n, 0.1, [1, 2, 3, 4]]), plain];
  yield [struct, launching('body', [Buffer.alloc(24)])];
  yield ['launch: struct as an object', launching('body', [body]), struct];
  yield ['launch: shared memory', launching('four', values, { sharedMemory: 1024 })];
  yield ['launch: cooperative', launching('four', values, { cooperative: true }), plain];
  if (cuda.device().computeCapability.major >= 9) {
    const options = { cluster: 2 };
    yield ['launch: a cluster', queueing(() => four.launchKernel(2, 32, values, options)), plain];
  }
  const signed = { signature: ['const float*', 'int', 'float*', 'float'] };
  const declared = module.getFunction('four', signed);
  yield ['launch: with a signature', queueing(() => declared.launchKernel(1, 32, values)), plain];

  const live = Array.from({ length: plan.live }, () => cuda.alloc(100, 'float32'));
  const byHand = Buffer.from(four.packArguments([live[77], 1, live.at(-77), 2]));
  yield ['launch: packed by hand, many live arrays', launching('four', byHand), plain];
  for (const array of live) array.free();

  const lanes = Array.from({ length: 4 }, () => ({ stream: cuda.createStream(), args: fourValues() }));
  let turn = 0;
  const onNextStream = (sharedArgs) => () => {
    const { stream, args } = lanes[turn++ % lanes.length];
    four.launchKernel(1, 32, sharedArgs ?? args, { stream });
  };
  yield ['launch: 4 streams, unrelated arrays', queueing(onNextStream())];
  yield ['launch: 4 streams, one array in turn', queueing(onNextStream(values)), plain];
  for (const { stream } of lanes) stream.free();

  yield ['packArguments: 4 values', onHost(() => four.packArguments(values))];
  yield ['packArguments: 32 values', onHost(() => thirtyTwo.packArguments(many))];
  yield ['setArg: a number', onHost(() => four.setArg(1, 5))];
  yield ['setArg: an array', onHost(() => four.setArg(0, values[0]))];
  yield ['suggestLaunch', onHost(() => four.suggestLaunch(123_457))];
  yield ['getFunction', onHost(() => module.getFunction('four'))];
  yield ['getFunction: with a signature', onHost(() => module.getFunction('four', signed)), 'getFunction'];
  yield ['getStruct', onHost(() => module.getStruct('Body'))];
  yield ['getGlobal', onHost(() => module.getGlobal('weights', 'float32'))];
}

async function* arrays() {
  for (const [label, size] of Object.entries(plan.sizes)) {
    const batch = { calls: Math.max(1, Math.min(100, Math.floor(2 ** 26 / size))), finish: wait };
    const [first, second] = [cuda.zeros(size, 'uint8'), cuda.zeros(size, 'uint8')];
    const [to, from] = [first.subarray(1), second.subarray(0, size - 1)];
    const [host, pinned] = [new Uint8Array(size).fill(1), cuda.pinned(size, 'uint8')];
    const [read, write] = [`fill and read: ${label}`, `fill and write: ${label}`];
    const allocations = cuda.device().kind === 'gpu' ? { calls: 200 } : { calls: batch.calls };

    yield [`alloc and free: ${label}`, quick(() => cuda.alloc(size, 'uint8').free(), allocations)];
    yield [`zeros and free: ${label}`, quick(() => cuda.zeros(size, 'uint8').free(), batch)];
    yield [`toDevice and free: ${label}`, quick(() => cuda.toDevice(host).free(), batch)];
    yield [`pinned and free: ${label}`, quick(() => cuda.pinned(size, 'uint8').free())];
    yield [`copyFrom: ${label}`, quick(() => first.copyFrom(second), batch)];
    yield [`copyFrom, unaligned: ${label}`, quick(() => to.copyFrom(from), batch)];
    yield [read, await quickAsync(() => first.fill(1).read({ into: host }))];
    yield [`fill and readSync: ${label}`, quick(() => first.fill(1).readSync({ into: host })), read];
    yield [
      `fill and copy to pinned: ${label}`,
      quick(() => pinned.copyFrom(first.fill(1)), { finish: wait }),
      read,
    ];
    yield [write, quick(() => first.fill(1).write(host), { finish: wait })];
    yield [
      `fill and copy from pinned: ${label}`,
      quick(() => first.fill(1).copyFrom(pinned), { finish: wait }),
      write,
    ];
    for (const array of [first, second, pinned]) array.free();
  }

  const array = cuda.zeros([64, 64], 'float32');
  yield ['alloc and drop: 7 B', quick(() => cuda.alloc(7, 'uint8'), { calls: 5000 }), 'alloc and free: 7 B'];
  yield ['subarray', onHost(() => array.subarray(1, 9))];
  yield ['reshape', onHost(() => array.reshape([32, 128]))];
  yield ['reshape with -1', onHost(() => array.reshape([-1, 128])), 'reshape'];
  yield ['view', onHost(() => array.view('uint8'))];
  yield ['overlaps', onHost(() => array.overlaps(array))];

  const allocate = (i) => cuda.alloc(1 + ((i * 7919) % 65536), 'uint8');
  const live = Array.from({ length: plan.live }, (_, i) => allocate(i));
  let turn = 0;
  const replace = () => {
    const index = (turn * 31) % live.length;
    live[index].free();
    live[index] = allocate(turn++);
  };
  yield ['alloc and free among many live arrays', onHost(replace)];
  for (const item of live) item.free();
}

function* fills() {
  for (const [dtype, length] of Object.entries(plan.fills)) {
    const large = cuda.alloc(length, dtype);
    const tiny = large.subarray(0, 3);
    yield [`fill ${dtype}: tiny`, queueing(() => tiny.fill(3))];
    yield [`fill ${dtype}: large`, quick(() => large.fill(3), { calls: 5, finish: wait })];
    large.free();
  }
}

async function* ordering(module) {
  const [other, start, end] = [cuda.createStream(), cuda.createEvent(), cuda.createEvent()];
  const [array, roundTrips] = [cuda.zeros(1, 'int32'), { calls: 50 }];
  yield ['createStream and free', quick(() => cuda.createStream().free(), { calls: 20 })];
  yield ['createEvent and free', onHost(() => cuda.createEvent().free())];
  yield ['record', queueing(() => start.record())];
  yield ['record and waitFor', queueing(() => (end.record(), other.waitFor(end)))];
  yield ['record and wait', await quickAsync(() => (end.record(), end.synchronize()), roundTrips)];
  yield ['elapsedSince', onHost(() => end.elapsedSince(start))];
  const idle = 'synchronizeSync, idle';
  yield [idle, onHost(wait)];
  for (const [name, target] of Object.entries({ device: cuda, stream: other, array })) {
    yield [`${name}.synchronize, idle`, await quickAsync(() => target.synchronize(), roundTrips), idle];
  }
  yield ['memoryInfo', quick(() => cuda.device().memoryInfo(), { calls: 20 })];
  yield ['limits', onHost(() => cuda.device().limits)];
  let turn = 0;
  yield ['setLimits', quick(() => cuda.device().setLimits({ stackSize: turn++ % 2 ? 1024 : 1280 }))];
  cuda.device().setLimits({ stackSize: 1024 });
  yield ['ready, once started', await quickAsync(() => cuda.device().ready(), roundTrips)];

  const [four, values] = [module.getFunction('four'), fourValues()];
  for (const length of plan.graphs) {
    const capture = () => cuda.capture(() => Array.from({ length }, () => four.launchKernel(1, 32, values)));
    yield [`capture and free: a graph of ${length}`, quick(() => capture().free())];
    const graph = capture();
    yield [`replay and wait: a graph of ${length}`, quick(() => graph.launch(), { finish: wait })];
  }
}

function timeInWorker({ count, arrived }) {
  const [four, values] = [cuda.compileSync(SOURCE, OPTIONS).getFunction('four'), fourValues()];
  const host = new Uint8Array(plan.sizes['3 MB']).fill(1);
  const array = cuda.toDevice(host);
  const steps = [
    () => time(() => four.launchKernel(1, 32, values), { calls: 200, reset: wait, warmUp: 30 }),
    () => time(() => array.fill(1).write(host), { finish: wait }),
  ];
  return steps.map((step, index) => {
    // The workers start each step together.
    Atomics.add(arrived, index, 1);
    while (Atomics.load(arrived, index) < count);
    return step();
  });
}

async function* workers() {
  for (const count of [1, 4]) {
    const options = { workerData: { count, arrived: new Int32Array(new SharedArrayBuffer(8)) } };
    const messages = Array.from({ length: count }, () => once(new Worker(__filename, options), 'message'));
    const times = await Promise.all(messages);
    const typical = (step) => median(times.map(([steps]) => steps[step]));
    yield [`launch, workers: ${count}`, typical(0), 'launch: 4 values'];
    yield [`fill and write 3 MB, workers: ${count}`, typical(1), 'fill and write: 3 MB'];
  }
}

function* withNvcc() {
  const [compile, start] = [() => cuda.compileSync(SOURCE, { compiler: 'nvcc' }).free(), performance.now()];
  try {
    compile();
  } catch (error) {
    if (error.code === 'NVCC_NOT_FOUND') return;
    throw error;
  }
  yield ['compile with nvcc, not cached', (performance.now() - start) * 1000];
  yield ['compile with nvcc, cached', quick(compile), 'compile with nvcc, not cached'];
}

async function* starts() {
  await sleep(100);
  const before = process.cpuUsage();
  await sleep(250);
  const { user, system } = process.cpuUsage(before);
  yield ['CPU time in 250 ms at rest', user + system];

  const script = `
    const start = performance.now();
    const cuda = require('..');
    cuda.compileSync(${JSON.stringify(SOURCE)}).getFunction('none').launchKernel(1, 1);
    cuda.zeros(1, 'float32').readSync();
    (performance.now() - start) * 1000`;
  const start = () => Number(execFileSync(process.execPath, ['-p', script], { cwd: __dirname, env }));
  const cache = fs.mkdtempSync(path.join(os.tmpdir(), 'napi-cuda-cache-'));
  const env = Object.assign(process.env, { NAPI_CUDA_CACHE: cache });
  const cold = 'cold start: load, compile, launch, read';
  yield [cold, start()];
  yield ['the same with the compile cached', start(), cold];

  let fresh = 0;
  yield ['compile, not cached', quick(() => cuda.compileSync(`${SOURCE}\n__device__ int fresh${fresh++};`))];
  yield ['compile, cached', quick(() => cuda.compileSync(SOURCE).free()), 'compile, not cached'];
  const ptx = Buffer.from('.version 8.0\n.target sm_52\n.address_size 64\n.visible .entry none() { ret; }\n');
  yield ['loadModule: PTX', quick(() => cuda.loadModuleSync(ptx).free())];
  yield* withNvcc();
  fs.rmSync(cache, { recursive: true });
}

async function main() {
  const { cupy = {} } = runPeer('width.py', { input: plan });
  const module = cuda.compileSync(SOURCE, OPTIONS);
  const groups = {
    Launches: launches,
    Arrays: arrays,
    [`Fills of 3 elements and of ${Object.keys(plan.sizes).at(-1)}`]: fills,
    'Streams, events and graphs': ordering,
    "One call in each of several workers, beside one thread of CuPy's": workers,
    'Resting and starting': starts,
  };
  const all = [];
  for (const [title, group] of Object.entries(groups)) {
    const rows = [];
    for await (const [name, ours, peer = name] of group(module)) {
      rows.push([name, ours, cupy[peer], speedUp(ours, cupy[peer])]);
    }
    printTable(`${title} (µs)`, ['call', 'napi-cuda', 'CuPy', 'vs CuPy'], rows);
    all.push(...rows.map((row) => row.slice(0, 3)));
  }
  printWorstGaps(all, ['CuPy']);
}

if (isMainThread) main();
else parentPort.postMessage(timeInWorker(workerData));
