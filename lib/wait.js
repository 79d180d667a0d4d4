'use strict';

// Taken from their modules, since jest's fake timers replace the globals.
const { performance } = require('node:perf_hooks');
const { setImmediate } = require('node:timers');
const { call } = require('./call');
const { handleOf } = require('./handle');
const native = require('./native');

/** A loop of awaits lets timers and I/O run at least this often, in milliseconds. */
const TURN_INTERVAL = 2;
let lastTurn = 0;

/**
 * A promise of the event loop's next turn if one is due. Awaiting it otherwise costs only a microtask.
 * @returns {Promise<void> | undefined}
 */
function turnIfDue() {
  if (performance.now() - lastTurn < TURN_INTERVAL) return undefined;
  return new Promise((resolve) => {
    setImmediate(() => {
      lastTurn = performance.now();
      resolve();
    });
  });
}

/**
 * Waits for what the addon has begun, and then releases its state.
 * @param {number} id
 * @param {(pending: object) => boolean} [step] called once the work has ended, until it gives true
 */
async function finish(id, step) {
  const pending = handleOf(id);
  try {
    // The caller's own code runs on before any spin.
    await turnIfDue();
    while (!call(native.poll, [pending])) await call(native.watch, [pending]);
    while (step?.(pending) === false) await turnIfDue();
  } finally {
    call(native.free, [pending]);
  }
}

/**
 * Turns what `begin` throws into a rejection. Only inside `capture` is it thrown, since nothing there awaits.
 * @template T
 * @param {() => Promise<T>} begin
 * @returns {Promise<T>}
 */
function promised(begin) {
  try {
    return begin();
  } catch (error) {
    if (/** @type {{ code?: string } | undefined} */ (error)?.code === 'CAPTURE_UNSUPPORTED') throw error;
    return Promise.reject(error);
  }
}

/** @param {object | number} target an array, stream or event, or a device's number */
function synchronize(target) {
  return promised(() => finish(call(native.beginWait, [target])));
}

/** @param {object | number} target */
function synchronizeSync(target) {
  call(native.synchronizeSync, [target]);
}

module.exports = { finish, promised, synchronize, synchronizeSync, turnIfDue };
