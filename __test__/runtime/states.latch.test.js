'use strict';

const cuda = require('../..');
const { createLatch } = require('../support');
const { calls, freeCommunicator, invoke, joinCommunicator } = require('./calls');
const { freshFixture, freshOutcomeOf, outcomeOf } = require('./outcomes');

const held = cuda.createStream();

beforeAll(joinCommunicator);
afterAll(freeCommunicator);

// The driver may wait for the whole GPU to load a module or to pin memory, and a new limit always does.
const mayBlock = ({ method }) => /Sync$|^compile|^loadModule|^pinned|^setLimits/.test(method);

test.each(calls)('$name gives on a busy array what it gives on an idle one', async (call) => {
  const expected = await freshOutcomeOf(call);
  const fixture = freshFixture();
  // A call that blocks cannot release the latch, which then has to give up by itself.
  const latch = createLatch(cuda.device(), mayBlock(call) ? { seconds: 0.02 } : {});

  // The array gets its values back only behind the latch.
  const saved = cuda.alloc(fixture.array.shape, 'float32').copyFrom(fixture.array);
  fixture.array.fill(-1).synchronizeSync();
  latch.hold({ stream: held });
  fixture.array.copyFrom(saved, { stream: held });

  const returned = invoke(call, fixture);
  if (!mayBlock(call)) latch.release();
  expect(await outcomeOf(fixture, returned)).toEqual(expected);
});
