'use strict';

// Every public call, against each argument that it could ignore.

const cuda = require('../..');
const { expectError, expectRejection } = require('../support');
const { calls, createFixture, freeCommunicator, invoke, joinCommunicator } = require('./calls');

const fixture = createFixture(cuda.device());
const { array, device, event, graph, kernel, module: loaded, stream } = fixture;

beforeAll(joinCommunicator);
afterAll(freeCommunicator);

// One call records the event, and a later one needs it to be done.
afterEach(() => device.synchronize());

const everyCall = [
  ...calls,
  ...calls
    .filter(({ receiver, method }) => receiver === 'device' && method in cuda)
    .map((call) => ({ ...call, receiver: 'package', name: `cuda.${call.method}` })),
];

/** A call's good arguments, one for each of its parameters. */
function argumentsOf(call) {
  const values = call.args(fixture);
  const { length } = fixture[call.receiver][call.method];
  expect(values.length).toBeLessThanOrEqual(length);
  return Array.from({ length }, (_, i) => values[i]);
}

/** Makes the good call, and gives a check that bad arguments fail it in the way that it reports errors. */
async function refusalOf(call) {
  const result = invoke(call, fixture, [...argumentsOf(call), undefined]);
  await result;
  return (values, ...words) =>
    result instanceof Promise
      ? expectRejection(invoke(call, fixture, values), TypeError, ...words)
      : expectError(() => invoke(call, fixture, values), TypeError, ...words);
}

test.each(everyCall)('$name refuses an argument past its last', async (call) => {
  const expectRefusal = await refusalOf(call);
  for (const extra of [[{ priority: -1 }], [{}], [stream], [0], [null], [undefined, array]]) {
    const values = [...argumentsOf(call), ...extra];
    await expectRefusal(values, `${call.method}: takes`, `argument ${values.length}`);
  }
});

const isOptions = (value) => value?.constructor === Object;
const withOptions = everyCall.filter(
  (call) => call.method !== 'setArg' && isOptions(call.args(fixture).at(-1)),
);

test.each(withOptions)('$name refuses wrong options', async (call) => {
  const expectRefusal = await refusalOf(call);
  const values = call.args(fixture);
  const options = values.pop();
  const handles = [array, device, event, graph, kernel, loaded, stream];
  const nameless = [
    [],
    new Map([['stream', stream]]),
    Promise.resolve(options),
    new Float32Array(0),
    new Date(),
  ];
  for (const wrong of [...handles, ...nameless, new ArrayBuffer(8), () => {}, null, 0, '', true]) {
    await expectRefusal([...values, wrong], 'options needs');
  }
  await expectRefusal([...values, { ...options, steam: stream }], 'steam');
});

test('free refuses a stream, and then frees nothing', () => {
  const kept = cuda.zeros(1, 'int32');
  expectError(() => kept.free(stream), TypeError, 'free: takes no arguments, got a CudaStream');
  expect([...kept.readSync()]).toEqual([0]);
});

test('options may be an instance of a class, or have no prototype', () => {
  class Settings {
    out = cuda.alloc(array.shape, array.dtype);
  }
  for (const options of [new Settings(), Object.assign(Object.create(null), new Settings())]) {
    expect(cuda.fft.fftshift(array, options)).toBe(options.out);
  }
});

test("a function can be an array's callback", () => {
  const shifted = [Int32Array.of(1, 2), Int32Array.of(3, 4)].map(cuda.toDevice).map(cuda.fft.fftshift);
  expect(shifted.flatMap((each) => [...each.readSync()])).toEqual([2, 1, 4, 3]);
  expect(['note'].map(loaded.getFunction, loaded)[0].name).toBe('note');
  expect(Array.from({ length: 2 }, cuda.createStream)[1]).toBeInstanceOf(cuda.CudaStream);
});
