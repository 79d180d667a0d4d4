'use strict';

const cuda = require('../..');
const { createFixture, invoke } = require('./calls');

const { module: sharedModule } = createFixture(cuda.device());

function freshFixture() {
  sharedModule.getGlobal('total', 'float32').fill(0);
  return createFixture(cuda.device(), { module: sharedModule });
}

/** All that a call gave or changed, in a form that is equal between two runs. */
async function outcomeOf(fixture, returned) {
  const result = await returned;
  const arrays = [fixture.array, fixture.other, fixture.module.getGlobal('total', 'float32')];
  if (result instanceof cuda.DeviceArray) arrays.push(result);
  const isValues = Array.isArray(result) || (ArrayBuffer.isView(result) && !Buffer.isBuffer(result));
  return {
    result: isValues ? [...result] : result?.constructor.name,
    arrays: arrays.map((array) => [...array.readSync()]),
  };
}

function freshOutcomeOf(call) {
  const fixture = freshFixture();
  return outcomeOf(fixture, invoke(call, fixture));
}

module.exports = { freshFixture, freshOutcomeOf, outcomeOf };
