'use strict';

const cuda = require('../..');
const { createLatch } = require('../support');
const { valuesOf } = require('./dtypes');
const {
  LARGE,
  copy,
  copyFields,
  held,
  letOthersRun,
  other,
  scalar,
  scaleByFactor,
  store,
} = require('./holding');

let latch;
beforeEach(() => {
  latch = createLatch();
});
afterEach(() => {
  latch.release();
  return cuda.synchronize();
});

async function releaseLate() {
  await letOthersRun();
  latch.release();
}

// Every way to queue `*to = *from`.
const copies = Object.entries({
  values: (to, from, stream) => copy.launchKernel(1, 1, [to, from], { stream }),
  views: (to, from, stream) => copy.launchKernel(1, 1, [to.reshape([1, 1]), from.subarray(0, 1)], { stream }),
  'struct fields': (to, from, stream) => copyFields.launchKernel(1, 1, [{ to, from }], { stream }),
  packArguments: (to, from, stream) => copy.launchKernel(1, 1, copy.packArguments([to, from]), { stream }),
  'a Buffer packed by hand': (to, from, stream) => {
    copy.launchKernel(1, 1, Buffer.from(BigUint64Array.of(to.address, from.address).buffer), { stream });
  },
  setArg: (to, from, stream) => {
    copy.setArg(0, to);
    copy.setArg(1, from);
    copy.launchKernel(1, 1, undefined, { stream });
  },
  copyFrom: (to, from, stream) => to.copyFrom(from, { stream }),
  'a graph': (to, from, stream) => cuda.capture(() => copy.launchKernel(1, 1, [to, from])).launch({ stream }),
});

describe.each(copies)('through %s', (_, queueCopy) => {
  test('a read waits for a write on another stream', async () => {
    const [source, middle, result] = [scalar(7), scalar(0), scalar(0)];
    latch.hold({ stream: held });
    queueCopy(middle, source, held);
    queueCopy(result, middle, other);
    await releaseLate();
    expect(valuesOf(result)).toEqual([7]);
  });

  test('a write waits for a write on another stream', async () => {
    const [first, second, result] = [scalar(1), scalar(2), scalar(0)];
    latch.hold({ stream: held });
    queueCopy(result, first, held);
    queueCopy(result, second, other);
    await releaseLate();
    await cuda.synchronize();
    expect(valuesOf(result)).toEqual([2]);
  });

  test('a fast reader overtakes a slow one, and a writer waits for both', async () => {
    const [shared, slow, fast, next] = [scalar(1), scalar(0), scalar(0), scalar(2)];
    latch.hold({ stream: held });
    queueCopy(slow, shared, held);
    queueCopy(fast, shared, other);
    expect([...(await fast.read({ stream: other }))]).toEqual([1]);
    queueCopy(shared, next, other);
    await releaseLate();
    expect([slow, shared].flatMap(valuesOf)).toEqual([1, 2]);
  });
});

test('the default stream neither waits for unrelated work nor holds it up', async () => {
  const [busy, free] = [scalar(0), scalar(0)];
  const second = createLatch();
  latch.hold({ stream: held, writes: busy });
  store.launchKernel(1, 1, [free, 1]);
  expect(valuesOf(free)).toEqual([1]);

  second.hold();
  store.launchKernel(1, 1, [free, 2], { stream: other });
  await other.synchronize();
  second.release();
});

test('work queued while there was only one stream is waited for by a later stream', async () => {
  const [middle, result] = [scalar(0), scalar(0)];
  latch.hold();
  store.launchKernel(1, 1, [middle, 3]);
  copy.launchKernel(1, 1, [result, middle], { stream: cuda.createStream() });
  await releaseLate();
  expect(valuesOf(result)).toEqual([3]);
});

describe.each([1, LARGE])('on %i elements', (length) => {
  const ends = (values) => [values[0], values[length - 1]];

  test('read sees the value as of its call, though a launch overwrites it at once', async () => {
    const array = cuda.zeros(length, 'int32');
    latch.hold({ stream: held });
    array.fill(1, { stream: held });
    const reading = array.read();
    store.launchKernel(1, 1, [array, 2], { stream: other });
    await releaseLate();
    expect(ends(await reading)).toEqual([1, 1]);
    expect((await array.read())[0]).toBe(2);
  });

  test('write waits its turn behind a reader, without blocking the caller', async () => {
    const [array, before] = [cuda.toDevice(new Int32Array(length).fill(1)), cuda.zeros(length, 'int32')];
    const source = new Int32Array(length).fill(2);
    latch.hold({ stream: held });
    before.copyFrom(array, { stream: held });
    array.write(source);
    source.fill(3);
    await releaseLate();
    expect([ends(await before.read()), ends(await array.read())].flat()).toEqual([1, 1, 2, 2]);
  });
});

test('a __constant__ written between launches on other streams is seen by the later one alone', async () => {
  const factor = scaleByFactor.module.getGlobal('factor', 'int32');
  const [one, before, after] = [scalar(1), scalar(0), scalar(0)];
  factor.write(Int32Array.of(2));
  latch.hold({ stream: held });
  scaleByFactor.launchKernel(1, 1, [before, one], { stream: held });
  factor.write(Int32Array.of(3));
  scaleByFactor.launchKernel(1, 1, [after, one], { stream: other });
  await releaseLate();
  expect([before, after].flatMap(valuesOf)).toEqual([2, 3]);
});

test('copies with a pinned array are asynchronous both ways', async () => {
  const [up, down, array] = [cuda.pinned(1, 'int32'), cuda.pinned(1, 'int32'), scalar(0)];
  down.host[0] = 0;
  latch.hold({ writes: array });
  array.copyFrom(up);
  down.copyFrom(array);
  up.host[0] = 5;
  await letOthersRun();
  expect(down.host[0]).toBe(0);
  latch.release();
  await down.synchronize();
  expect(down.host[0]).toBe(5);
});
