'use strict';

// Finds lines, as the peaks of their accumulator.

const kernels = require('../../../kernels/generated/image/lines');
const { distinctLines } = require('./distinct');
const { viewsOf } = require('./mailboxes');
const { OneLaunchSearch } = require('./one-launch');
const { greyPixels } = require('./pixels');
const { RECORD_WORDS, mostPeaks, receive } = require('./records');
const { takeCounts } = require('./spares');
const { spaceOf } = require('./space');
const { castVotes } = require('./vote');

/** @import { DeviceArray } from '../../../index' */
/** @import { Line } from '../../../types/hough-images' */
/** @import { Scratch } from '../scratch' */
/** @import { Job } from './job' */
/** @import { RecordViews } from './mailboxes' */
/** @import { Space } from './space' */

const { CELLS_PER_THREAD, MOST_QUICK_PEAKS } = kernels.constants;

/**
 * @param {number} count
 * @returns {Line[]}
 */
function blankLines(count) {
  const lines = new Array(count);
  for (let i = 0; i < count; i++) lines[i] = { rho: NaN, theta: NaN, votes: 0 };
  return lines;
}

/**
 * @param {Line[]} blanks
 * @param {number} count
 */
function resized(blanks, count) {
  if (blanks.length < count) return blanks.concat(blankLines(count - blanks.length));
  return blanks.length > count ? blanks.slice(0, count) : blanks;
}

/**
 * A line's record is (votes down, index, rho, theta).
 * @param {RecordViews} records
 * @param {Line[]} lines a blank one for each record
 */
function fillLines({ floats, integers }, lines) {
  for (let i = 0, at = 0; i < lines.length; i++, at += RECORD_WORDS) {
    const line = lines[i];
    line.rho = floats[at + 2];
    line.theta = floats[at + 3];
    line.votes = ~integers[at];
  }
  return lines;
}

/**
 * Makes each line only when it is asked for, since most may never be.
 * @param {RecordViews} records
 * @param {number} count
 * @param {{ minDistance: number, minAngle: number, maxLines: number }} limits
 */
function toDistinctLines({ floats, integers }, count, limits) {
  const lineAt = (/** @type {number} */ i) => {
    const at = i * RECORD_WORDS;
    return { rho: floats[at + 2], theta: floats[at + 3], votes: ~integers[at] };
  };
  return distinctLines(count, lineAt, limits);
}

/**
 * Ends a search that may have any number of peaks.
 * @template Result
 * @param {Scratch} job
 * @param {Space} space
 * @param {DeviceArray} votes
 * @param {DeviceArray} counts
 * @param {{ threshold: number, wanted: number, decode: (records: RecordViews, count: number) => Result }} request
 */
function receivePeaks(job, space, votes, counts, { threshold, wanted, decode }) {
  const { angles, bins, span, rho, table } = space;
  const records = job.alloc(mostPeaks(span, angles) * RECORD_WORDS, 'uint32');
  const args = [votes, table, angles, bins, span, rho, threshold, records, counts];
  job.launch(kernels, 'findPeaks', Math.ceil((angles * span) / (CELLS_PER_THREAD * 256)), 256, args);
  return receive(job, {
    counts,
    records,
    wanted,
    decode(words, summary) {
      space.isCrowded = summary.records > MOST_QUICK_PEAKS;
      return decode(viewsOf(words), words.length / RECORD_WORDS);
    },
  });
}

/**
 * @param {Job} job
 * @param {import('./lines').Settings} settings
 */
function findLines(job, settings) {
  const { options, threshold } = settings;
  const space = spaceOf(job, options);
  const isThinned = settings.minDistance > 0 || settings.minAngle > 0;
  const wanted = isThinned ? Infinity : settings.maxLines;
  /** @type {(blanks: Line[]) => (records: RecordViews, count: number) => Line[]} */
  const decoderWith = (blanks) => (records, count) =>
    isThinned
      ? toDistinctLines(records, count, settings)
      : fillLines(records, resized(blanks, (space.lastCount = count)));
  /** @type {(scratch: Scratch, votes: DeviceArray, counts?: DeviceArray) => Promise<Line[]>} */
  const fromVotes = (scratch, votes, counts = takeCounts(scratch)) =>
    receivePeaks(scratch, space, votes, counts, { threshold, wanted, decode: decoderWith([]) });

  const pixels = greyPixels(job);
  const { whole } = space.plan;
  if (!whole || space.isCrowded) {
    const counts = takeCounts(job);
    return fromVotes(job, castVotes(job, pixels, space, counts, false), counts);
  }

  const most = Math.min(wanted, MOST_QUICK_PEAKS);
  // One frame has about as many lines as the last.
  const decoder = () => decoderWith(isThinned ? [] : blankLines(Math.min(space.lastCount, most)));
  const search = new OneLaunchSearch(job, space, whole, {
    options,
    threshold,
    most,
    decoder,
    otherwise: fromVotes,
  });
  settings.keep(search);
  return search.run(job, pixels, false);
}

module.exports = { find: findLines, modules: [kernels] };
