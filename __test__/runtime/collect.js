'use strict';

const { setImmediate: nextTurn } = require('node:timers/promises');
const v8 = require('node:v8');
const vm = require('node:vm');

v8.setFlagsFromString('--expose-gc');
const gc = vm.runInNewContext('gc');

/** Collects what is unreachable and lets its finalizers run. A second round gets what the first let go. */
async function collectGarbage() {
  for (let round = 0; round < 2; round++) {
    await nextTurn();
    gc();
    await nextTurn();
  }
}

module.exports = { collectGarbage };
