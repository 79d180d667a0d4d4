'use strict';

// Find the tracks in a simulated event, and draw them: node examples/13-tracks-picture.js [output.png]

const assert = require('node:assert');
const os = require('node:os');
const path = require('node:path');
const { hough } = require('napi-cuda');
const { writePicture } = require('./tracks/picture');
const { generate } = require('./tracks/generate');
const { score } = require('./tracks/score');

async function main(output = path.join(os.tmpdir(), 'tracks.png')) {
  const { hits, truth } = generate({ seed: 13, tracks: 20, noise: 0.3 });
  const tracks = await hough.tracks(hits, { field: 2, sigmaXY: 0.03, sigmaZ: 0.03 });

  tracks.pt.forEach((pt, row) => {
    const sign = tracks.charge[row] > 0 ? '+' : '-';
    console.log(
      `${sign} ${pt.toFixed(3)} GeV, ${tracks.hitCount[row]} hits, χ² ${tracks.chi2[row].toFixed(0)}`,
    );
  });
  const { found, fakes, clones } = score(tracks, truth);
  assert.deepStrictEqual({ found, fakes, clones }, { found: 1, fakes: 0, clones: 0 });

  await writePicture(hits, tracks, output);
  console.log(`Wrote ${output}`);
}

main(process.argv[2]);
