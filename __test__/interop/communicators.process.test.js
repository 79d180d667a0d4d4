'use strict';

const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const cuda = require('../..');
const { expectError, expectRejection, runNode, runNodeCleanly } = require('../support');
const { hasNccl, joinAlone } = require('../support/nccl');

const id = Buffer.alloc(128);

test('without NCCL, the error says how to get it', async () => {
  const script = (cuda) =>
    Promise.resolve()
      .then(cuda.communicatorId)
      .catch(({ code, message }) => ({ code, message }));
  const { result } = await runNodeCleanly(script, {
    env: { NAPI_CUDA_NCCL: path.join(os.tmpdir(), 'absent') },
  });
  expect(result).toEqual({ code: 'NCCL_NOT_FOUND', message: expect.stringContaining('setup --nccl') });
});

test.each([
  [{ id: 'abc', rank: 0, size: 1 }, TypeError, 'id'],
  [{ id: id.subarray(1), rank: 0, size: 1 }, RangeError, 'id'],
  [{ id, rank: 2, size: 2 }, RangeError, 'rank'],
  [{ id, rank: 0, size: 0 }, RangeError, 'size'],
  [{ id, size: 1 }, TypeError, 'rank'],
  [{ id, rank: 0, size: 1, timeout: 0 }, RangeError, 'timeout'],
  [{ id, rank: 0, size: 1, ranks: 1 }, TypeError, 'ranks'],
])('bad options %# are refused', (options, ErrorClass, name) =>
  expectRejection(cuda.device().createCommunicator(options), ErrorClass, name),
);

/** Resolves when all the running ranks have reached the same point. It runs in a rank, and uses no NCCL. */
async function meetAt(point, { folder, rank, running }) {
  const [fs, { setTimeout: sleep }] = [require('node:fs'), require('node:timers/promises')];
  fs.writeFileSync(`${folder}/${point}-${rank}`, '');
  while (fs.readdirSync(folder).filter((name) => name.startsWith(point)).length < running) await sleep(5);
}

/** Runs `fn(cuda, communicator, meet)` in a process for each of the first `running` ranks, all on this machine. */
async function onRanks(fn, { size = 2, running = size, timeout } = {}) {
  const options = JSON.stringify({ id: cuda.communicatorId().toString('hex'), size, timeout });
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'napi-cuda-ranks-'));
  // The ranks meet before they join, so that a slow start does not count towards the timeout.
  const script = (rank) => `
    const [cuda, options] = [require('./'), ${options}];
    const meet = (point) => (${meetAt})(point, ${JSON.stringify({ folder, rank, running })});
    let ticks = 0;
    cuda.device().ready()
      .then(() => meet('started'))
      .then(() => setInterval(() => ticks++, 10).unref())
      .then(() => cuda.device().createCommunicator({ ...options, id: Buffer.from(options.id, 'hex'), rank: ${rank} }))
      .then((communicator) => (${fn})(cuda, communicator, meet))
      .catch(({ code, message }) => ({ code, message, ticks }))
      .then((result) => require('node:fs').writeSync(3, JSON.stringify(result)));`;
  // NCCL takes two ranks on one GPU only if it believes that they are on two hosts.
  const start = (_, rank) => runNode(script(rank), { env: { NCCL_HOSTID: `host${rank}` }, timeout: 60_000 });
  const outcomes = await Promise.all(Array.from({ length: running }, start));
  fs.rmSync(folder, { recursive: true });
  return outcomes;
}

const cleanResults = (outcomes) =>
  outcomes.map(({ code, result, stderr }) => (code === 0 ? result : { code, stderr }));

