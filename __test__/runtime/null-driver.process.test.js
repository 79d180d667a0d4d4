'use strict';

// The GPU backend on a driver that needs no GPU.

const fs = require('node:fs');
const path = require('node:path');
const { runNodeCleanly } = require('../support');
const { buildDriver } = require('../support/driver');

const linuxTest = process.platform === 'linux' ? test : test.skip;

function runOnNullDriver(script, settings, input) {
  const { env } = buildDriver(fs.readFileSync(path.join(__dirname, 'null-driver.c'), 'utf8'));
  return runNodeCleanly(script, { input, env: { ...env, NAPI_CUDA_DEVICE: 'gpu', ...settings } });
}

linuxTest("without memory pools, wrap() tells another thread's array from foreign memory", async () => {
  const { result } = await runOnNullDriver(async (cuda) => {
    const { Worker } = require('node:worker_threads');
    const wrapElsewhere = (address) => {
      const source = `require('./').device().wrap(${address}n, 1, 'int32')`;
      return require('node:events')
        .once(new Worker(source, { eval: true }), 'exit')
        .then(
          () => 'wrapped',
          (error) => error.message,
        );
    };
    const [small, large] = [1, 2 ** 22].map((length) => cuda.alloc(length, 'int32').address);
    return Promise.all([small, large + 4n, 2n ** 40n].map(wrapElsewhere));
  });
  const refusal = expect.stringContaining('share()');
  expect(result).toEqual([refusal, refusal, 'wrapped']);
});

linuxTest(
  "a kernel's first launch, which may block, stays off the main thread after a capture too",
  async () => {
    const { stdout } = await runOnNullDriver((cuda) => {
      const ptx = '.version 7.0\n.target sm_70\n.address_size 64\n.visible .entry step() { ret; }';
      const step = cuda.loadModuleSync(Buffer.from(ptx)).getFunction('step');
      cuda.capture(() => step.launchKernel(1, 1, []));
      step.launchKernel(1, 1, []);
      cuda.synchronizeSync();
    });
    expect(stdout).toBe('captured\nother thread\n');
  },
);

linuxTest.each([
  ['0', ['other thread', 'main thread', 'graph on other thread', 'graph on main thread']],
  ['1', ['other thread', 'main thread']],
])('with NAPI_CUDA_DEBUG=%s, a kernel that is often launched alone goes as %j', async (debug, expected) => {
  const script = async (cuda) => {
    const ptx = '.version 7.0\n.target sm_70\n.address_size 64\n.visible .entry step() { ret; }';
    const step = cuda.loadModuleSync(Buffer.from(ptx)).getFunction('step');
    for (let i = 0; i < 60; i++) {
      step.launchKernel(1 + i, 1, []);
      cuda.synchronizeSync();
    }
  };
  const lines = (await runOnNullDriver(script, { NAPI_CUDA_DEBUG: debug })).stdout.trim().split('\n');
  expect(lines).toHaveLength(60);
  expect([...new Set(lines)]).toEqual(expected);
});

linuxTest('a lone launch goes as no graph while its stream is lent', async () => {
  const { stdout } = await runOnNullDriver((cuda) => {
    const ptx = '.version 7.0\n.target sm_70\n.address_size 64\n.visible .entry step() { ret; }';
    const step = cuda.loadModuleSync(Buffer.from(ptx)).getFunction('step');
    const stream = cuda.createStream();
    const launchAlone = () => {
      for (let i = 0; i < 60; i++) {
        step.launchKernel(1, 1, [], { stream });
        stream.synchronizeSync();
      }
    };
    launchAlone();
    require('node:fs').writeSync(1, 'then\n');
    cuda.device().external({ stream }, launchAlone);
  });
  const [before, after] = stdout.split('then\n');
  expect(before).toMatch(/graph on main thread\n$/);
  expect(after).toMatch(/^((main|other) thread\n){60}$/);
});

