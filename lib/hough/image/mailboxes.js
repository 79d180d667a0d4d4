'use strict';

// The arrays that searches deliver their results to. A kernel stores straight into a pinned one, which saves a
// copy. But each pinned array takes gigabytes of address space, and Electron has room for only 124. So a GPU
// has a single one, cut into mailboxes, and a search that gets none of those reads a mailbox on the device.
//
//   | Summary | record 0 | record 1 | ... up to the mailbox's capacity |

const { performance } = require('node:perf_hooks');
const { constants, structs } = require('../../../kernels/generated/image/sort');

/** @import { CudaStream, Device, DeviceArray } from '../../../index' */
/** @import { Scratch } from '../scratch' */
/** @typedef {ReturnType<typeof viewsOf>} RecordViews */

/**
 * @typedef {object} Mailbox
 * @property {DeviceArray<'uint32'>} array
 * @property {number} capacity
 * @property {Uint32Array} [host] these two are there if it is pinned
 * @property {RecordViews} [records]
 */

/** These count words. */
const SUMMARY_WORDS = structs.Summary.size / 4;
const [RECORDS, CANDIDATES, PAUSED_AT, IS_DELIVERED] = /** @type {const} */ ([
  'records',
  'candidates',
  'pausedAt',
  'isDelivered',
]).map((field) => structs.Summary.offsets[field] / 4);

/** @param {number} capacity */
const wordsFor = (capacity) => SUMMARY_WORDS + capacity * constants.RECORD_WORDS;

/** @param {Uint32Array} words of records */
function viewsOf({ buffer, byteOffset, length }) {
  return {
    floats: new Float32Array(buffer, byteOffset, length),
    integers: new Int32Array(buffer, byteOffset, length),
  };
}

/** These count records. A lone search gets the one large mailbox. */
const LARGE_CAPACITY = 4096;
const SMALL_CAPACITY = require('../../../kernels/generated/image/lines').constants.MOST_QUICK_PEAKS;
const MOST_MAILBOXES = 512;

const SPIN_MILLISECONDS = 0.15;
const LOOKS_PER_CLOCK = 100;
const MOST_SPINS_SKIPPED = 255;

class Mailboxes {
  /** @type {DeviceArray<'uint32'> | undefined} */
  #pinned;
  #wordsCut = 0;
  #largeCapacity;
  /** @type {Mailbox[]} the next to be lent is last */
  #idle = [];
  #lent = 0;
  /** @type {CudaStream | undefined} */
  #stream;
  #spinsToSkip = 0;
  #backOff = 0;

  /** @param {Device} device */
  constructor(device) {
    // Sorting in one launch takes quadratic time, which more multiprocessors can afford for longer.
    this.#largeCapacity = Math.min(
      LARGE_CAPACITY,
      (SMALL_CAPACITY + 1) * device.attributes.multiprocessorCount,
    );
    if (device.kind !== 'gpu') return;
    const words = wordsFor(this.#largeCapacity) + (MOST_MAILBOXES - 1) * wordsFor(SMALL_CAPACITY);
    try {
      this.#pinned = device.pinned(words, 'uint32');
    } catch (error) {
      if (/** @type {{ code?: string }} */ (error).code !== 'CUDA_ERROR_OUT_OF_MEMORY') throw error;
    }
  }

  /** @returns {Mailbox | undefined} */
  #cut() {
    if (!this.#pinned || this.#wordsCut === this.#pinned.length) return undefined;
    const capacity = this.#wordsCut === 0 ? this.#largeCapacity : SMALL_CAPACITY;
    const array = this.#pinned.subarray(this.#wordsCut, (this.#wordsCut += wordsFor(capacity)));
    const host = /** @type {Uint32Array} */ (array.host);
    return { array, capacity, host, records: viewsOf(host.subarray(SUMMARY_WORDS)) };
  }

  /**
   * Writes to one array are ordered, so searches on two streams would wait for each other in the pinned one.
   * @param {Scratch} job
   * @returns {Mailbox}
   */
  take(job) {
    const stream = job.onStream?.stream;
    const mailbox =
      this.#lent === 0 || stream === this.#stream ? (this.#idle.pop() ?? this.#cut()) : undefined;
    if (!mailbox) {
      const array = job.alloc(wordsFor(SMALL_CAPACITY), 'uint32');
      return { array, capacity: SMALL_CAPACITY };
    }
    this.#stream = stream;
    this.#lent++;
    return mailbox;
  }

  /**
   * Spins briefly until a lone search's kernel says that it has delivered, which shows microseconds before
   * the driver knows of the kernel's end. Spins grow rarer while they are in vain, as where the driver holds
   * work back until a wait.
   * @param {Uint32Array} words
   */
  isDeliveredSoon(words) {
    if (this.#lent > 1 || this.#spinsToSkip-- > 0) return false;
    const deadline = performance.now() + SPIN_MILLISECONDS;
    do {
      for (let look = 0; look < LOOKS_PER_CLOCK; look++) {
        if (Atomics.load(words, IS_DELIVERED) === 0) continue;
        this.#spinsToSkip = this.#backOff = 0;
        return true;
      }
    } while (performance.now() < deadline);
    this.#spinsToSkip = this.#backOff = Math.min(2 * this.#backOff + 1, MOST_SPINS_SKIPPED);
    return false;
  }

  /** @param {Mailbox} mailbox */
  giveBack(mailbox) {
    if (!mailbox.host) return;
    this.#lent--;
    const idle = this.#idle;
    const last = idle.length - 1;
    if (last >= 0 && idle[last].capacity > mailbox.capacity) idle.splice(last, 0, mailbox);
    else idle.push(mailbox);
  }
}

module.exports = {
  CANDIDATES,
  IS_DELIVERED,
  MOST_MAILBOXES,
  Mailboxes,
  PAUSED_AT,
  RECORDS,
  SUMMARY_WORDS,
  viewsOf,
};
