'use strict';

/**
 * Compares found tracks with the truth, which gives each hit's particle or -1. A track matches a particle
 * that gave 75% of its hits, and finds it if it also holds half of the particle's. An unmatched track is a
 * fake, and a second match a clone. `found` is a share of the particles that `counts`; `fakes` and `clones`
 * are shares of the tracks. `rowOf` maps each found particle to its track.
 */
function score({ labels, hitCount }, truth, counts = () => true) {
  const particleHits = new Int32Array(truth.reduce((last, particle) => Math.max(last, particle), -1) + 1);
  // Boyer and Moore's vote leaves each track's majority particle, if it has one.
  const leader = new Int32Array(hitCount.length);
  const lead = new Int32Array(hitCount.length);
  labels.forEach((row, hit) => {
    if (truth[hit] >= 0) particleHits[truth[hit]]++;
    if (row < 0) return;
    if (lead[row] === 0) leader[row] = truth[hit];
    lead[row] += leader[row] === truth[hit] ? 1 : -1;
  });
  const shared = new Int32Array(hitCount.length);
  labels.forEach((row, hit) => {
    if (row >= 0 && truth[hit] === leader[row]) shared[row]++;
  });

  const matched = new Set();
  const rowOf = new Map();
  let fakes = 0;
  leader.forEach((particle, row) => {
    if (particle < 0 || shared[row] < 0.75 * hitCount[row]) {
      fakes++;
      return;
    }
    matched.add(particle);
    if (2 * shared[row] >= particleHits[particle] && counts(particle)) rowOf.set(particle, row);
  });
  const wanted = particleHits.filter((hits, particle) => hits > 0 && counts(particle)).length;
  const tracks = Math.max(hitCount.length, 1);
  return {
    found: rowOf.size / wanted,
    fakes: fakes / tracks,
    clones: (hitCount.length - fakes - matched.size) / tracks,
    rowOf,
  };
}

module.exports = { score };
