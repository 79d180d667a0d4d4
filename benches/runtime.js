'use strict';

// Launches, waits, graphs, allocation and copies, beside plain C, CuPy, cuda.core and PyTorch.

const { execFileSync } = require('node:child_process');
const { randomBytes } = require('node:crypto');
const fs = require('node:fs');
const path = require('node:path');
const cuda = require('..');
const { format, median, printTable, requirePeer, runPeer, speedUp, time, timeAsync } = require('./harness');

const SOURCE = fs.readFileSync(path.join(__dirname, 'peers/saxpy.cuh'), 'utf8');
const SIZES = [12, 14, 16, 18, 20, 21, 22, 23, 24, 26, 28].map((power) => 2 ** power);

const WARM_UP_TURNS = 40;
const TURNS = 200;

const wait = () => cuda.synchronizeSync();

/** A launch drifts by as much as we add to it, so C and each form take turns, a batch at a time. */
function timeInTurns(forms) {
  const timeBatch = (launch) => () => {
    const start = performance.now();
    for (let i = 0; i < 500; i++) launch();
    const elapsed = performance.now() - start;
    wait();
    return (elapsed * 1000) / 500;
  };
  const batches = Object.entries(forms).map(([name, launch]) => [name, timeBatch(launch)]);
  batches.push(['plain', requirePeer('launch.cu', ['-lcuda'])]);
  const turns = Array.from({ length: WARM_UP_TURNS + TURNS }, () => batches.map(([, batch]) => batch?.()));
  const medianOf = (column) => median(turns.slice(WARM_UP_TURNS).map((turn) => turn[column]));
  return Object.fromEntries(batches.map(([name], column) => [name, medianOf(column)]));
}

async function timeLaunches() {
  const saxpy = cuda.compileSync(SOURCE).getFunction('saxpy');
  const [x, y] = [cuda.zeros(256, 'float32'), cuda.zeros(256, 'float32')];
  const packed = saxpy.packArguments([256, 2, x, y]);
  [256, 2, x, y].forEach((value, index) => saxpy.setArg(index, value));
  const launch = () => saxpy.launchKernel(1, 256, [256, 2, x, y]);
  const graph = cuda.capture(() => Array.from({ length: 1000 }, launch));
  const roundTrips = { calls: 100, warmUp: 40 };
  return {
    ...timeInTurns({
      values: launch,
      packed: () => saxpy.launchKernel(1, 256, packed),
      packed3d: () => saxpy.launchKernel([1, 1, 1], [256, 1, 1], packed),
      stored: () => saxpy.launchKernel(1, 256),
    }),
    awaited: await timeAsync(() => (launch(), cuda.synchronize()), roundTrips),
    blocking: time(() => (launch(), wait()), roundTrips),
    graph: time(() => graph.launch(), { finish: wait }) / 1000,
  };
}

async function timeCopies(size) {
  const host = Buffer.alloc(size, randomBytes(65537));
  const array = cuda.toDevice(host);
  const into = new Uint8Array(size);
  const limits = { milliseconds: 80, warmUp: 5000 };
  const times = {
    write: time(() => array.write(host), { finish: wait, ...limits }),
    readSyncInto: time(() => array.readSync({ into }), limits),
    readInto: await timeAsync(() => array.read({ into }), limits),
    readSync: time(() => array.readSync(), limits),
    read: await timeAsync(() => array.read(), limits),
  };
  if (!host.equals(into)) throw new Error(`${size} bytes did not come back as they were sent`);
  array.free();
  return times;
}

function timeRequire() {
  // Node loads `performance` on first use, which is no cost of the package.
  const script = `performance.now(); const start = performance.now(); require('..'); performance.now() - start`;
  const once = () => Number(execFileSync(process.execPath, ['-p', script], { cwd: __dirname }));
  return median(Array.from({ length: 7 }, once)) * 1000;
}

function printCalls(ours, c, python) {
  const row = (label, time, key, target, plain = c[key]) => {
    const peers = ['cupy', 'cuda.core', 'torch'].map((peer) => python[peer]?.[key]);
    return [label, time, plain, ...peers, time - plain, speedUp(time, ...peers), target];
  };
  printTable(
    'Calls (µs)',
    ['work', 'napi-cuda', 'C', 'CuPy', 'cuda.core', 'PyTorch', 'over C', 'vs best Python', 'target'],
    [
      row('queue a launch: values', ours.values, 'launch', '0.45 over C', ours.plain),
      row('queue a launch: Buffer', ours.packed, 'launch', '0.45 over C', ours.plain),
      row('the same, grid and block as arrays', ours.packed3d, 'launch', '0.45 over C', ours.plain),
      row('queue a launch: setArg', ours.stored, 'launch', '0.45 over C', ours.plain),
      ['the launch from C in a process of its own', undefined, c.launch],
      row('launch and await', ours.awaited, 'launch and wait', '11'),
      row('launch and block', ours.blocking, 'launch and wait'),
      row('replay a graph of 1,000, each', ours.graph, 'graph', '5% over C'),
      row('allocate and free 1 MiB', ours.allocate, 'allocate', '2x CuPy'),
      row('load the package', ours.load, 'load', '15,000'),
      row('compile a small kernel, cached', ours.compile, 'compile', '2,000'),
    ],
  );
}

/** `forms` maps each heading to its key in `copies`. The first is compared with the peers. */
function printCopies({ title, forms, key, limitKey = key, target }, copies, c, python) {
  const rows = SIZES.map((size, index) => {
    const ours = Object.values(forms).map((form) => copies[index][form]);
    const peers = ['cupy', 'torch'].map((peer) => python[peer]?.[`${key} ${size}`]);
    const rates = [...ours, c[`${limitKey} ${size}`], ...peers].map((time) => format(size / time / 1000));
    const label = size < 2 ** 20 ? `${size / 2 ** 10} KiB` : `${size / 2 ** 20} MiB`;
    return [label, ours[0], ...rates, speedUp(ours[0], ...peers), size === SIZES.at(-1) ? target : '1x'];
  });
  const header = ['size', 'µs', ...Object.keys(forms), 'C, pinned', 'CuPy', 'PyTorch', 'vs best', 'target'];
  printTable(`${title} (GB/s)`, header, rows);
}

async function main() {
  // The peers go first, while this process holds nothing on the GPU.
  const args = SIZES.map(String);
  const python = runPeer('runtime.py', { args });
  const c = runPeer('runtime.cu', { args, flags: ['-lcuda'] });

  const ours = {
    ...(await timeLaunches()),
    allocate: time(() => cuda.alloc(2 ** 20, 'uint8').free(), { calls: 500, warmUp: 100 }),
    load: timeRequire(),
    compile: time(() => cuda.compileSync(SOURCE).getFunction('saxpy')),
  };
  printCalls(ours, c, python);

  const copies = [];
  for (const size of SIZES) copies.push(await timeCopies(size));
  for (const table of [
    {
      title: 'Upload from a typed array, and wait',
      forms: { write: 'write' },
      key: 'upload',
      target: '3.5x',
    },
    {
      title: 'Download into a typed array',
      forms: { readSync: 'readSyncInto', read: 'readInto' },
      key: 'download',
      target: '2.2x',
    },
    {
      title: 'Download into a new array',
      forms: { read: 'read', readSync: 'readSync' },
      key: 'download new',
      limitKey: 'download',
      target: '4x',
    },
  ]) {
    printCopies(table, copies, c, python);
  }
}

main();
