'use strict';

const fs = require('node:fs/promises');
const { setTimeout: timer } = require('node:timers/promises');
const cuda = require('../..');
const { createLatch, expectError } = require('../support');
const { LARGE, expectPending, held, other, scalar, store } = require('./holding');

let latch;
beforeEach(() => {
  latch = createLatch();
});
afterEach(() => {
  latch.release();
  return cuda.synchronize();
});

function recordedOn(stream) {
  const event = cuda.createEvent();
  event.record({ stream });
  return event;
}

const waits = Object.entries({
  'device.synchronize': () => cuda.synchronize(),
  'stream.synchronize': () => held.synchronize(),
  'event.synchronize': () => recordedOn(held).synchronize(),
  'array.synchronize': (array) => array.synchronize(),
  'a small read': (array) => array.subarray(0, 1).read(),
  'a large read': (array) => array.read(),
});

describe('the event loop', () => {
  test.each(waits)('%s ends only with the work, while timers and fs go on', async (_, wait) => {
    const array = cuda.alloc(LARGE, 'int32');
    array.fill(1);
    latch.hold({ stream: held, writes: array });
    // More waits than libuv's pool has threads.
    const waiting = Array.from({ length: 6 }, () => wait(array));
    await timer(1);
    expect((await fs.stat(__filename)).isFile()).toBe(true);
    await expectPending(Promise.race(waiting));
    latch.release();
    await Promise.all(waiting);
  });

  test.each(waits.slice(0, -1))('a loop that awaits %s lets timers and fs run', async (_, wait) => {
    const array = scalar(0);
    let others = 'waiting';
    timer(1)
      .then(() => fs.stat(__filename))
      .then(() => (others = 'done'));
    const giveUp = performance.now() + 10_000;
    while (others !== 'done' && performance.now() < giveUp) {
      store.launchKernel(1, 1, [array, 1], { stream: held });
      await wait(array);
    }
    expect(others).toBe('done');
  });

  test('a wait ends although an earlier one, on another stream, cannot', async () => {
    const second = createLatch();
    latch.hold({ stream: held });
    second.hold({ stream: other });
    const [stuck, later] = [held.synchronize(), other.synchronize()];
    await expectPending(later);
    second.release();
    await later;
    await expectPending(stuck);
  });

  test('a wait does not cover work that is queued after it', async () => {
    const second = createLatch();
    second.hold({ stream: held });
    const waiting = [held.synchronize(), cuda.synchronize()];
    latch.hold({ stream: held });
    second.release();
    await Promise.all(waiting);
    await expectPending(held.synchronize());
  });
});

test('a read of no elements does not hold the thread for a busy array', async () => {
  const array = scalar(0);
  latch.hold({ stream: held, writes: array });
  expect(await array.subarray(0, 0).read()).toHaveLength(0);
});

test('array.synchronize waits for readers too, and not for other arrays', async () => {
  const [read, unrelated] = [scalar(0), scalar(0)];
  await cuda.synchronize();
  latch.hold({ stream: held, reads: read });
  await unrelated.synchronize();
  await expectPending(read.synchronize());
});

describe('events', () => {
  test('waitFor holds a stream until the point that the event had then', async () => {
    latch.hold({ stream: held });
    const event = recordedOn(held);
    other.waitFor(event);
    event.record();
    await event.synchronize();
    const waiting = other.synchronize();
    await expectPending(waiting);
    latch.release();
    await waiting;
  });

  test('waitFor an event that was never recorded holds nothing', async () => {
    other.waitFor(cuda.createEvent());
    await expect(other.synchronize()).resolves.toBeUndefined();
  });

  test('elapsedSince throws until both are done, and then gives milliseconds', async () => {
    const earliest = performance.now();
    const start = recordedOn(held);
    latch.hold({ stream: held });
    const end = recordedOn(held);
    await latch.started();
    expectError(() => end.elapsedSince(start), 'CUDA_ERROR_NOT_READY');
    expectError(() => start.elapsedSince(end), 'CUDA_ERROR_NOT_READY');
    latch.release();
    await end.synchronize();
    // The events lie inside the host's interval, however slow the machine is.
    expect(end.elapsedSince(start)).toBeGreaterThan(0);
    expect(end.elapsedSince(start)).toBeLessThan(performance.now() - earliest + 1);
  });

  test('elapsedSince and waitFor refuse what is not a usable event', async () => {
    const done = recordedOn(other);
    await done.synchronize();
    expectError(() => done.elapsedSince(cuda.createEvent()), 'CUDA_ERROR_NOT_READY');
    expectError(() => done.elapsedSince(other), TypeError);
    expectError(() => other.waitFor(held), TypeError);
    done.free();
    expectError(() => other.waitFor(done), 'USE_AFTER_FREE');
  });
});
