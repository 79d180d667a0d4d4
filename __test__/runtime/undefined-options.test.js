'use strict';

// Every option of every public call does the same when it is undefined as when it is left out.

const cuda = require('../..');
const { calls, freeCommunicator, invoke, joinCommunicator } = require('./calls');
const { freshFixture, outcomeOf } = require('./outcomes');

const isOptions = (value) => value?.constructor === Object;
const sample = freshFixture();
const withOptions = calls.filter((call) => call.method !== 'setArg' && isOptions(call.args(sample).at(-1)));

beforeAll(joinCommunicator);
afterAll(freeCommunicator);

/** What the call gives, or the error that it fails with, once `change` has edited its options. */
async function outcomeWith(call, change) {
  const fixture = freshFixture();
  const values = call.args(fixture);
  change(values.at(-1));
  try {
    return await outcomeOf(fixture, invoke(call, fixture, values));
  } catch (error) {
    return { error: `${error.name}: ${error.message}` };
  } finally {
    await cuda.synchronize();
  }
}

/** The refusal of an unknown option lists the known ones, so a new option is tested without being added here. */
async function namesOf(call, within) {
  const { error } = await outcomeWith(call, (options) => (within(options).unheardOf = 1));
  expect(error).toMatch(/the options are /);
  return error.split('the options are ')[1].match(/\w+/g);
}

async function expectUndefinedLeftOut(call, within) {
  for (const name of await namesOf(call, within)) {
    const leftOut = await outcomeWith(call, (options) => delete within(options)[name]);
    const given = await outcomeWith(call, (options) => (within(options)[name] = undefined));
    expect({ [name]: given }).toEqual({ [name]: leftOut });
  }
}

test.each(withOptions)('$name takes an undefined option as left out', (call) =>
  expectUndefinedLeftOut(call, (options) => options),
);

test('each option of each function is given by one of its calls, for the hostile values to replace', async () => {
  const given = new Set(
    withOptions.flatMap((call) =>
      Object.keys(call.args(sample).at(-1)).map((name) => `${call.method} ${name}`),
    ),
  );
  const missing = new Set();
  for (const call of withOptions) {
    const names = (await namesOf(call, (options) => options)).map((name) => `${call.method} ${name}`);
    names.filter((name) => !given.has(name)).forEach((name) => missing.add(name));
  }
  expect([...missing]).toEqual([]);
});

test('so does the search of hough.tracks', () =>
  expectUndefinedLeftOut(
    calls.find(({ method }) => method === 'tracks'),
    (options) => options.search,
  ));
