'use strict';

// Every method against freed handles, another device's handles and a capture. The busy state is in
// states.latch.test.js, and the state after a fault in faults.process.test.js.

const cuda = require('../..');
const { expectError, expectRejection, gpuDescribe } = require('../support');
const { hasNccl, joinAlone } = require('../support/nccl');
const {
  allCalls,
  calls,
  createFixture,
  freeCommunicator,
  gpuOnlyCalls,
  invoke,
  joinCommunicator,
  placesIn,
} = require('./calls');
const { freshFixture, freshOutcomeOf, outcomeOf } = require('./outcomes');

const attempt = async (...parts) => invoke(...parts);
const sample = freshFixture();

/** Each call with each of the fixture's handles that it is given. */
const withArguments = calls.flatMap((call) => {
  const values = placesIn(call.args(sample)).map(([container, key]) => container[key]);
  const handles = Object.keys(sample).filter((name) => sample[name].free && values.includes(sample[name]));
  return handles.map((handle) => ({ ...call, handle }));
});
const withReceivers = calls
  .filter(({ receiver }) => sample[receiver]?.free)
  .map((call) => ({ ...call, handle: call.receiver }));

beforeAll(joinCommunicator);
afterAll(freeCommunicator);

test('the list of calls has every public function', () => {
  const classes = Object.values(cuda).filter((value) => /^class /.test(value.toString?.()));
  const owners = [cuda, cuda.fft, cuda.hough, sample.struct, ...classes.map(({ prototype }) => prototype)];
  const withMethods = { ...sample, communicator: cuda.Communicator.prototype };
  const listed = new Set(allCalls.map(({ receiver, method }) => withMethods[receiver][method]));
  // The package's shortcuts call the default device's methods, which are listed.
  const isShortcut = (owner, name) => owner === cuda && name in cuda.Device.prototype;
  const missing = owners.flatMap((owner) =>
    Object.entries(Object.getOwnPropertyDescriptors(owner))
      .filter(
        ([name, { value }]) => typeof value === 'function' && name !== 'free' && !isShortcut(owner, name),
      )
      .filter(([, { value }]) => !listed.has(value) && !classes.includes(value))
      .map(([name]) => name),
  );
  expect(classes).toContain(cuda.Communicator);
  expect(missing).toEqual([]);
});

test.each(gpuOnlyCalls)('$name is refused by the CPU device, which goes on working', async (call) => {
  const fixture = createFixture(cuda.device('cpu'));
  await expectRejection(attempt(call, fixture), 'CUDA_ERROR_NOT_SUPPORTED', call.method, 'CPU device');
  expect(await fixture.array.fill(7).read()).toEqual(new Float32Array(fixture.array.length).fill(7));
});

(hasNccl() ? test : test.skip)(
  'a communicator can be made inside capture, and once freed refuses every call',
  async () => {
    const fixture = freshFixture();
    const communicator = await cuda.capture(() => [joinAlone()]).result[0];
    expect(communicator.allReduce(fixture.array).readSync()).toEqual(fixture.array.readSync());
    communicator.free();
    for (const { method, args } of calls.filter(({ receiver }) => receiver === 'communicator')) {
      expectError(() => communicator[method](...args(fixture)), 'USE_AFTER_FREE');
    }
  },
);

test.each([...withReceivers, ...withArguments])('$name refuses a freed $handle', async (call) => {
  const fixture = call.handle === 'module' ? createFixture(cuda.device()) : freshFixture();
  const values = call.args(fixture);
  fixture[call.handle].free();
  await expectRejection(attempt(call, fixture, values), 'USE_AFTER_FREE');
});

gpuDescribe("another device's handles", () => {
  // Two arrays may be on any two devices for these, and an event compared with itself has one.
  const mixing = ['copyFrom', 'overlaps', 'elapsedSince'];
  const cases = withArguments.filter(({ method, handle }) => handle === 'stream' || !mixing.includes(method));
  let foreign;
  beforeAll(() => {
    foreign = createFixture(cuda.device('cpu'));
  });

  test.each(cases)('$name refuses its $handle', async (call) => {
    const fixture = freshFixture();
    const values = call.args(fixture);
    for (const [container, key] of placesIn(values)) {
      if (container[key] === fixture[call.handle]) container[key] = foreign[call.handle];
    }
    await expectRejection(attempt(call, fixture, values), 'DEVICE_MISMATCH');
  });

  test('elapsedSince refuses its event, and its arrays overlap nothing', async () => {
    await expectRejection(
      attempt({ receiver: 'event', method: 'elapsedSince' }, sample, [foreign.event]),
      'DEVICE_MISMATCH',
    );
    expect(sample.array.overlaps(foreign.array)).toBe(false);
  });
});

describe('inside capture', () => {
  const untouched = async () => (await outcomeOf(freshFixture())).arrays;

  test.each(calls.filter(({ kind }) => kind !== 'syncs'))(
    '$name does at replay what it does outside',
    async (call) => {
      const [before, expected] = [await untouched(), await freshOutcomeOf(call)];
      const fixture = freshFixture();
      const values = call.args(fixture);
      const graph = cuda.capture(() => [invoke(call, fixture, values)]);
      expect((await outcomeOf(fixture)).arrays).toEqual(before);
      graph.launch();
      expect(await outcomeOf(fixture, graph.result[0])).toEqual(expected);
      // A graph that holds a collective would keep NCCL from releasing the communicator.
      graph.free();
    },
  );

  test.each(calls.filter(({ kind }) => kind === 'syncs'))(
    '$name is refused, and works afterwards',
    async (call) => {
      const [before, expected] = [await untouched(), await freshOutcomeOf(call)];
      const fixture = freshFixture();
      const graph = cuda.capture(() => [attempt(call, fixture)]);
      await expectRejection(graph.result[0], 'CAPTURE_UNSUPPORTED');
      expect((await outcomeOf(fixture)).arrays).toEqual(before);
      expect(await outcomeOf(fixture, invoke(call, fixture))).toEqual(expected);
    },
  );
});
