'use strict';

const kernels = require('../../../kernels/generated/tracks/find');
const { builtin } = require('../../builtin');

/** @import { Device, DeviceArray, KernelArgument } from '../../../index' */
/** @import { HitColumn } from '../../../types/hough-tracks' */
/** @import { Scratch } from './inputs' */
/** @import { Request } from './request' */

// Sizes in 32-bit words, as in kernels/tracks/batch.cuh, search.cuh and find.cu.
const PART = 8;
const EVENT = 10;
const TRACK = 16;
const WORKSPACE_PER_HIT = 24;
const REPORT_HEADER = 4;
const COLUMNS = 9;
const [ROUNDS, STEPS_PER_ROUND] = [3, 3];

const BLOCK = 128;
const WARPS_PER_MULTIPROCESSOR = 24;

/** An event of more hits than this is cut into sectors, so that many warps share it. */
const MOST_WHOLE = 4096;
const HITS_PER_SECTOR = 1024;
const MAX_SECTOR_BITS = 8;
const MAX_SECTOR_HITS = 2 ** 17;

/**
 * How an event is shared out. It depends on nothing but the event, and so do its tracks.
 * @param {number} hits
 * @param {number} minHits
 */
function partsOf(hits, minHits) {
  const bits =
    hits > MOST_WHOLE ? Math.min(Math.ceil(Math.log2(hits / HITS_PER_SECTOR)), MAX_SECTOR_BITS) : 0;
  return { bits, count: 1 << bits, tracksEach: Math.min(Math.floor(hits / minHits), hits >> bits) };
}

/** Consecutive events that go through the kernels together. */
class Slice {
  eventCount = 0;
  hitCount = 0;
  #partCount = 0;
  #trackRoom = 0;
  #largestEvent = 0;
  #offsets;
  #request;

  /**
   * @param {Float64Array} offsets
   * @param {number} firstEvent
   * @param {Request} request
   */
  constructor(offsets, firstEvent, request) {
    this.#offsets = offsets;
    this.#request = request;
    this.firstEvent = firstEvent;
    this.firstHit = offsets[firstEvent];
  }

  /** @param {number} event counted in the slice */
  #hitsOf(event) {
    return this.#offsets[this.firstEvent + event + 1] - this.#offsets[this.firstEvent + event];
  }

  takeNextEvent() {
    const hits = this.#hitsOf(this.eventCount++);
    const { count, tracksEach } = partsOf(hits, this.#request.settings.minHits);
    this.hitCount += hits;
    this.#partCount += count;
    this.#trackRoom += count * tracksEach;
    this.#largestEvent = Math.max(this.#largestEvent, hits);
  }

  get #tableWords() {
    return COLUMNS * Math.floor(this.hitCount / this.#request.settings.minHits);
  }

  /** The most device memory that it takes, but for the search's workspaces. A hit may come as float64, and its label is copied to be read. */
  get bytes() {
    const records = PART * this.#partCount + (EVENT + 2) * this.eventCount + TRACK * this.#trackRoom;
    return 4 * (11 * this.hitCount + records + this.#tableWords);
  }

  /** How many hits a warp's workspace holds. */
  get #capacity() {
    return 32 * Math.ceil(Math.min(this.#largestEvent, MAX_SECTOR_HITS) / 32);
  }

  /**
   * @param {Device} device
   * @param {number} bytes for their workspaces
   */
  #warps(device, bytes) {
    const affordable = Math.max(Math.floor(bytes / (4 * WORKSPACE_PER_HIT * Math.max(this.#capacity, 1))), 1);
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
    for (let event = 0, at = 0, firstHit = 0, firstTrack = 0; event < this.eventCount; event++) {
      const hits = this.#hitsOf(event);
      const { bits, count, tracksEach } = partsOf(hits, this.#request.settings.minHits);
      const steps = this.#request.stepsForEachOf(count);
      for (let sector = 0; sector < count; sector++) {
        for (const word of [event, firstHit, hits, firstTrack, sector, bits, steps, tracksEach])
          parts[at++] = word;
      }
      firstHit += hits;
      firstTrack += count * tracksEach;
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
    const { device, queue } = scratch;
    const { settings } = this.#request;
    const { eventCount } = this;
    const partCount = this.#partCount;
    /** @type {(name: string, grid: number, block: number, args: KernelArgument[]) => void} */
    const run = (name, grid, block, args) =>
      builtin(device, kernels, name).launchKernel(grid, block, args, queue);

    const [x, y, z] = hits.map((column) => scratch.upload(column));
    const columns = { x, y, z };
    const parts = scratch.upload(this.#describeParts());
    const events = scratch.zeros(EVENT * eventCount);
    const report = scratch.zeros(REPORT_HEADER + 2 * eventCount + 1);
    const tracks = scratch.words(TRACK * this.#trackRoom);
    const labels = scratch.words(this.hitCount);
    const table = scratch.words(this.#tableWords);

    const warps = this.#warps(device, workspaces.byteLength);

    run('survey', partCount, BLOCK, [settings, parts, columns, events, report]);
    const shared = [settings, parts, columns, events, tracks, labels];
    const lastStep = partCount > eventCount ? ROUNDS * STEPS_PER_ROUND : 0;
    for (let step = 0; step <= lastStep; step++) {
      const round = step / STEPS_PER_ROUND;
      if (Number.isInteger(round) && round < ROUNDS) {
        run('search', warps, 32, [...shared, partCount, round, workspaces, this.#capacity, report]);
      }
      run('merge', partCount, BLOCK, [...shared, step]);
    }
    run('sumCounts', 1, 32, [events, eventCount, rowCount, report]);
    run('publish', partCount, BLOCK, [settings, parts, events, eventCount, tracks, report, labels, table]);
    return { report, labels, table };
  }

  /**
   * @param {ReturnType<Slice['launch']>} arrays
   * @param {Int32Array} batchLabels which gets the slice's
   * @param {Scratch['queue']} queue
   */
  async read({ report, labels, table }, batchLabels, queue) {
    const into = batchLabels.subarray(this.firstHit, this.firstHit + this.hitCount);
    const [words] = await Promise.all([report.read(queue), labels.read({ ...queue, into })]);
    const firstRows = words.subarray(REPORT_HEADER, REPORT_HEADER + this.eventCount + 1);
    return {
      firstEvent: this.firstEvent,
      badHit: words[0] ? this.firstHit + 0x7fffffff - words[0] : -1,
      firstRows,
      truncated: words.subarray(REPORT_HEADER + this.eventCount + 1),
      table: await table.subarray(0, COLUMNS * (firstRows[this.eventCount] - firstRows[0])).read(queue),
    };
  }
}

module.exports = { Slice };
