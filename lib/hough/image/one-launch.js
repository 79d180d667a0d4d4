'use strict';

// The search for lines that is one launch. Its kernel delivers its own records, unless there are too many, and
// clears its own counts.
//
// A stream of frames asks for the same search time after time. It is so short that checking and planning it again
// would take a fifth of its time, until V8 has optimised that code. So the last search is kept, to be repeated.

const kernels = require('../../../kernels/generated/image/lines');
const { COUNTS_WORDS } = require('../../../kernels/generated/image/sort').constants;
const { builtin } = require('../../builtin');
const { checkAlive, isOnDevice } = require('../../operands');
const { prepareLaunch, turnIfDue } = require('../../realm').forHelpers;
const { Scratch } = require('../scratch');
const { IS_DELIVERED, PAUSED_AT, RECORDS, SUMMARY_WORDS, viewsOf } = require('./mailboxes');
const { sparesFor } = require('./spares');
const { VOTING_BLOCK } = require('./vote');

/** @import { DeviceArray } from '../../../index' */
/** @import { Line } from '../../../types/hough-images' */
/** @import { Job } from './job' */
/** @import { Mailbox, RecordViews } from './mailboxes' */
/** @import { Space } from './space' */

/**
 * @typedef {object} Request
 * @property {Record<string, unknown>} options as the caller gave them
 * @property {number} threshold
 * @property {number} most the most records to deliver
 * @property {() => (records: RecordViews, count: number) => Line[]} decoder is called while the device works
 * @property {(scratch: Scratch, votes: DeviceArray) => Promise<Line[]>} otherwise ends a search with too many
 *   peaks, and queues all its uses of `votes` before it returns
 */

/** @type {(...launch: Parameters<typeof prepareLaunch>) => void} */
const launchOnce = (kernel, grid, block, args, options) => kernel.launchKernel(grid, block, args, options);

class OneLaunchSearch {
  /** @type {ReturnType<typeof prepareLaunch> | undefined} */
  #relaunch;

  /**
   * @param {Job} job
   * @param {Space} space
   * @param {NonNullable<Space['plan']['whole']>} whole
   * @param {Request} request
   */
  constructor(job, space, whole, request) {
    this.device = job.device;
    this.onStream = job.onStream;
    this.width = job.width;
    this.height = job.height;
    this.space = space;
    this.whole = whole;
    this.request = request;
    this.spares = sparesFor(job);
  }

  /**
   * @param {Scratch} scratch is freed when the search ends
   * @param {DeviceArray} pixels
   * @param {boolean} isRepeat
   */
  run(scratch, pixels, isRepeat) {
    const { device, spares } = this;
    // The CPU device goes on after a fault, which may leave counts that the next kernel would wait on for good.
    const counts =
      device.kind === 'gpu'
        ? (spares.cleared ??= device.zeros(COUNTS_WORDS, 'uint32', this.onStream))
        : scratch.zeros(COUNTS_WORDS, 'uint32');
    const work = spares.takeWork(scratch, this.whole.workWords);
    const mailbox = spares.mailboxes.take(scratch);
    if (mailbox.host) mailbox.host[IS_DELIVERED] = 0;
    try {
      const arrays = [pixels, work, counts, mailbox.array];
      if (isRepeat) (this.#relaunch ??= this.#launchWith(prepareLaunch, arrays))(arrays);
      else this.#launchWith(launchOnce, arrays);
    } catch (error) {
      spares.mailboxes.giveBack(mailbox);
      throw error;
    }
    scratch.free([work, mailbox.array]);
    return this.#collect(scratch, mailbox, work);
  }

  /**
   * @template Result
   * @param {(...launch: Parameters<typeof prepareLaunch>) => Result} launch
   * @param {DeviceArray[]} arrays
   */
  #launchWith(launch, arrays) {
    const { width, height, onStream, whole, request } = this;
    const { table, angles, bins, span, rho, plan } = this.space;
    const { threshold, most } = request;
    const { warps, tilesEach } = whole;
    const args = [
      ...arrays,
      width,
      height,
      warps,
      tilesEach,
      table,
      angles,
      bins,
      span,
      rho,
      threshold,
      most,
    ];
    const options = onStream ? { ...whole.options, ...onStream } : whole.options;
    return launch(builtin(this.device, kernels, whole.name), plan.grid, VOTING_BLOCK, args, options);
  }

  /**
   * @param {Scratch} scratch
   * @param {Mailbox} mailbox
   * @param {DeviceArray} work
   */
  async #collect(scratch, mailbox, work) {
    const { spares, request } = this;
    const { array, host } = mailbox;
    try {
      try {
        const decode = request.decoder();
        if (host) {
          // The caller's own code runs on before the spin.
          await turnIfDue();
          if (!spares.mailboxes.isDeliveredSoon(host)) await work.synchronize();
        }
        const words = host ?? (await array.read(scratch.onStream));
        if (words[PAUSED_AT] === 0) {
          spares.offerWork(scratch, work);
          return decode(mailbox.records ?? viewsOf(words.subarray(SUMMARY_WORDS)), words[RECORDS]);
        }
      } finally {
        spares.mailboxes.giveBack(mailbox);
      }
      scratch.leaveStream();
      spares.offerWork(scratch, work);
      return await request.otherwise(scratch, work);
    } finally {
      scratch.free();
    }
  }

  /**
   * Runs the search on another image, if that and the options are like the first. The scratch must be there to
   * take, so searches that overlap still go through their queue, which bounds their memory.
   * @param {unknown} edges
   * @param {Record<string, unknown>} options
   */
  repeat(edges, options) {
    const first = this.request.options;
    for (const name in options) if (options[name] !== first[name]) return undefined;
    for (const name in first) if (options[name] !== first[name]) return undefined;
    const { device, onStream } = this;
    if (!isOnDevice(edges) || edges.device !== device || edges.dtype !== 'uint8') return undefined;
    const { shape } = edges;
    if (shape.length !== 2 || shape[0] !== this.height || shape[1] !== this.width) return undefined;
    // A search that waited in the queue has left the caller's stream.
    const stream = onStream?.stream;
    if (stream !== options.stream || this.space.isCrowded) return undefined;
    if (!this.spares.hasWork(stream, this.whole.workWords)) return undefined;
    const scratch = new Scratch(device, onStream);
    try {
      return this.run(scratch, edges, true);
    } catch (error) {
      scratch.free();
      checkAlive('lines', 'image', edges);
      throw error;
    }
  }
}

module.exports = { OneLaunchSearch };
