'use strict';

// While a program waits for a compile or for the driver to start, the helpers' JavaScript is loaded in small steps.

const { runNodeCleanly } = require('../support');
const { buildDriver } = require('../support/driver');

const linuxTest = process.platform === 'linux' ? test : test.skip;

test('the steps are small, and leave no file of the helpers to load later', async () => {
  const { result } = await runNodeCleanly(() => {
    const fs = require('node:fs');
    const { preloadNext } = require('./lib/preload');
    const count = () => Object.keys(require.cache).length;
    const steps = [];
    for (let more = true; more;) {
      const before = count();
      more = preloadNext();
      steps.push(count() - before);
    }
    const files = ['arrays', 'fft', 'hough'].flatMap((folder) =>
      fs.readdirSync(`lib/${folder}`, { recursive: true }).map((name) => `./lib/${folder}/${name}`),
    );
    return {
      steps,
      missing: files.filter((file) => file.endsWith('.js') && !require.cache[require.resolve(file)]),
    };
  });
  expect(result.missing).toEqual([]);
  expect(Math.min(...result.steps)).toBeGreaterThan(0);
  expect(Math.max(...result.steps)).toBeLessThanOrEqual(6);
});

test('nothing is loaded but while a job is under way, and the next job goes on from there', async () => {
  const { result } = await runNodeCleanly(async (cuda) => {
    const { setTimeout: sleep } = require('node:timers/promises');
    const isLoaded = () => require.resolve('./lib/hough/tracks/stages') in require.cache;
    const loadsAtRest = async () => {
      const before = Object.keys(require.cache).length;
      await sleep(20);
      return Object.keys(require.cache).length - before;
    };
    const atRest = [await loadsAtRest()];
    for (let i = 0; i < 200 && !isLoaded(); i++) {
      await cuda.compile(`__global__ void step${i}() {}`);
      if (i === 0) atRest.push(await loadsAtRest());
    }
    return { atRest, isLoaded: isLoaded() };
  });
  expect(result).toEqual({ atRest: [0, 0], isLoaded: true });
});

test("a file that cannot be loaded fails its helper's call, and not the compile", async () => {
  const { result } = await runNodeCleanly(async (cuda) => {
    const Module = require('node:module');
    const load = Module.prototype.require;
    let refusals = 0;
    Module.prototype.require = function (name) {
      if (!name.endsWith('/result')) return load.call(this, name);
      refusals++;
      throw new Error('unreadable');
    };
    for (let i = 0; i < 200 && refusals === 0; i++) await cuda.compile(`__global__ void step${i}() {}`);
    try {
      return cuda.zeros(1, 'uint8').astype('int32').dtype;
    } catch (error) {
      return [refusals, error.message];
    }
  });
  expect(result).toEqual([2, 'unreadable']);
});

// It starts once the test says so, and then finds no device.
const SLOW_DRIVER = `
  #include <stdlib.h>
  #include <unistd.h>
  int cuInit() {
    const char* signal = getenv("STARTED_FILE");
    for (int tries = 0; tries < 20000 && access(signal, F_OK); tries++) usleep(1000);
    return 0;
  }
  int cuDeviceGetCount(int* count) { return *count = 0; }`;

linuxTest.each([
  ['device', '', true],
  ['devices', '', true],
  ['device', 'cpu', false],
])('%s() with NAPI_CUDA_DEVICE=%s loads them while the driver starts: %s', async (name, setting, loads) => {
  const script = (cuda, name) => {
    const Module = require('node:module');
    const load = Module.prototype.require;
    Module.prototype.require = function (file) {
      if (file.endsWith('/stages')) require('node:fs').writeFileSync(process.env.STARTED_FILE, '');
      return load.call(this, file);
    };
    process.removeAllListeners('warning');
    cuda[name]();
    return ['result', 'hough/tracks/stages'].map((file) => require.resolve(`./lib/${file}`) in require.cache);
  };
  const { file, env } = buildDriver(SLOW_DRIVER);
  const settings = { ...env, NAPI_CUDA_DEVICE: setting, STARTED_FILE: `${file}.started` };
  expect((await runNodeCleanly(script, { input: name, env: settings })).result).toEqual([loads, loads]);
});
