'use strict';

const TestRunner = require('jest-runner').default;

const isExclusive = (test) => test.path.endsWith('.exclusive.test.js');

/** Tests that fill the GPU would starve their neighbours, so they run one at a time, after the rest. */
module.exports = class extends TestRunner {
  async runTests(tests, watcher, options) {
    const shared = tests.filter((test) => !isExclusive(test));
    await super.runTests(shared, watcher, options);
    await super.runTests(tests.filter(isExclusive), watcher, { ...options, serial: true });
  }
};
