'use strict';

const kernels = require('../../../kernels/generated/tracks/find');
const { argumentError } = require('../../options');
const { COLUMNS } = require('./columns');
const { upload } = require('./inputs');
const { MAX_EVENT_HITS } = require('./request');

/** @import { Device, DeviceArray, KernelArgument } from '../../../index' */
/** @import { HitColumn } from '../../../types/hough-tracks' */
/** @import { Scratch } from '../scratch' */
/** @import { Request } from './request' */
/** @typedef {Awaited<ReturnType<Slice['read']>>} SliceResult */

// Sizes in 32-bit words, as in kernels/tracks/batch.cuh, search.cuh and find.cu.
const PART = 8;
const EVENT = 10;
const TRACK = 16;
const WORKSPACE_PER_HIT = 24;
const REPORT_HEADER = 4;
const [ROUNDS, STEPS_PER_ROUND] = [3, 3];

/** Its coordinates as float64 and as float32, its label, and the copy of that which is read. */
const WORDS_PER_HIT = 11;

const WARPS_PER_MULTIPROCESSOR = 24;

/** An event of more hits than this is cut into sectors, so that many warps share it. */
const MOST_WHOLE = 4096;
const HITS_PER_SECTOR = 1024;
const MAX_SECTOR_BITS = 8;
const MAX_SECTOR_HITS = 2 ** 17;

/**
 * How an event is shared out depends on nothing but the event, and so neither do its tracks.
 * @param {number} hits
 */
const sectorBitsOf = (hits) =>
  hits > MOST_WHOLE ? Math.min(Math.ceil(Math.log2(hits / HITS_PER_SECTOR)), MAX_SECTOR_BITS) : 0;

/**
 * The most candidates that one of an event's parts may find.
 * @param {number} hits
 * @param {number} sectorBits
 * @param {number} minHits
 */
const quotaOf = (hits, sectorBits, minHits) => Math.min(Math.floor(hits / minHits), hits >> sectorBits);

/** Consecutive events that go through the kernels together. */
class Slice {
  #offsets;
  #request;
  #partCount;
  #trackRoom;
  /** How many hits a warp's workspace holds. */
  #capacity;

  /**
   * Takes events until it needs `bytes` of device memory, not counting the search's workspaces.
   * @param {Uint32Array} offsets
   * @param {number} firstEvent
   * @param {Request} request
   * @param {number} bytes
   */
  constructor(offsets, firstEvent, request, bytes) {
    const { minHits } = request.settings;
    let [event, parts, trackRoom, largest, words] = [firstEvent, 0, 0, 0, 0];
    do {
      const hits = offsets[event + 1] - offsets[event];
      if (hits > MAX_EVENT_HITS) {
        throw argumentError(RangeError, 'tracks', `event ${event}`, `at most ${MAX_EVENT_HITS} hits`, hits);
      }
      const bits = sectorBitsOf(hits);
      const room = quotaOf(hits, bits, minHits) << bits;
      parts += 1 << bits;
      trackRoom += room;
      largest = Math.max(largest, hits);
      words += WORDS_PER_HIT * hits + (PART << bits) + EVENT + 2 + (TRACK + COLUMNS.length) * room;
    } while (++event + 1 < offsets.length && 4 * words < bytes);

    this.firstEvent = firstEvent;
    this.eventCount = event - firstEvent;
    this.firstHit = offsets[firstEvent];
    this.hitCount = offsets[event] - this.firstHit;
    this.bytes = 4 * words;
    this.#offsets = offsets.subarray(firstEvent, event + 1);
    this.#request = request;
    this.#partCount = parts;
    this.#trackRoom = trackRoom;
    this.#capacity = 32 * Math.max(Math.ceil(Math.min(largest, MAX_SECTOR_HITS) / 32), 1);
  }

