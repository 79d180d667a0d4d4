'use strict';

// Mixed, checked work from four workers, which fails unless host memory, device memory and the number of
// threads stay flat. Usage: node benches/soak.js [seconds]

const assert = require('node:assert/strict');
const { once } = require('node:events');
const fs = require('node:fs');
const { setTimeout: sleep } = require('node:timers/promises');
const { Worker, isMainThread, workerData } = require('node:worker_threads');
const cuda = require('..');
const { random } = require('../examples/tracks/random');
const { median, printTable } = require('./harness');
const { joinAlone } = require('./width/rank');

const WORKERS = 4;
const SAMPLES = 400;
const MIB = 2 ** 20;
const [STOP, ROUNDS] = [0, 1];

const SOURCE = `
  struct Term { int* target; short amount; };
  __global__ void add(int* x, int n) { x[threadIdx.x] += n; }
  __global__ void addTerms(const Term* terms) { atomicAdd(terms[threadIdx.x].target, terms[threadIdx.x].amount); }
  __global__ void paint(cudaSurfaceObject_t surface, int n) { surf2Dwrite(n, surface, 0, 0); }
  __global__ void sample(cudaTextureObject_t texture, int* x) { *x = tex2D<int>(texture, -5, -5); }`;
const OPTIONS = { structs: { Term: ['target', 'amount'] } };
const FOREIGN_LENGTH = 100_000;

