'use strict';

// Runs alone because its many short waits are slow on a GPU that other processes share.

const { runNodeCleanly } = require('../support');

test('100,000 calls with hostile values cause no crash, hang, unclear error or wrong result', async () => {
  const input = { seed: 1, count: 100_000 };
  const assault = (_, options) => require('./__test__/runtime/hostile-calls').assault(options);
  const { result } = await runNodeCleanly(assault, { input, timeout: 110_000 });
  expect(result).toMatchObject({ findings: [], harmed: 0 });
  expect(result.accepted + result.refused).toBe(input.count);
  // Both sides of the checks were reached.
  expect(Math.min(result.accepted, result.refused)).toBeGreaterThan(input.count / 20);
});
