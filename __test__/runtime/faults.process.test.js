'use strict';

const { gpuTest, runNodeCleanly } = require('../support');

/** Faults between good launches, and reports how each call from then on ends. */
async function provoke(cuda, which) {
  const device = cuda.device(which);
  const kernels = device.compileSync(`
    __global__ void earlier(int* x) { *x = 1; }
    __global__ void innocent(int* x) { *x = 2; }
    __global__ void wild(int* x) { x[1ll << 40] = 3; }`);
  const array = device.zeros(1, 'int32');
  const { callsOn, createFixture, invoke, joinCommunicator } = require('./__test__/runtime/calls');
  const [calls, fixture] = [callsOn(device), createFixture(device)];
  const hasNccl = calls.some(({ receiver }) => receiver === 'communicator');
  if (hasNccl) await joinCommunicator();
  // Making the arguments may itself be a call that fails after the fault.
  const values = calls.map((call) => call.args(fixture));
  const [earlier, innocent, wild] = ['earlier', 'innocent', 'wild'].map((name) => kernels.getFunction(name));
  const outcomeOf = async (call) => {
    try {
      await call();
      return 'fine';
    } catch (error) {
      return { name: error.name, code: error.code, fatal: Boolean(error.fatal), message: error.message };
    }
  };

  earlier.launchKernel(1, 1, [array]);
  await device.synchronize();
  innocent.launchKernel(1, 1, [array]);
  const launch = await outcomeOf(() => wild.launchKernel(1, 1, [array]));
  const wait = await outcomeOf(() => array.read());

  const later = {};
  for (const [index, call] of calls.entries()) {
    later[`${call.name} ${index}`] = await outcomeOf(() => invoke(call, fixture, values[index]));
  }
  if (hasNccl) later.createCommunicator = await outcomeOf(require('./__test__/support/nccl').joinAlone);
  const free = await outcomeOf(() =>
    [...Object.values(fixture), fixture.communicator].forEach((handle) => handle?.free?.()),
  );
  const cpu = await outcomeOf(() => cuda.device('cpu').zeros(1, 'int32').read());
  return { launch, wait, later, free, cpu };
}

const run = async (input, debug) =>
  (await runNodeCleanly(provoke, { input, env: { NAPI_CUDA_DEBUG: debug } })).result;

const fault = (fatal) => ({
  name: 'CudaError',
  code: 'CUDA_ERROR_ILLEGAL_ADDRESS',
  fatal,
  message: expect.stringContaining('wild'),
});

gpuTest(
  'a GPU fault is fatal, names the launches since the last good wait, and fails every later call',
  async () => {
    const { launch, wait, later, free, cpu } = await run(undefined);
    expect({ launch, wait, free, cpu }).toEqual({
      launch: 'fine',
      wait: fault(true),
      free: 'fine',
      cpu: 'fine',
    });
    expect(wait.message).toContain('innocent');
    expect(wait.message).not.toContain('earlier');
    // Finding a device still works, which leaves the way to the CPU device open. So do calls that use none.
    const calls = Object.entries(later).filter(
      ([name]) => !/^package\.(device|communicatorId)|^struct|fftfreq/.test(name),
    );
    expect(calls).toEqual(calls.map(([name]) => [name, fault(true)]));
  },
);

gpuTest('NAPI_CUDA_DEBUG=1 throws a GPU fault from the launch that caused it', async () => {
  const { launch } = await run(undefined, '1');
  expect(launch).toEqual(fault(true));
  expect(launch.message).not.toContain('innocent');
});

test('a fault on the CPU device comes from the next wait, and every later call works', async () => {
  const { launch, wait, later, free } = await run('cpu');
  expect({ launch, wait, free }).toEqual({ launch: 'fine', wait: fault(false), free: 'fine' });
  expect(Object.entries(later).filter(([, outcome]) => outcome !== 'fine')).toEqual([]);
});

test('NAPI_CUDA_DEBUG=1 throws a fault on the CPU device from the launch that caused it', async () => {
  expect(await run('cpu', '1')).toMatchObject({ launch: fault(false), wait: 'fine' });
});