// Each gives an array whose first element should be `value`. What is not freed is left to the collector.
const activities = [
  function launchOnStreams({ add, next, value }) {
    const array = cuda.zeros(next.int(1, 100_000), 'int32');
    const streams = [undefined, cuda.createStream(), cuda.createStream()];
    for (let i = 0; i < value; i++) add.launchKernel(1, 1, [array, 1], { stream: next.pick(streams) });
    streams[1].free();
    return array;
  },
  async function transfer({ next, value }) {
    const host = new Int32Array(2 ** next.int(0, 21) + 1).fill(value);
    const array = cuda.toDevice(host);
    const copy = await array.read();
    assert.equal(copy.at(-1), value);
    return array.fill(0).write(copy);
  },
  function replayGraph({ add, value }) {
    const array = cuda.zeros(1, 'int32');
    const packed = add.packArguments([array, 1]);
    const graph = cuda.capture(() => add.launchKernel(1, 1, packed));
    for (let i = 0; i < value; i++) graph.launch();
    return array;
  },
  async function copyPinned({ next, value }) {
    const pinned = cuda.pinned(next.int(1, 50_000), 'int32');
    pinned.host.fill(value);
    const array = cuda.alloc(pinned.length, 'int32').copyFrom(pinned);
    const event = cuda.createEvent();
    event.record();
    await event.synchronize();
    return array;
  },
  async function loadModule({ value }) {
    const array = cuda.zeros(1, 'int32');
    const add = (await cuda.compile(SOURCE)).getFunction('add', { signature: ['int*', 'int'] });
    add.launchKernel(1, 1, [array, value]);
    return array;
  },
  function transform({ value }) {
    // The first frequency is the sum.
    const ones = cuda.alloc(value, 'float32').fill(1.01);
    return cuda.fft.ifftshift(cuda.fft.fftshift(cuda.fft.fft(ones))).astype('int32');
  },
  async function findLine({ next, value }) {
    const [width, height] = [next.int(100, 400), next.int(40, 300)];
    const data = new Uint8Array(width * height).fill(255, value * width, (value + 1) * width);
    const [line] = await cuda.hough.lines({ data, width, height }, { threshold: width / 2 });
    return cuda.toDevice(Int32Array.of(Math.round(line.rho)));
  },
  function launchBurst({ add, next, value }) {
    const [array, pairs] = [cuda.zeros(1, 'int32'), next.int(1, 100)];
    for (let i = 0; i < 2 * pairs; i++) add.launchKernel(1, 1, [array, i % 2 ? 1 : -1]);
    add.launchKernel(1, 1, [array, value]);
    return array;
  },
  function openShared({ value }) {
    const array = cuda.alloc(1000, 'int32').fill(value);
    const opened = cuda.open(array.share());
    array.free();
    return opened;
  },
  function copyThroughTexture({ next, value }) {
    const array = cuda.alloc([next.int(1, 200), next.int(1, 200)], 'int32').fill(value);
    const texture = cuda.createTexture(array);
    array.fill(0).copyFrom(texture);
    if (next() < 0.5) texture.free();
    return array;
  },
  function transposeAndSum({ next, value }) {
    const ones = cuda.alloc([value, next.int(2, 300)], 'float32').fill(1);
    return ones.transpose().reduce('sum', { axis: 1 }).astype('int32');
  },
  function paintAndSample({ module, next, value }) {
    const array = cuda.zeros([next.int(1, 50), next.int(1, 50)], 'int32');
    const texture = cuda.createTexture(array);
    module.getFunction('paint').launchKernel(1, 1, [texture.surface, value]);
    module.getFunction('sample').launchKernel(1, 1, [texture, array]);
    return array;
  },
  function packStructs({ module, value }) {
    const [target, { pack, unpack }] = [cuda.zeros(1, 'int32'), module.getStruct('Term')];
    const bytes = pack(Array(value).fill({ target, amount: 1 }));
    assert.equal(unpack(bytes).at(-1).amount, 1);
    module.getFunction('addTerms').launchKernel(1, value, [cuda.toDevice(bytes)]);
    // Its address has been packed, so the collector would leave it.
    const array = target.astype('int32');
    target.free();
    return array;
  },
  function pasteAndFind({ next, value }) {
    const dtype = next.pick(['bfloat16', 'float8_e4m3', 'float8_e5m2']);
    const canvas = cuda.zeros([next.int(2, 200), 40], dtype);
    canvas.copyFrom(cuda.alloc([1, 1], dtype).fill(3), { at: [1, value + 1] });
    return canvas
      .slice([
        [1, 2],
        [1, 40],
      ])
      .reduce('argmax')
      .astype('int32')
      .reshape([-1]);
  },
  function transformColumns({ next, value }) {
    const ones = cuda.alloc([value, next.int(1, 4)], 'float32').fill(1.01);
    return cuda.fft.rfft(ones, { axes: 0, shape: next.pick([32, 48]) }).astype('int32');
  },
  async function findCircle({ value }) {
    const [side, x] = [96, 32 + value];
    const inside = (_, i) => (Math.hypot((i % side) - x, Math.floor(i / side) - 48) < 20 ? 4000 : 500);
    const image = { data: Uint16Array.from({ length: side * side }, inside), width: side, height: side };
    const grey = cuda.hough.grey(image, { range: 'auto', blur: 1 });
    const [circle] = await cuda.hough.circles(grey, { method: 'fitted' });
    return cuda.toDevice(Int32Array.of(Math.round(circle.x) - 32));
  },
  async function findTrack({ value }) {
    const arcs = Float32Array.from({ length: 10 + value }, (_, i) => 10 + 2 * i);
    const hits = {
      x: arcs.map((s) => 200 * Math.sin(s / 200)),
      y: arcs.map((s) => 200 - 200 * Math.cos(s / 200)),
      z: arcs.map((s) => 3 + 0.5 * s),
    };
    const detector = { field: 2, sigmaXY: 0.03, sigmaZ: 0.03, material: 0.01, minHits: 8 };
    const { hitCount } = await cuda.hough.tracks(hits, { ...detector, search: { z0: [2, 4] } });
    return cuda.toDevice(Int32Array.of(hitCount[0] - 10));
  },
  function refuseBadInput({ add, value }) {
    const array = cuda.alloc(1, 'int32').fill(value);
    assert.throws(() => add.launchKernel(1, 1, [array, 0.5]), RangeError);
    return array;
  },
];

/** The driver is the other library. It allocates once, since its `free` waits for the whole GPU. */
function libraryActivities() {
  const driver = require('./peers/driver');
  const address = driver.allocate(4 * FOREIGN_LENGTH);
  return [
    function copyWrapped({ add, next, value }) {
      const wrapped = cuda.device().wrap(address, next.int(1, FOREIGN_LENGTH), 'int32');
      const array = cuda.alloc(wrapped.length, 'int32');
      add.launchKernel(1, 1, [wrapped.fill(value - 1), 1]);
      driver.copy(array, wrapped, { stream: next() < 0.5 ? cuda.createStream() : undefined });
      if (next() < 0.5) wrapped.free();
      return array;
    },
  ];
}