(hasNccl() ? describe : describe.skip)('with NCCL', () => {
  // Jest's `process.env` is a copy, so this reaches only the ranks. The id's own socket takes any interface.
  beforeAll(() => {
    process.env.NCCL_SOCKET_IFNAME = 'lo';
  });

  test.concurrent('two ranks do each collective, in order with their launches', async () => {
    const outcomes = await onRanks(async (cuda, communicator) => {
      const { rank } = communicator;
      const mine = () => cuda.toDevice(Int32Array.of(1 + rank, 10, 100 * (2 - rank), 4));
      const add = cuda.compileSync('__global__ void add(int* x) { x[threadIdx.x] += 1; }').getFunction('add');
      const [looped, stream] = [mine(), cuda.createStream()];
      const step = (options) => {
        for (let i = 0; i < 20; i++) add.launchKernel(1, 4, [looped], options);
        communicator.allReduce(looped, { out: looped, op: 'max' });
      };
      step({ stream });
      const graph = cuda.capture(step);
      [1, 2].forEach(() => graph.launch());

      const whole = cuda.zeros([2, 4], 'int32');
      const results = {
        ...Object.fromEntries(
          ['sum', 'product', 'min'].map((op) => [op, communicator.allReduce(mine(), { op })]),
        ),
        complex: communicator.allReduce(cuda.alloc(1, 'complex64').fill([1, rank])),
        broadcast: communicator.broadcast(mine(), { root: 1 }),
        gathered: communicator.allGather(cuda.toDevice(Int16Array.of(rank, 7))),
        inPlace: communicator.allGather(whole.subarray(rank, rank + 1).fill(1 + rank), { out: whole }),
        scattered: communicator.reduceScatter(mine()),
        swapped: communicator.group(() => {
          const received = communicator.receive(cuda.alloc(4, 'int32'), 1 - rank);
          const sent = mine();
          communicator.send(sent, 1 - rank);
          sent.free();
          return received;
        }),
        looped,
        large: communicator.allReduce(cuda.alloc(2 ** 22, 'float32').fill(1 + rank)).subarray(-1),
      };
      for (const name in results) results[name] = [...(await results[name].read())];
      return results;
    });
    const common = {
      sum: [3, 20, 300, 8],
      product: [2, 100, 20000, 16],
      min: [1, 10, 100, 4],
      complex: [2, 1],
      broadcast: [2, 10, 100, 4],
      gathered: [0, 7, 1, 7],
      inPlace: [1, 1, 1, 1, 2, 2, 2, 2],
      looped: [62, 70, 260, 64],
      large: [3],
    };
    expect(cleanResults(outcomes)).toEqual([
      { ...common, scattered: [3, 20], swapped: [2, 10, 100, 4] },
      { ...common, scattered: [300, 8], swapped: [1, 10, 200, 4] },
    ]);
  });

  test.concurrent('a rank that never joins rejects the promise, while timers run', async () => {
    const [outcome] = cleanResults(await onRanks(() => 'joined', { running: 1, timeout: 2000 }));
    expect(outcome).toMatchObject({ code: 'NCCL_TIMEOUT', message: expect.stringContaining('2000 ms') });
    expect(outcome.ticks).toBeGreaterThan(20);
  });

  test.concurrent.each([
    ['dies', "process.kill(process.pid, 'SIGKILL')"],
    ['stops taking part', 'await new Promise((resolve) => setTimeout(resolve, 13_000))'],
  ])('a rank that %s rejects the promises of the other, whose GPU goes on working', async (_, failure) => {
    const script = `async (cuda, communicator, meet) => {
      const array = cuda.zeros(1, 'int32');
      await communicator.allReduce(array).read();
      // NCCL's abort does not return while such a graph exists.
      globalThis.graph = cuda.capture(() => communicator.allReduce(array));
      // The failure comes once the promises are pending. Any earlier, a call would rightly throw instead.
      if (communicator.rank === 1) return (await meet('pending'), ${failure}, 'left');
      const reduce = () => communicator.allReduce(array).read();
      const waits = Promise.allSettled([reduce(), reduce(), cuda.synchronize()]);
      await meet('pending');
      const codes = (await waits).map(({ reason }) => reason?.code);
      await Promise.resolve().then(() => communicator.allReduce(array)).catch((error) => codes.push(error.code));
      return { codes, value: (await array.fill(7).read())[0] };
    }`;
    const [outcome] = cleanResults(await onRanks(script, { timeout: 10_000 }));
    expect(outcome).toEqual({ codes: Array(4).fill(expect.stringMatching(/^NCCL_/)), value: 7 });
  });

  test('bad input is refused, and the communicator goes on working', async () => {
    const alone = await joinAlone();
    const [array, other, stream] = [
      cuda.toDevice(Int32Array.of(1, 2)),
      cuda.zeros(2, 'int32'),
      cuda.createStream(),
    ];
    expect([alone.rank, alone.size, alone.device]).toEqual([0, 1, cuda.device()]);
    expectError(() => alone.allReduce(array, { op: 'mean' }), TypeError, 'allReduce', 'op');
    expectError(() => alone.allReduce(array, { root: 0 }), TypeError, 'root');
    expectError(() => alone.allReduce(array.view('int16')), TypeError, 'int16');
    expectError(() => alone.allReduce(array.view('complex64'), { op: 'max' }), TypeError, 'complex');
    expectError(() => alone.allReduce(array, { out: other.view('uint32') }), TypeError, 'out');
    expectError(() => alone.allGather(array, { out: cuda.alloc(3, 'int32') }), RangeError, 'out', '2');
    expectError(() => alone.allGather(cuda.device('cpu').alloc(1, 'int8')), 'DEVICE_MISMATCH');
    const wide = cuda.zeros(3, 'int32');
    expectError(() => alone.allReduce(wide.subarray(1), { out: wide.subarray(0, 2) }), RangeError, 'overlap');
    expectError(() => alone.broadcast(array, { root: 1 }), RangeError, 'root');
    expectError(() => alone.send(array, 0), RangeError, 'group');
    expectError(() => alone.group(() => alone.receive(other, 0).fill(1)), 'NCCL_INVALID_USAGE');
    expectError(
      () => alone.group(() => [alone.send(array, 0), alone.receive(other, 0, { stream })]),
      RangeError,
      'stream',
    );
    const inPlace = () => alone.allReduce(other, { out: other });
    expectError(() => alone.group(() => alone.allReduce(inPlace())), 'NCCL_INVALID_USAGE', 'at once');
    expectError(() => cuda.capture(() => alone.group(() => inPlace().fill(1))), 'NCCL_INVALID_USAGE');
    expectError(() => alone.group(async () => {}), TypeError, 'synchronous');

    alone.group(() => [alone.send(array, 0), alone.group(() => alone.receive(other, 0))]);
    expect([...(await other.read())]).toEqual([1, 2]);
    expect(alone.allReduce(array.subarray(0, 0)).shape).toEqual([0]);
    alone.free();
    expectError(() => alone.allReduce(array), 'USE_AFTER_FREE');
  });
});
