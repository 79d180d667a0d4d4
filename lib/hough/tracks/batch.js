'use strict';

// Takes a batch through the device slice by slice, so that copies overlap the search and any size fits.

const { isOnDevice } = require('../../operands');
const { Scratch } = require('../scratch');
const { Results } = require('./results');
const { Slice, allocWorkspaces, planSlice } = require('./slice');

/** @import { Device } from '../../../index' */
/** @import { HitColumn } from '../../../types/hough-tracks' */
/** @import { Request } from './request' */
/** @import { Plan } from './slice' */

/** Copies reach their full speed only in pieces of some 10 MiB, which is a column of such a slice. */
const SLICE_BYTES = 600 * 2 ** 20;
const STREAMS = 2;

/** A batch of no more hits needs little memory, and does not spend time asking how much there is. */
const FEW_HITS = 16384;

/**
 * @param {Uint32Array} offsets
 * @param {number} bytes about the most for each
 */
function planSlices(offsets, bytes) {
  const plans = [];
  for (let event = 0; event + 1 < offsets.length; event += plans[plans.length - 1].eventCount) {
    plans.push(planSlice(offsets, event, bytes));
  }
  return plans;
}

/**
 * The batch's hits. The caller may change its arrays as soon as the call returns, so those that are not yet
 * on their way are copied before any wait.
 */
class Source {
  #firstHit = 0;
  #isCopy = false;
  #columns;
  #scratch;

  /**
   * @param {HitColumn[]} columns
   * @param {Scratch} scratch
   */
  constructor(columns, scratch) {
    this.#columns = columns;
    this.#scratch = scratch;
  }

  /** @param {number} firstHit */
  copyRest(firstHit) {
    if (this.#isCopy) return;
    this.#columns = this.#columns.map((column) =>
      isOnDevice(column)
        ? this.#scratch.own(column.subarray(firstHit).astype('float32', this.#scratch.onStream))
        : new Float32Array(column.subarray(firstHit)),
    );
    this.#firstHit = firstHit;
    this.#isCopy = true;
  }

  /** @param {Plan} plan */
  of({ firstHit, hitCount }) {
    const begin = firstHit - this.#firstHit;
    return this.#columns.map((column) => column.subarray(begin, begin + hitCount));
  }
}

/**
 * The caller's stream may be freed during a wait. The slices that start after one go on a stream of the
 * batch's own, so that they still overlap other calls.
 * @param {Scratch} batchScratch
 * @param {Request} request
 */
function replaceCallersStream(batchScratch, { stream }) {
  if (!stream || batchScratch.onStream?.stream !== stream) return;
  batchScratch.onStream = { stream: batchScratch.own(batchScratch.device.createStream()) };
}

/**
 * Queues as many slices as fit in half of the free memory, and the others as those end.
 * @param {Source} source
 * @param {Uint32Array} offsets
 * @param {Request} request
 * @param {Scratch} batchScratch
 */
async function runSlices(source, offsets, request, batchScratch) {
  const { device } = batchScratch;
  const hitCount = offsets[offsets.length - 1];
  const room = hitCount > FEW_HITS ? spareBytes(device) / 2 : Infinity;
  const plans = planSlices(offsets, Math.min(SLICE_BYTES, room / 8));

  // Slices take turns on the streams, each of which has room for one search. Copies go on a stream of
  // their own, so as not to wait for other slices' searches.
  const streamCount = Math.min(plans.length, request.stream ? 1 : STREAMS);
  const mostHits = plans.reduce((most, plan) => Math.max(most, plan.hitCount), 0);
  const turns = Array.from({ length: streamCount }, (_, turn) => ({
    stream: turn > 0 ? batchScratch.own(device.createStream()) : undefined,
    workspaces: allocWorkspaces(batchScratch, mostHits, room / 2 / streamCount),
  }));
  const copyStream = streamCount > 1 ? batchScratch.own(device.createStream()) : undefined;

  const results = new Results(offsets.length - 1, hitCount);
  /** @type {Promise<void>[]} */
  const ends = [];
  /** @type {Scratch | undefined} */
  let latest;
  try {
    let [held, oldest] = [0, 0];
    for (const [index, plan] of plans.entries()) {
      for (held += plan.bytes; held > room / 2 && oldest < index; held -= plans[oldest++].bytes) {
        source.copyRest(plan.firstHit);
        await ends[oldest];
        replaceCallersStream(batchScratch, request);
      }
      const { stream = batchScratch.onStream?.stream, workspaces } = turns[index % streamCount];
      const scratch = (latest = new Scratch(device, { stream }));
      const transfers = scratch.own(new Scratch(device, { stream: copyStream ?? stream }));
      const slice = new Slice(plan, request, scratch, transfers, source.of(plan), workspaces);
      if (request.stream) slice.leaveStream();
      ends.push(results.add(slice).finally(() => scratch.free()));
      // A failure is reported by the wait for it, which may come later than the failure.
      ends[index].catch(() => {});
    }
    await Promise.all(ends);
    return { found: await results.join(request.settings.budget), steps: results.steps };
  } finally {
    await Promise.allSettled(ends);
    // A slice that failed to start has no end to free its arrays.
    latest?.free();
  }
}

/** @param {Device} device */
function spareBytes(device) {
  const { free, pooled } = device.memoryInfo();
  return free + pooled;
}

module.exports = { FEW_HITS, Source, replaceCallersStream, runSlices };
