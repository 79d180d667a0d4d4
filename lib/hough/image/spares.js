'use strict';

// What one search leaves on its device, so that the next needs fewer launches and allocations.

const { Mailboxes } = require('./mailboxes');

/** @import { CudaStream, Device, DeviceArray } from '../../../index' */
/** @import { Scratch } from '../scratch' */

const { COUNTS_WORDS } = require('../../../kernels/generated/image/sort').constants;

/** This is enough for 4K. A larger search takes so long that an allocation does not matter. */
const MOST_WORK_BYTES = 40 * 2 ** 20;
const MOST_WORK_SHARE = 1 / 256;

class Spares {
  /** @type {DeviceArray | undefined} counts that are zero once the work on the stream is done */
  cleared;
  /** @type {DeviceArray | undefined} counts that a search has finished with */
  used;
  /** @type {DeviceArray | undefined} the largest scratch that a search of one launch has left */
  #work;
  /** @type {CudaStream | undefined} the one that these arrays were used on */
  #stream;
  #mostWorkBytes;

  /** @param {Device} device */
  constructor(device) {
    this.mailboxes = new Mailboxes(device);
    this.#mostWorkBytes = Math.min(MOST_WORK_BYTES, MOST_WORK_SHARE * device.totalMemory);
  }

  /**
   * Arrays that another stream has used would make this one wait for it.
   * @param {Scratch} job
   */
  moveTo({ onStream }) {
    if (this.#stream === onStream?.stream) return;
    this.cleared?.free();
    this.used?.free();
    this.#work?.free();
    this.cleared = this.used = this.#work = undefined;
    this.#stream = onStream?.stream;
  }

  /**
   * @param {CudaStream | undefined} stream
   * @param {number} words
   */
  hasWork(stream, words) {
    return this.#stream === stream && this.#work !== undefined && this.#work.length >= words;
  }

  /**
   * @param {Scratch} job
   * @param {number} words the least that it must have
   */
  takeWork(job, words) {
    const work = this.#work;
    if (work === undefined || work.length < words) return job.alloc(words, 'int32');
    this.#work = undefined;
    return job.own(work);
  }

  /**
   * @param {Scratch} job
   * @param {DeviceArray} work stays the job's unless it is worth keeping
   */
  offerWork(job, work) {
    if (work.byteLength > this.#mostWorkBytes || this.#stream !== job.onStream?.stream) return;
    if (this.#work !== undefined && this.#work.length >= work.length) return;
    this.#work?.free();
    this.#work = job.disown(work);
  }
}

/** @type {WeakMap<Device, Spares>} */
const sparesByDevice = new WeakMap();

/**
 * The spares of the job's device, for use on its stream.
 * @param {Scratch} job
 */
function sparesFor(job) {
  let spares = sparesByDevice.get(job.device);
  if (!spares) sparesByDevice.set(job.device, (spares = new Spares(job.device)));
  spares.moveTo(job);
  return spares;
}

/**
 * Zeroed counts for a search.
 * @param {Scratch} job
 */
function takeCounts(job) {
  const spares = sparesFor(job);
  const { cleared } = spares;
  spares.cleared = undefined;
  return cleared ? job.own(cleared) : job.zeros(COUNTS_WORDS, 'uint32');
}

module.exports = { sparesFor, takeCounts };