describe('beside a running kernel', () => {
  /** Gives what the driver printed in each round. The device is idle between them. */
  async function roundsOf(what, count, rounds) {
    const script = async (cuda, { what, count, rounds }) => {
      const { readFileSync, readdirSync, writeSync } = require('node:fs');
      const nameOf = (task) => {
        try {
          return readFileSync(`/proc/self/task/${task}/comm`, 'utf8');
        } catch {
          return 'ended';
        }
      };
      const threads = () => readdirSync('/proc/self/task').map(nameOf);
      const { setTimeout: sleep } = require('node:timers/promises');
      const [ENDLESS_GRID, RELEASING_GRID] = [1000, 1001];
      const names = Array.from({ length: 100 }, (_, i) => `step${i}`);
      const entries = names.map((name) => `.visible .entry ${name}() { ret; }`).join('\n');
      const module = cuda.loadModuleSync(
        Buffer.from(`.version 7.0\n.target sm_70\n.address_size 64\n${entries}`),
      );
      const steps = names.map((name) => module.getFunction(name));
      const [own, held] = [cuda.createStream(), cuda.createStream()];
      const launch = (step, stream, grid = 1) => step.launchKernel(grid, 1, [], { stream });
      const launchAndWait = (step, stream, grid) => (launch(step, stream, grid), stream.synchronizeSync());
      const make = {
        streams() {
          const stream = cuda.createStream();
          launchAndWait(steps[0], stream);
          return stream;
        },
        captures: () => cuda.capture(() => launch(steps[0])),
        'lone launches': (step) => Array.from({ length: 40 }, () => launchAndWait(step, own)),
        bursts(step) {
          for (let i = 0; i < 500; i++) launch(step, own);
          own.synchronizeSync();
        },
      };
      steps.forEach((step) => launchAndWait(step, own));
      const kept = [];
      for (let round = 0; round < rounds; round++) {
        writeSync(1, 'round\n');
        launchAndWait(steps[0], held);
        launch(steps[0], held, ENDLESS_GRID);
        // This waits until the driver has the launch.
        cuda.device().external({ stream: held }, () => {});
        for (let i = 0; i < count; i++) kept.push(make[what](steps[i]));
        launchAndWait(steps[0], own, RELEASING_GRID);
        // The spare streams are made by a thread that then ends.
        while (threads().includes('cuda-restock\n')) await sleep(1);
      }
    };
    const { stdout } = await runOnNullDriver(script, {}, { what, count, rounds });
    return stdout.split('round\n').slice(1);
  }

  linuxTest.each([
    ['lone launches', 40],
    ['bursts', 500],
  ])('%s build no graph', async (what, launches) => {
    const [printed] = await roundsOf(what, 100, 1);
    expect(printed.match(/^(graph|waits) .*/m)?.[0]).toBeUndefined();
    expect(printed.match(/^(main|other) thread$/gm)).toHaveLength(100 * launches + 3);
  });

  linuxTest.each([
    [50, 'streams'],
    [100, 'captures'],
  ])('%i new %s never make the driver wait, time after time', async (count, what) => {
    const rounds = await roundsOf(what, count, 4);
    expect(rounds.map((printed) => printed.includes('waits'))).toEqual([false, false, false, false]);
  });

  linuxTest('a capture is replayed launch by launch, and built once the device is idle', async () => {
    const { stdout } = await runOnNullDriver(async (cuda) => {
      const [ENDLESS_GRID, RELEASING_GRID] = [1000, 1001];
      const ptx = '.version 7.0\n.target sm_70\n.address_size 64\n.visible .entry step() { ret; }';
      const step = cuda.loadModuleSync(Buffer.from(ptx)).getFunction('step');
      const [stream, held] = [cuda.createStream(), cuda.createStream()];
      const say = (text) => require('node:fs').writeSync(1, `${text}\n`);
      const replayTwice = (graph) => {
        say('replay');
        graph.launch({ stream });
        graph.launch({ stream });
        stream.synchronizeSync();
        say('replay');
      };
      step.launchKernel(ENDLESS_GRID, 1, [], { stream: held });
      cuda.device().external({ stream: held }, () => {});
      const graph = cuda.capture(() => Array.from({ length: 1300 }, () => step.launchKernel(1, 1, [])));
      replayTwice(graph);
      // The driver gets the pieces behind the running kernel too, or this would never return.
      graph.launch({ stream: held });
      cuda.device().external({ stream: held }, () => {});
      step.launchKernel(RELEASING_GRID, 1, [], { stream });
      await stream.synchronize();
      replayTwice(graph);
    });
    const [, busy, , idle] = stdout.split('replay\n');
    expect(busy).toBe('other thread\n'.repeat(2600));
    expect(idle).toMatch(/^(captured\n){1300}graph on other thread\ngraph on \w+ thread\n$/);
  });

  linuxTest('more new streams than that wait off the main thread', async () => {
    const [printed] = await roundsOf('streams', 100, 1);
    expect(new Set(printed.match(/waits.*/g))).toEqual(new Set(['waits on other thread']));
  });
});
