'use strict';

const { sharedData } = require('../support');

/** Compares large arrays quickly, and names the first difference. */
function expectSame(actual, expected) {
  expect(actual.length).toBe(expected.length);
  const index = actual.findIndex((value, i) => value !== expected[i]);
  if (index >= 0) expect({ index, value: actual[index] }).toEqual({ index, value: expected[index] });
}

/** Compares lists of shapes by the fields that the expected ones have. */
function expectShapes(actual, expected) {
  const names = Object.keys(expected[0] ?? {});
  const flat = (shapes) => shapes.flatMap((shape) => names.map((name) => shape[name]));
  expect(actual.length).toBe(expected.length);
  expectSame(flat(actual), flat(expected));
}

/** A test for each image of a folder of recorded OpenCV results: `check(image, recordedCase)`. */
function testRecorded(folder, check) {
  const data = sharedData(folder);
  if (!data.exists) return data.test(`equals OpenCV on the recorded ${folder}`, () => {});
  for (const recorded of JSON.parse(data.read('cases.json'))) {
    const { file, width, height } = recorded;
    test(`equals OpenCV on ${file}`, () => check({ data: data.read(file), width, height }, recorded));
  }
}

const seeds = (count) => Array.from({ length: count }, (_, i) => i + 1);

module.exports = { expectSame, expectShapes, seeds, testRecorded };
