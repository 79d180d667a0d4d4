'use strict';

const { gpuTest, runNodeCleanly } = require('../support');

gpuTest('staging holds at most 128 MiB of host memory, however much is copied', async () => {
  const { result } = await runNodeCleanly(async (cuda) => {
    const host = new Uint8Array(2 ** 29).fill(1);
    const array = cuda.zeros(host.length, 'uint8');
    array.subarray(0, 1).readSync();
    const before = process.memoryUsage.rss();
    for (let i = 0; i < 3; i++) await array.write(host).read({ into: host });
    return (process.memoryUsage.rss() - before) / 2 ** 20;
  });
  // The rest allows for the copying threads' stacks and the driver's streams.
  expect(result).toBeLessThan(128 + 48);
});
