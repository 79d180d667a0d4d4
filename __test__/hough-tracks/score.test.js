'use strict';

const { score } = require('../../examples/tracks/score');

test('the scorer tells found particles from clones, fakes and fragments', () => {
  const groups = [
    // Track, particle, hits. Track 0 finds particle 0, with exactly 75%, and track 1 is its clone.
    [0, 0, 6],
    [0, -1, 2],
    [1, 0, 3],
    // Track 2 mixes two particles, and track 3 is noise.
    [2, 1, 4],
    [2, 2, 3],
    [3, -1, 4],
    // Track 4 holds too little of particle 3.
    [4, 3, 4],
    [-1, 3, 5],
  ];
  const [labels, truth] = [0, 1].map((i) => groups.flatMap((group) => Array(group[2]).fill(group[i])));
  const tracks = { labels, hitCount: [8, 3, 7, 4, 4] };
  expect(score(tracks, truth)).toEqual({
    found: 1 / 4,
    fakes: 2 / 5,
    clones: 1 / 5,
    rowOf: new Map([[0, 0]]),
  });
  expect(score(tracks, truth, (particle) => particle < 2).found).toBe(1 / 2);
});
