'use strict';

// What test runners do to modules and timers.

const { runNodeCleanly } = require('../support');

test('arrays from before jest.resetModules() work with helpers and copies that load after it', async () => {
  const before = require('napi-cuda');
  const array = before.toDevice(Int32Array.of(1, 2));
  jest.resetModules();
  const after = require('napi-cuda');
  expect(after).not.toBe(before);
  expect(array).toBeInstanceOf(after.DeviceArray);
  expect(await before.fft.fftshift(array.astype('int8')).read()).toEqual(Int8Array.of(2, 1));
  expect(await after.alloc(2, 'int32').copyFrom(array).read()).toEqual(Int32Array.of(1, 2));
  array.free();
  expect(() => after.fft.fftshift(array)).toThrow(before.CudaError);
});

test('waits end where every timer was faked before the package loaded', async () => {
  const { stdout } = await runNodeCleanly(`
    const timers = require('node:timers');
    for (const owner of [globalThis, timers, timers.promises]) {
      for (const name of ['setImmediate', 'setTimeout', 'setInterval']) owner[name] = () => new Promise(() => {});
    }
    const array = require('./').zeros(1, 'int32');
    (async () => {
      for (let i = 1; i <= 500; i++) await array.fill(i).read();
      console.log((await array.read())[0] + '');
    })();`);
  expect(stdout).toBe('500\n');
});

test('built-in kernels load where fs is mocked', async () => {
  jest.resetModules().doMock('node:fs').doMock('fs');
  const cuda = require('napi-cuda');
  expect(jest.isMockFunction(require('node:fs').readFileSync)).toBe(true);
  expect(await cuda.toDevice(Int32Array.of(1, 2)).reduce('sum').read()).toEqual(BigInt64Array.of(3n));
  jest.dontMock('node:fs').dontMock('fs').resetModules();
});

test('jest can mock the package from its shape', () => {
  const mocked = jest.createMockFromModule('napi-cuda');
  expect([mocked.alloc, mocked.DeviceArray.prototype.read].map(jest.isMockFunction)).toEqual([true, true]);
});
