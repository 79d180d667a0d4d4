'use strict';

// Takes a batch through the device slice by slice, so that copies overlap the search and any size fits.

const { Scratch, checkHits, chooseDevice, isOnDevice } = require('./inputs');
const { DEFAULT_STEPS, checkOffsets, checkRequest } = require('./request');
const { Slice } = require('./slice');

/** @import { Device } from '../../../index' */
/** @import * as api from '../../../types/hough-tracks' */
/** @import { Request } from './request' */
/** @typedef {Awaited<ReturnType<Slice['read']>>} SliceResult */

const MiB = 2 ** 20;
const SLICE_BYTES = 400 * MiB;
const WORKSPACE_BYTES = 2048 * MiB;
const LANES = 2;

/** A batch of no more hits needs little memory, and does not spend time asking how much there is. */
const FEW_HITS = 16384;

/** In the order of `publish` in kernels/tracks/find.cu. */
const FLOAT_COLUMNS = ['curvature', 'phi0', 'd0', 'z0', 'tanLambda', 'pt', 'chi2'];
const COLUMNS = [...FLOAT_COLUMNS, 'charge', 'hitCount'];

/**
 * @param {Uint32Array} offsets
 * @param {Request} request
 * @param {number} bytes about the most for each
 */
function cutIntoSlices(offsets, request, bytes) {
  const slices = [];
  for (let event = 0; event + 1 < offsets.length; event += slices[slices.length - 1].eventCount) {
    slices.push(new Slice(offsets, event, request, bytes));
  }
  return slices;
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
   * @param {api.HitColumn[]} columns
   * @param {Scratch} scratch
   */
  constructor(columns, scratch) {
    this.#columns = columns;
    this.#scratch = scratch;
  }

  /** @param {number} firstHit */
  copyFrom(firstHit) {
    if (this.#isCopy) return;
    this.#columns = this.#columns.map((column) =>
      isOnDevice(column)
        ? this.#scratch.keep(column.subarray(firstHit).astype('float32', this.#scratch.queue))
        : new Float32Array(column.subarray(firstHit)),
    );
    this.#firstHit = firstHit;
    this.#isCopy = true;
  }

  /** @param {Slice} slice */
  of({ firstHit, hitCount }) {
    const begin = firstHit - this.#firstHit;
    return this.#columns.map((column) => column.subarray(begin, begin + hitCount));
  }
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
  const slices = cutIntoSlices(offsets, request, Math.min(SLICE_BYTES, room / 8));
  const rowCount = batchScratch.zeros(1);

  // Slices take turns on the lanes, each of which has a stream and room for one search.
  const laneCount = Math.min(slices.length, request.stream ? 1 : LANES);
  const workspaceBytes = Math.min(WORKSPACE_BYTES, room / 2 / laneCount);
  const words = slices.reduce(
    (most, slice) => Math.max(most, slice.workspaceWords(device, workspaceBytes)),
    0,
  );
  const lanes = Array.from({ length: laneCount }, (_, lane) => ({
    stream: lane > 0 ? batchScratch.keep(device.createStream()) : request.stream,
    workspaces: batchScratch.words(words),
  }));

  // Clearing a large array takes milliseconds, so it waits until the device has its work.
  const labels = Promise.resolve().then(() => new Int32Array(hitCount));
  /** @type {Promise<SliceResult>[]} */
  const results = [];
  /** @type {Scratch[]} */
  const scratches = [];
  try {
    let [held, oldest] = [0, 0];
    for (const [index, slice] of slices.entries()) {
      for (held += slice.bytes; held > room / 2 && oldest < index; held -= slices[oldest++].bytes) {
        source.copyFrom(slice.firstHit);
        await results[oldest];
      }
      const { stream, workspaces } = lanes[index % laneCount];
      const scratch = new Scratch(device, stream);
      scratches.push(scratch);
      const arrays = slice.launch(scratch, source.of(slice), rowCount, workspaces);
      results.push(slice.read(arrays, labels, scratch.queue).finally(() => scratch.free()));
      // A failure is reported by the wait for it, which may come later than the failure.
      results[index].catch(() => {});
    }
    return assemble(await Promise.all(results), offsets.length - 1, await labels);
  } finally {
    await Promise.allSettled([labels, ...results]);
    for (const scratch of scratches) scratch.free();
  }
}

/** @param {Device} device */
function spareBytes(device) {
  const { free, pooled } = device.memoryInfo();
  return free + pooled;
}

/**
 * @param {SliceResult[]} results
 * @param {number} eventCount
 * @param {Int32Array} labels
 */
function assemble(results, eventCount, labels) {
  const trackOffsets = new Uint32Array(eventCount + 1);
  const truncated = new Uint8Array(eventCount);
  for (const result of results) {
    if (result.badHit >= 0) throw new RangeError(`tracks: hit ${result.badHit} is not finite`);
    trackOffsets.set(result.firstRows, result.firstEvent);
    truncated.set(result.truncated, result.firstEvent);
  }
  const columns = COLUMNS.map((name, index) => {
    const column = new Int32Array(trackOffsets[eventCount]);
    for (const { firstRows, table } of results) {
      const length = table.length / COLUMNS.length;
      column.set(table.subarray(index * length, (index + 1) * length), firstRows[0]);
    }
    return [name, FLOAT_COLUMNS.includes(name) ? new Float32Array(column.buffer) : column];
  });
  return /** @type {api.Tracks} */ ({ ...Object.fromEntries(columns), trackOffsets, truncated, labels });
}

/** @type {typeof api.tracks} */
async function tracks(hits, options) {
  const request = checkRequest(options);
  const columns = checkHits('tracks', hits);
  const hitCount = columns[0].length;
  const { eventOffsets = [0, hitCount] } = hits;
  const scratch = new Scratch(
    chooseDevice('tracks', [...columns, eventOffsets], request.device),
    request.stream,
  );
  try {
    const source = new Source(columns, scratch);
    if (isOnDevice(eventOffsets)) source.copyFrom(0);
    const offsets = checkOffsets(
      isOnDevice(eventOffsets) ? await eventOffsets.read(scratch.queue) : eventOffsets,
      hitCount,
    );
    const found = await runSlices(source, offsets, request, scratch);
    const unfinished = request.settings.mayTruncate ? -1 : found.truncated.indexOf(1);
    if (unfinished >= 0) {
      throw new RangeError(
        `tracks: event ${unfinished} passed the limit of ${DEFAULT_STEPS} search steps. Narrow the search, ` +
          'raise minHits, or give a budget to get the tracks that were found within it',
      );
    }
    return found;
  } finally {
    scratch.free();
  }
}

module.exports = { tracks };
