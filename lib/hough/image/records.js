'use strict';

// Brings the records of a search to the host, sorted, usually with one launch and one wait. The kernel `deliver`
// puts them in a mailbox.

const kernels = require('../../../kernels/generated/image/sort');
const { CANDIDATES, PAUSED_AT, RECORDS, SUMMARY_WORDS } = require('./mailboxes');
const { sparesFor } = require('./spares');

/** @import { DeviceArray } from '../../../index' */
/** @import { Scratch } from '../scratch' */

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

const DELIVERING_BLOCK = [32, 8];
const MERGE_WAYS = 8;
const MERGED_PER_LAUNCH = 2 ** 22;

/**
 * @param {Scratch} job
 * @param {Pending<unknown>} pending
 * @param {import('./mailboxes').Mailbox} mailbox
 */
function deliver(job, { counts, records, wanted = Infinity, resume }, { array, capacity }) {
  const spares = sparesFor(job);
  const next = (spares.used ??= job.device.alloc(COUNTS_WORDS, 'uint32'));
  const args = [records, counts, next, array, capacity, Math.min(wanted, capacity)];
  job.launch(kernels, 'deliver', job.fillingGrid(2), DELIVERING_BLOCK, args);
  spares.cleared?.free();
  spares.used = resume ? undefined : job.disown(counts);
  spares.cleared = next;
}

/**
 * @param {Scratch} job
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
 * @param {Scratch} job
 * @param {Pending<Result>} pending
 */
async function receive(job, pending) {
  const { counts, records, wanted = Infinity, spared = [] } = pending;
  const { mailboxes } = sparesFor(job);
  const mailbox = mailboxes.take(job);
  try {
    for (;;) {
      deliver(job, pending, mailbox);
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
    mailboxes.giveBack(mailbox);
  }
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

module.exports = { RECORD_WORDS, floatOf, mostPeaks, receive };
