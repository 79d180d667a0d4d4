'use strict';

// Brings the records of a search to the host, sorted, usually with one launch and one wait. The kernel
// `deliver` puts them in a mailbox:
//
//   | Summary | record 0 | record 1 | ... up to the mailbox's capacity |

const kernels = require('../../../kernels/generated/image/sort');
const { Mailboxes } = require('./mailboxes');

/** @import { CudaStream, Device, DeviceArray } from '../../../index' */
/** @import { Job } from './job' */

/**
 * What a search has left on the device.
 * @template Result
 * @typedef {object} Pending
 * @property {DeviceArray} counts
 * @property {DeviceArray<'uint32'>} records
 * @property {(words: Uint32Array, summary: { records: number, candidates: number }) => Result} decode must not keep `words`
 * @property {number} [wanted] the most records to decode
 * @property {(pausedAt: number) => void} [resume] goes on from the first or second resumable kernel
 * @property {DeviceArray[]} [spared] the scratch that is needed after the wait
 */

const { COUNTS_WORDS, RECORD_WORDS } = kernels.constants;
const { size, offsets } = kernels.structs.Summary;
const [SUMMARY_WORDS, RECORDS, CANDIDATES, PAUSED_AT] = [
  size,
  offsets.records,
  offsets.candidates,
  offsets.pausedAt,
].map((bytes) => bytes / Uint32Array.BYTES_PER_ELEMENT);

const DELIVERING_BLOCK = [32, 8];
const MERGE_WAYS = 8;
const MERGED_PER_LAUNCH = 2 ** 22;

/** What one search leaves for the next on its device. */
class Spares {
  /** @type {DeviceArray | undefined} counts that are zero once the work on `stream` is done */
  cleared;
  /** @type {DeviceArray | undefined} counts that a search on `stream` has finished with */
  used;
  /** @type {CudaStream | undefined} */
  stream;

  /** @param {Device} device */
  constructor(device) {
    this.mailboxes = new Mailboxes(device, SUMMARY_WORDS, RECORD_WORDS);
  }

  /**
   * Counts that another stream has used would make this one wait for it.
   * @param {Job} job
   */
  moveTo({ onStream }) {
    if (this.stream === onStream?.stream) return;
    this.cleared?.free();
    this.used?.free();
    this.cleared = this.used = undefined;
    this.stream = onStream?.stream;
  }
}

/** @type {WeakMap<Device, Spares>} */
const sparesByDevice = new WeakMap();

/** @param {Device} device */
function sparesOf(device) {
  let spares = sparesByDevice.get(device);
  if (!spares) sparesByDevice.set(device, (spares = new Spares(device)));
  return spares;
}

/**
 * Zeroed counts for a search.
 * @param {Job} job
 */
function takeCounts(job) {
  const spares = sparesOf(job.device);
  spares.moveTo(job);
  const { cleared } = spares;
  spares.cleared = undefined;
  return cleared ? job.own(cleared) : job.zeros(COUNTS_WORDS, 'uint32');
}

/**
 * @param {Job} job
 * @param {Spares} spares
 * @param {Pending<unknown>} pending
 * @param {import('./mailboxes').Mailbox} mailbox
 */
function deliver(job, spares, { counts, records, wanted = Infinity, resume }, { array, capacity }) {
  spares.moveTo(job);
  const next = (spares.used ??= job.device.alloc(COUNTS_WORDS, 'uint32'));
  const args = [records, counts, next, array, capacity, Math.min(wanted, capacity)];
  job.launch(kernels, 'deliver', job.fillingGrid(2), DELIVERING_BLOCK, args);
  spares.cleared?.free();
  spares.used = resume ? undefined : job.disown(counts);
  spares.cleared = next;
}

/**
 * @param {Job} job
 * @param {DeviceArray<'uint32'>} records
 * @param {number} count
 */
function mergeSort(job, records, count) {
  let [from, to] = [records, job.alloc(count * RECORD_WORDS, 'uint32')];
  for (let runLength = 1; runLength < count; runLength *= MERGE_WAYS) {
    for (let first = 0; first < count; first += MERGED_PER_LAUNCH) {
      const grid = Math.ceil(Math.min(count - first, MERGED_PER_LAUNCH) / 256);
      job.launch(kernels, 'mergeRuns', grid, 256, [from, to, first, count, runLength, MERGE_WAYS]);
    }
    [from, to] = [to, from];
  }
  return from;
}

/**
 * Ends a search, and frees the job's other scratch while the device works.
 * @template Result
 * @param {Job} job
 * @param {Pending<Result>} pending
 */
async function receive(job, pending) {
  const { counts, records, wanted = Infinity, spared = [] } = pending;
  const spares = sparesOf(job.device);
  const mailbox = spares.mailboxes.take(job);
  try {
    for (;;) {
      deliver(job, spares, pending, mailbox);
      job.free([records, counts, mailbox.array, ...spared]);
      // Pinned mailboxes are views of one array, and a wait for that would include later searches.
      if (mailbox.host) await records.synchronize();
      const words = mailbox.host ?? (await mailbox.array.read(job.onStream));
      const count = words[RECORDS];
      const summary = { records: count, candidates: words[CANDIDATES] };
      const length = Math.min(count, wanted) * RECORD_WORDS;
      if (words[PAUSED_AT] === 0 && count <= mailbox.capacity) {
        return pending.decode(words.subarray(SUMMARY_WORDS, SUMMARY_WORDS + length), summary);
      }
      job.leaveStream();
      if (words[PAUSED_AT] === 0) {
        const sorted = job.own(mergeSort(job, records, count).subarray(0, length));
        return pending.decode(await sorted.read(job.onStream), summary);
      }
      pending.resume?.(words[PAUSED_AT]);
    }
  } finally {
    spares.mailboxes.giveBack(mailbox);
  }
}

/**
 * Ends a search whose last kernel delivers its own records and clears its own counts, unless it pauses.
 * @template Result
 * @param {Job} job
 * @param {DeviceArray} counts
 * @param {DeviceArray} spared an array that the kernel uses, and that `otherwise` needs
 * @param {(mailbox: DeviceArray) => void} launch
 * @param {(words: Uint32Array) => Result} decode
 * @param {() => Promise<Result>} otherwise
 */
async function receiveQuickly(job, counts, spared, launch, decode, otherwise) {
  const spares = sparesOf(job.device);
  const mailbox = spares.mailboxes.take(job);
  try {
    launch(mailbox.array);
    spares.cleared = job.disown(counts);
    job.free([spared, mailbox.array]);
    if (mailbox.host) await spared.synchronize();
    const words = mailbox.host ?? (await mailbox.array.read(job.onStream));
    if (words[PAUSED_AT] === 0) {
      return decode(words.subarray(SUMMARY_WORDS, SUMMARY_WORDS + words[RECORDS] * RECORD_WORDS));
    }
  } finally {
    spares.mailboxes.giveBack(mailbox);
  }
  job.leaveStream();
  return otherwise();
}

const float = new Float32Array(1);
const floatBits = new Uint32Array(float.buffer);

/** @param {number} word a word of a record that holds a float */
function floatOf(word) {
  floatBits[0] = word;
  return float[0];
}

/**
 * The most peaks that a grid can have, since two are never side by side in a row.
 * @param {number} columns
 * @param {number} rows
 */
function mostPeaks(columns, rows) {
  return Math.ceil(columns / 2) * rows;
}

module.exports = { RECORD_WORDS, floatOf, mostPeaks, receive, receiveQuickly, takeCounts };
