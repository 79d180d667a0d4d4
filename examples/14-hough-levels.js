'use strict';

// Drive the five-dimensional Hough transform level by level. The loop is in tracks/levels.js.

const assert = require('node:assert');
const { generate } = require('./tracks/generate');
const { findLevelByLevel } = require('./tracks/levels');
const { score } = require('./tracks/score');

async function main() {
  const { hits, truth } = generate({ seed: 14, tracks: 3, hitsPerTrack: [50, 70], pt: [0.5, 2] });
  const found = await findLevelByLevel(hits, (level, tested, kept) => {
    console.log(`Level ${level}: ${kept} of ${tested} nodes kept`);
  });
  console.log(`Tracks of ${found.hitCount.join(', ')} hits`);
  assert.strictEqual(score(found, truth).found, 1);
}

main();
