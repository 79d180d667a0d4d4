'use strict';

// Promises of queued work. One loop serves them all, and asks the addon which has ended. Between questions it
// lets the event loop turn, and when no answer is near it sleeps until a thread of the addon's wakes it.

// This is taken from its module, since fake timers replace the global.
const { performance } = require('node:perf_hooks');
const { call, callUnframed, create } = require('./call');
const { Handle, idOf } = require('./handle');
const native = require('./native');

/** A loop of awaits lets timers and I/O run at least this often, in milliseconds. */
const TURN_INTERVAL = 2;
let lastTurn = 0;

// What `native.poll` gives when no wait has ended.
const POLL_AGAIN = -1;
const SLEEP = -2;

const RESOLVED = Promise.resolve();

/** @type {Map<number, () => void>} what to do when each wait has ended, by its handle */
const waiting = new Map();
/** @type {Handle | undefined} */
let promises;
let isServing = false;
/** @type {Promise<void> | undefined} */
let alarm;

/** The addon's list of this module's waits. */
function promisesHandle() {
  return (promises ??= create(new Handle(), native.createPromises, []));
}

async function nextTurn() {
  await native.nextTurn();
  lastTurn = performance.now();
}

/** A promise of the event loop's next turn if one is due, and otherwise of the next microtask. */
function turnIfDue() {
  return performance.now() - lastTurn < TURN_INTERVAL ? RESOLVED : nextTurn();
}

async function serve() {
  if (isServing) return;
  isServing = true;
  try {
    // The caller's own code runs on before any spin.
    await turnIfDue();
    const list = /** @type {number} */ (idOf(promisesHandle()));
    while (waiting.size > 0) {
      const id = callUnframed(native.poll, list);
      if (id === SLEEP) return sleep();
      if (id === POLL_AGAIN) {
        await nextTurn();
      } else {
        const settle = waiting.get(id);
        waiting.delete(id);
        settle?.();
        if (waiting.size > 0) await turnIfDue();
      }
    }
  } finally {
    isServing = false;
  }
}

function sleep() {
  const thisAlarm = call(native.watch, [promisesHandle()]);
  alarm = thisAlarm;
  // An alarm also goes off when a later one replaces it.
  thisAlarm.then(() => (alarm === thisAlarm ? serve() : undefined));
}

/**
 * Waits for what the addon has begun.
 * @template T
 * @param {number} id
 * @param {(id: number) => boolean | void} step is called once the work has ended, and again while it gives false.
 *   Its last call frees `id`
 * @param {T} result
 * @returns {Promise<T>}
 */
function finish(id, step, result) {
  return new Promise((resolve, reject) => {
    const settle = () => {
      try {
        if (step(id) === false) turnIfDue().then(settle);
        else resolve(result);
      } catch (error) {
        reject(error);
      }
    };
    waiting.set(id, settle);
    serve();
  });
}

/**
 * Turns what a call has thrown into a rejection. Only inside `capture` is it thrown, since nothing there awaits.
 * @param {unknown} error
 * @returns {Promise<never>}
 */
function rejection(error) {
  if (/** @type {{ code?: string } | undefined} */ (error)?.code === 'CAPTURE_UNSUPPORTED') throw error;
  return Promise.reject(error);
}

/**
 * @template T
 * @param {() => Promise<T>} begin
 */
function promised(begin) {
  try {
    return begin();
  } catch (error) {
    return rejection(error);
  }
}

/** @param {number} id */
const finishWait = (id) => callUnframed(native.finishWait, id);

/**
 * @param {Handle | number} target an array, stream or event, or a device's number
 * @returns {Promise<void>}
 */
function synchronize(target) {
  try {
    const list = promisesHandle();
    const id =
      typeof target === 'number'
        ? callUnframed(native.beginDeviceWait, /** @type {number} */ (idOf(list)), target)
        : call(native.beginWait, [list, target]);
    return id < 0 ? turnIfDue() : finish(id, finishWait, undefined);
  } catch (error) {
    return rejection(error);
  }
}

/** @param {Handle | number} target */
function synchronizeSync(target) {
  call(native.synchronizeSync, [target]);
}

module.exports = { finish, promised, promisesHandle, synchronize, synchronizeSync, turnIfDue };
