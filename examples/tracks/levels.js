'use strict';

// The 2009 finder for the PANDA TPC, level by level: the device tests nodes, and the host splits them.

const { hough } = require('napi-cuda');

const DEGREE = Math.PI / 180;
const BOUNDS = { min: [0, 20 * DEGREE, -0.5, -1, -5], max: [180 * DEGREE, 160 * DEGREE, 0.5, 1, 5] };
const LAST_LEVEL = 5;
const MIN_VOTES = 40;

/** The 32 children, at `level`, of each of the nodes numbered in `parents`. */
function split(nodes, parents, level) {
  const children = new Float32Array(parents.length * 32 * 5);
  const parentIndex = new Uint32Array(parents.length * 32);
  const side = 2 ** -level;
  for (let child = 0; child < parentIndex.length; child++) {
    const parent = (parentIndex[child] = parents[child >> 5]);
    for (let axis = 0; axis < 5; axis++) {
      children[5 * child + axis] = nodes[5 * parent + axis] + side * (((child >> axis) & 1) - 0.5);
    }
  }
  return { nodes: children, parentIndex };
}

/** The last level's masks, and the numbers of its surviving nodes, best first. */
async function findLeaves(hits, onLevel) {
  const points = hough.riemannTransform(hits);
  let next = { nodes: new Float32Array(5) };
  let parent = {};
  for (let level = 0; ; level++) {
    const { nodes, parentIndex } = next;
    const tested = hough.intersect(points, nodes, {
      ...BOUNDS,
      level,
      parentMasks: parent.masks,
      parentIndex,
    });
    const counted = level === LAST_LEVEL ? hough.cutoff(tested.votes, 0.7) : tested.votes;
    const votes = await counted.read();
    for (const array of [parent.masks, tested.votes, counted]) array?.free();

    const survivors = [];
    for (let node = 0; node < votes.length; node++) {
      if (votes[node] >= (level <= 3 ? MIN_VOTES : 0.9 * parent.votes[parentIndex[node]]))
        survivors.push(node);
    }
    onLevel?.(level, votes.length, survivors.length);
    if (level === LAST_LEVEL) {
      points.free();
      return { masks: tested.hitMasks, leaves: survivors.sort((a, b) => votes[b] - votes[a]) };
    }
    next = split(nodes, survivors, level + 1);
    parent = { masks: tested.hitMasks, votes };
  }
}

/** Labels one event's hits. A leaf is a track if enough of its hits are in no better one. */
async function findLevelByLevel(hits, onLevel) {
  const { masks, leaves } = await findLeaves(hits, onLevel);
  const [bits, words] = [await masks.read(), masks.shape[1]];
  masks.free();

  const labels = new Int32Array(hits.x.length).fill(-1);
  const taken = new Uint32Array(words);
  const hitCount = [];
  for (const leaf of leaves) {
    const own = [];
    for (let word = 0; word < words; word++) {
      for (let left = bits[leaf * words + word] & ~taken[word]; left; left &= left - 1) {
        own.push(32 * word + 31 - Math.clz32(left & -left));
      }
    }
    if (own.length < 0.75 * MIN_VOTES) continue;
    for (const hit of own) {
      labels[hit] = hitCount.length;
      taken[hit >> 5] |= 1 << hit;
    }
    hitCount.push(own.length);
  }
  return { labels, hitCount };
}

module.exports = { findLevelByLevel };