async function communicatorActivities() {
  let communicator = await joinAlone();
  async function communicate({ next, value }) {
    // Joining is slow, so it is rare.
    if (next() < 0.005) {
      communicator.free();
      communicator = await joinAlone();
    }
    const array = cuda.alloc(next.int(1, 100_000), 'int32').fill(value);
    const total = communicator.allReduce(array, { op: next.pick(['sum', 'product', 'min', 'max']) });
    const sent = communicator.broadcast(communicator.allGather(communicator.reduceScatter(total)));
    array.fill(0);
    communicator.group(() => [communicator.send(sent, 0), communicator.receive(array, 0)]);
    return array;
  }
  return communicator ? [communicate] : [];
}

async function work({ seed, counters }) {
  const next = random(seed);
  const module = await cuda.compile(SOURCE, OPTIONS);
  const add = module.getFunction('add');
  if (cuda.device().kind === 'gpu')
    activities.push(...libraryActivities(), ...(await communicatorActivities()));
  while (!Atomics.load(counters, STOP)) {
    const value = next.int(1, 30);
    const array = await next.pick(activities)({ module, add, next, value });
    assert.equal((await array.subarray(0, 1).read())[0], value);
    if (next() < 0.5) array.free();
    Atomics.add(counters, ROUNDS, 1);
  }
}

// Use rises and falls with each collection, so `slack` allows for where in that cycle the samples fell.
const gauges = [
  { name: 'host memory (MiB)', slack: 64, read: () => process.memoryUsage.rss() / MIB },
  {
    // What the driver has left also shows leaked modules, graphs and streams. The CPU device's is the host's.
    name: 'device memory (MiB)',
    slack: 64,
    read: () => (cuda.device().totalMemory - cuda.device().memoryInfo().free) / MIB,
    absent: cuda.device().kind === 'cpu',
  },
  {
    name: 'threads',
    slack: 4,
    read: () => fs.readdirSync('/proc/self/task').length,
    absent: process.platform !== 'linux',
  },
].filter(({ absent }) => !absent);

async function main(seconds) {
  // A worker's `process.env` is a copy, which NCCL does not see.
  process.env.NCCL_SOCKET_IFNAME = 'lo';
  const counters = new Int32Array(new SharedArrayBuffer(8));
  const exits = Array.from({ length: WORKERS }, (_, seed) =>
    once(new Worker(__filename, { workerData: { seed, counters } }), 'exit'),
  );
  const samples = [];
  for (let i = 0; i < SAMPLES; i++) {
    await sleep((seconds * 1000) / SAMPLES);
    samples.push(gauges.map(({ read }) => read()));
  }
  Atomics.store(counters, STOP, 1);
  await Promise.all(exits);

  const rows = gauges.map(({ name, slack }, gauge) => {
    const values = samples.map((sample) => sample[gauge]);
    const quarters = [0, 1, 2, 3].map((i) =>
      median(values.slice((i * SAMPLES) / 4, ((i + 1) * SAMPLES) / 4)),
    );
    // The first quarter fills pools and caches.
    const isFlat = quarters[3] <= quarters[1] * 1.1 + slack;
    if (!isFlat) process.exitCode = 1;
    return [name, ...quarters, Math.max(...values), isFlat ? 'flat' : 'GROWS'];
  });
  printTable(
    `${counters[ROUNDS]} checked rounds from ${WORKERS} workers in ${seconds} s: the median of each quarter`,
    ['gauge', '1st', '2nd', '3rd', '4th', 'peak', 'verdict'],
    rows,
  );
}

if (isMainThread) {
  // On a GPU, the C allocator's arenas take over a minute to fill with what NCCL frees.
  const seconds = Number(process.argv[2] ?? 300);
  if (!(seconds > 0 && seconds < Infinity)) {
    console.error(`soak: the duration needs a positive number of seconds, got ${process.argv[2]}`);
    process.exit(2);
  }
  main(seconds);
} else {
  work(workerData);
}
