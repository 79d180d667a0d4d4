'use strict';

// Brings the records of a search to the host, sorted, usually with one launch and one wait.
// kernels/image/records.cuh has the layouts.

const kernels = require('../../../kernels/generated/image/sort');
const { Pool } = require('./pool');

/** @import { Device, DeviceArray } from '../../../index' */
/** @import { Job } from './job' */

/** In a record, and in the counts. */
const WORDS = 4;
const MERGE_WAYS = 8;

/**
 * @param {Job} job
 * @param {DeviceArray<'uint32'>} records
 * @param {number} count
 */
function mergeSort(job, records, count) {
  let [from, to] = [records, job.alloc(count * WORDS, 'uint32')];
  for (let runLength = 1; runLength < count; runLength *= MERGE_WAYS) {
    job.launch(kernels, 'mergeRuns', Math.ceil(count / 256), 256, [from, to, count, runLength, MERGE_WAYS]);
    [from, to] = [to, from];
  }
  return from;
}

class Mailbox {
  /** @param {Device} device */
  constructor(device) {
    // Sorting in one launch takes quadratic time, which more multiprocessors can afford for longer.
    this.capacity = Math.min(4096, 256 * device.attributes.multiprocessorCount);
    this.pinned = device.pinned((1 + this.capacity) * WORDS, 'uint32');
    // Each search clears the counts of the next, so that none needs a launch for it.
    this.counts = device.zeros(WORDS, 'uint32');
    this.nextCounts = device.zeros(WORDS, 'uint32');
  }

  /** How many candidates the last search counted. */
  get candidates() {
    return this.pinned.host[3];
  }

  /**
   * Ends a search, and frees the job's other scratch while the device works. The words that it gives are
   * good until the next search.
   * @param {Job} job
   * @param {DeviceArray<'uint32'>} records
   * @param {number} wanted the most records to give
   * @param {DeviceArray[]} spared scratch that is needed after the wait
   */
  async receive(job, records, wanted = Infinity, spared = []) {
    const { capacity, pinned, counts, nextCounts } = this;
    const args = [records, counts, nextCounts, pinned, capacity, Math.min(wanted, capacity)];
    job.launch(kernels, 'deliver', job.fillingGrid(2), [32, 8], args);
    this.counts = nextCounts;
    this.nextCounts = counts;
    job.free([records, ...spared]);
    await pinned.synchronize();

    const count = pinned.host[0];
    const words = Math.min(count, wanted) * WORDS;
    if (count <= capacity) return pinned.host.subarray(WORDS, WORDS + words);
    return mergeSort(job, records, count).subarray(0, words).read(job.onStream);
  }

  free() {
    for (const array of [this.pinned, this.counts, this.nextCounts]) array.free();
  }
}

const mailboxes = new Pool((device) => new Mailbox(device));

/**
 * Runs `work` at once with a mailbox of its own, and frees the job when it ends.
 * @template Result
 * @param {Job} job
 * @param {(mailbox: Mailbox) => Promise<Result>} work
 */
async function search(job, work) {
  try {
    return await mailboxes.lease(job.device, work);
  } finally {
    job.free();
  }
}

/**
 * The most peaks that a grid can have, since two are never side by side in a row.
 * @param {number} columns
 * @param {number} rows
 */
function mostPeaks(columns, rows) {
  return Math.ceil(columns / 2) * rows;
}

module.exports = { WORDS, mostPeaks, search };
