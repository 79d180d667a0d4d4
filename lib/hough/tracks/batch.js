'use strict';

// Takes a batch through the device slice by slice, so that copies overlap the search and any size fits.

const { isOnDevice } = require('../../operands');
const { Scratch } = require('../scratch');
const { assemble } = require('./columns');
const { Slice } = require('./slice');

/** @import { Device } from '../../../index' */
/** @import { HitColumn } from '../../../types/hough-tracks' */
/** @import { Request } from './request' */
/** @import { SliceResult } from './slice' */

const MiB = 2 ** 20;
const SLICE_BYTES = 400 * MiB;
const WORKSPACE_BYTES = 2048 * MiB;
const STREAMS = 2;

/** A batch of no more hits needs little memory, and does not spend time asking how much there is. */
const FEW_HITS = 16384;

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
  const rowCount = batchScratch.zeros(1, 'int32');

  // Slices take turns on the streams, each of which has room for one search.
  const streamCount = Math.min(slices.length, request.stream ? 1 : STREAMS);
  const workspaceBytes = Math.min(WORKSPACE_BYTES, room / 2 / streamCount);
  const words = slices.reduce(
    (most, slice) => Math.max(most, slice.workspaceWords(device, workspaceBytes)),
    0,
  );
  const turns = Array.from({ length: streamCount }, (_, turn) => ({
    stream: turn > 0 ? batchScratch.own(device.createStream()) : request.stream,
    workspaces: batchScratch.alloc(words, 'int32'),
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
        source.copyRest(slice.firstHit);
        await results[oldest];
      }
      const { stream, workspaces } = turns[index % streamCount];
      const scratch = new Scratch(device, { stream });
      scratches.push(scratch);
      const arrays = slice.launch(scratch, source.of(slice), rowCount, workspaces);
      results.push(slice.read(arrays, labels, scratch.onStream).finally(() => scratch.free()));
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

module.exports = { Source, runSlices };
