'use strict';

// Lets any number of searches be in flight. A running search holds scratch memory until its result is read,
// so only so many run at once. The others keep a grey copy of their image, and start in order.
//
// A helper's first search waits too, for a turn of the event loop: its code has only just loaded, and running
// that for the first time takes as long again.

const { letLoopTurn } = require('../scratch');
const { checkArray } = require('./input');
const { MOST_MAILBOXES } = require('./mailboxes');
const { copyGreyPixels } = require('./pixels');

/** @import { Device } from '../../../index' */
/** @import { Job } from './job' */

/** No search starts while the running ones hold this share of the device's memory. */
const MEMORY_SHARE = 1 / 32;

class SearchQueue {
  #running = 0;
  #heldBytes = 0;
  #mostBytes;
  #pauses = 0;
  /** @type {Set<string>} */
  #operationsSeen = new Set();
  /** @type {(() => void)[]} */
  #waiting = [];

  /** @param {Device} device */
  constructor(device) {
    this.#mostBytes = MEMORY_SHARE * device.totalMemory;
  }

  get #isClosed() {
    return this.#running >= MOST_MAILBOXES || this.#heldBytes >= this.#mostBytes || this.#pauses > 0;
  }

  #startWaiting() {
    while (this.#waiting.length > 0 && !this.#isClosed) this.#waiting.shift()?.();
  }

  /** @param {Job} job */
  #pause({ operation, device }) {
    this.#operationsSeen.add(operation);
    this.#pauses++;
    const resume = () => {
      this.#pauses--;
      this.#startWaiting();
    };
    // The searches report a device's failure themselves.
    letLoopTurn(device).then(resume, resume);
  }

  /**
   * @template Result
   * @param {Job} job
   * @param {() => Promise<Result>} work
   */
  add(job, work) {
    if (!this.#operationsSeen.has(job.operation)) this.#pause(job);
    return this.#isClosed ? this.#runLater(job, work) : this.#run(job, work);
  }

  /**
   * @template Result
   * @param {Job} job
   * @param {() => Promise<Result>} work
   */
  async #run(job, work) {
    let bytes = 0;
    this.#running++;
    try {
      const result = job.explaining(work);
      this.#heldBytes += bytes = job.byteLength;
      return await result;
    } finally {
      this.#running--;
      this.#heldBytes -= bytes;
      job.free();
      this.#startWaiting();
    }
  }

  /**
   * @template Result
   * @param {Job} job
   * @param {() => Promise<Result>} work
   */
  async #runLater(job, work) {
    const copy = job.produce(() => copyGreyPixels(job, job.output(undefined)));
    job.picture = checkArray(job.operation, copy, undefined);
    const start = () => {
      job.leaveStream();
      return work();
    };
    return /** @type {Promise<Result>} */ (
      new Promise((resolve) => this.#waiting.push(() => resolve(this.#run(job, start))))
    );
  }
}

/** @type {WeakMap<Device, SearchQueue>} */
const queues = new WeakMap();

/**
 * Runs `work` on the job's image as it is now, and then frees the job.
 * @template Result
 * @param {Job} job
 * @param {() => Promise<Result>} work queues its first launches before it returns
 */
function search(job, work) {
  let queue = queues.get(job.device);
  if (!queue) queues.set(job.device, (queue = new SearchQueue(job.device)));
  return queue.add(job, work);
}

module.exports = { search };