  /**
   * @param {Device} device
   * @param {number} bytes for their workspaces
   */
  #warps(device, bytes) {
    const affordable = Math.max(Math.floor(bytes / (4 * WORKSPACE_PER_HIT * this.#capacity)), 1);
    const resident =
      device.attributes.multiprocessorCount * (device.kind === 'gpu' ? WARPS_PER_MULTIPROCESSOR : 1);
    return Math.min(this.#partCount, resident, affordable);
  }

  /**
   * @param {Device} device
   * @param {number} mostBytes
   */
  workspaceWords(device, mostBytes) {
    return this.#warps(device, mostBytes) * this.#capacity * WORKSPACE_PER_HIT;
  }

  #describeParts() {
    const parts = new Int32Array(PART * this.#partCount);
    const offsets = this.#offsets;
    const { settings, stepsForEachOf } = this.#request;
    for (let event = 0, at = 0, firstTrack = 0; event + 1 < offsets.length; event++) {
      const hits = offsets[event + 1] - offsets[event];
      const bits = sectorBitsOf(hits);
      const quota = quotaOf(hits, bits, settings.minHits);
      for (let sector = 0; sector < 1 << bits; sector++) {
        parts[at++] = event;
        parts[at++] = offsets[event] - offsets[0];
        parts[at++] = hits;
        parts[at++] = firstTrack;
        parts[at++] = sector;
        parts[at++] = bits;
        parts[at++] = stepsForEachOf(1 << bits);
        parts[at++] = quota;
      }
      firstTrack += quota << bits;
    }
    return parts;
  }

  /**
   * Queues all of the slice's work at once.
   * @param {Scratch} scratch
   * @param {HitColumn[]} hits the slice's own
   * @param {DeviceArray} rowCount how many tracks the slices before it found, and then with its own
   * @param {DeviceArray} workspaces of at least `workspaceWords`
   */
  launch(scratch, hits, rowCount, workspaces) {
    const { device } = scratch;
    const { settings } = this.#request;
    const { eventCount } = this;
    const partCount = this.#partCount;
    /** @type {(name: string, grid: number, block: number, args: KernelArgument[]) => void} */
    const run = (name, grid, block, args) => scratch.launch(kernels, name, grid, block, args);

    const [x, y, z] = hits.map((column) => upload(scratch, column));
    const columns = { x, y, z };
    const parts = upload(scratch, this.#describeParts());
    const events = scratch.zeros(EVENT * eventCount, 'int32');
    const report = scratch.zeros(REPORT_HEADER + 2 * eventCount + 1, 'int32');
    const tracks = scratch.alloc(TRACK * this.#trackRoom, 'int32');
    const labels = scratch.alloc(this.hitCount, 'int32');
    const table = scratch.alloc(COLUMNS.length * Math.floor(this.hitCount / settings.minHits), 'int32');

    const warps = this.#warps(device, workspaces.byteLength);
    // A few parts leave the device room for larger blocks.
    const threads = partCount > 4 * device.attributes.multiprocessorCount ? 128 : 512;

    run('survey', partCount, threads, [settings, parts, columns, events, report]);
    const shared = [settings, parts, columns, events, tracks, labels];
    const lastStep = partCount > eventCount ? ROUNDS * STEPS_PER_ROUND : 0;
    for (let step = 0; step <= lastStep; step++) {
      const round = step / STEPS_PER_ROUND;
      if (Number.isInteger(round) && round < ROUNDS) {
        run('search', warps, 32, [...shared, partCount, round, workspaces, this.#capacity, report]);
      }
      run('merge', partCount, threads, [...shared, step]);
    }
    run('sumCounts', 1, 32, [events, eventCount, rowCount, report]);
    run('publish', partCount, threads, [settings, parts, events, eventCount, tracks, report, labels, table]);
    return { report, labels, table };
  }

  /**
   * @param {ReturnType<Slice['launch']>} arrays
   * @param {Promise<Int32Array>} batchLabels which gets the slice's
   * @param {Scratch['onStream']} onStream
   */
  async read({ report, labels, table }, batchLabels, onStream) {
    const [words, allLabels] = await Promise.all([report.read(onStream), batchLabels]);
    const firstRows = words.subarray(REPORT_HEADER, REPORT_HEADER + this.eventCount + 1);
    const [columns] = await Promise.all([
      table.subarray(0, COLUMNS.length * (firstRows[this.eventCount] - firstRows[0])).read(onStream),
      labels.read({ ...onStream, into: allLabels.subarray(this.firstHit, this.firstHit + this.hitCount) }),
    ]);
    return {
      firstEvent: this.firstEvent,
      badHit: words[0] ? this.firstHit + 0x7fffffff - words[0] : -1,
      firstRows,
      truncated: words.subarray(REPORT_HEADER + this.eventCount + 1),
      table: columns,
    };
  }
}

module.exports = { Slice };
