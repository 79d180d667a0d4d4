'use strict';

// hough.tracks from host arrays to host arrays, with its quality there, beside the level-by-level loop.

const cuda = require('..');
const { DETECTOR, generate } = require('../examples/tracks/generate');
const { findLevelByLevel } = require('../examples/tracks/levels');
const { score } = require('../examples/tracks/score');
const { printTable, timeAsync } = require('./harness');

const SEED = 9001;
const onGpu = cuda.device().kind === 'gpu';

/** The CPU device gets smaller batches. */
const batch = (events) => (onGpu ? events : Math.ceil(events / 100));

const CASES = [
  ['10 tracks, 10% noise', { events: batch(10_000) }],
  ['20 tracks, 30% noise', { events: batch(10_000), tracks: 20, noise: 0.3 }],
  ['displaced: d0 ±5, z0 ±10', { events: batch(2000), d0: 5, z0: 10 }, { search: { d0: 5, z0: 10 } }],
  ['a jet 20 mrad wide', { events: batch(2000), jetWidth: 0.02 }],
  ['100 tracks, 30% noise', { events: batch(200), tracks: 100, noise: 0.3 }],
  ['500 tracks, 10% noise', { events: batch(50), tracks: 500 }],
  ['1,400 tracks, 10% noise', { events: 1, tracks: 1400 }],
];

const percentages = ({ found, fakes, clones }) =>
  [found, fakes, clones].map((share) => `${(100 * share).toFixed(2)}%`);

function eventOf({ x, y, z, eventOffsets }, event) {
  const [begin, end] = eventOffsets.subarray(event, event + 2);
  return { x: x.subarray(begin, end), y: y.subarray(begin, end), z: z.subarray(begin, end) };
}

/** The median time of a call that takes one event, over the batch's first events. */
function timeOneEvent(hits, find) {
  let next = 0;
  return timeAsync(() => find(eventOf(hits, next++ % (hits.eventOffsets.length - 1))), { runs: 50 });
}

async function measureTracks([name, recipe, options]) {
  const { hits, truth } = generate({ seed: SEED, ...recipe });
  const find = (some) => cuda.hough.tracks(some, { ...DETECTOR, ...options });
  const quality = score(await find(hits), truth);
  const rate = (1e6 * recipe.events) / (await timeAsync(() => find(hits)));
  const sizes = [truth.length / recipe.events, recipe.events.toLocaleString('en-US')];
  return [name, ...sizes, rate, await timeOneEvent(hits, find), ...percentages(quality)];
}

async function measureLevels([name, recipe], events) {
  const { hits, truth } = generate({ seed: SEED, ...recipe, events });
  await findLevelByLevel(eventOf(hits, 0));
  const results = [];
  const start = performance.now();
  for (let event = 0; event < events; event++) results.push(await findLevelByLevel(eventOf(hits, event)));
  const microseconds = (1000 * (performance.now() - start)) / events;

  const all = { labels: [], hitCount: [] };
  for (const { labels, hitCount } of results) {
    all.labels.push(...labels.map((row) => (row < 0 ? row : row + all.hitCount.length)));
    all.hitCount.push(...hitCount);
  }
  const sizes = [truth.length / events, '1'];
  return [
    `${name}, level by level`,
    ...sizes,
    1e6 / microseconds,
    microseconds,
    ...percentages(score(all, truth)),
  ];
}

async function main() {
  const rows = [];
  for (const entry of CASES) rows.push(await measureTracks(entry));
  rows.push(await measureLevels(CASES[0], batch(10)), await measureLevels(CASES[1], batch(2)));
  const header = ['events of', 'hits', 'batch', 'events/s', 'one event (µs)', 'found', 'fakes', 'clones'];
  printTable(`Tracks, from host arrays to host arrays (${cuda.device().name})`, header, rows);
}

main();
