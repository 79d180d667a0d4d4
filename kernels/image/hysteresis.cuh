// Canny's hysteresis as a union-find, whose time does not grow with the length of an edge.
// Its nodes are the horizontal runs of candidate pixels in each tile. Node 0 stands for all that is strong.
#pragma once
#include "tiles.cuh"

// A tile's pixels are lanes and bits 1 to 30. The outer two lanes only supply neighbours.
constexpr int CANNY_TILE_WIDTH = 30;
constexpr int NODES_PER_TILE = 16 * TILE;
constexpr unsigned STRONG = 0;

// One row of a tile: the local maxima above the low threshold, and those of them known to be edges.
struct alignas(8) RowBits {
  unsigned candidates, strong;
};

__device__ inline int cannyTilesAcross(int width) {
  return (width + CANNY_TILE_WIDTH - 1) / CANNY_TILE_WIDTH;
}

// The unbroken run of bits that starts at the lowest one.
__device__ inline unsigned firstRun(unsigned bits) { return bits & ~(bits + (bits & -bits)); }

// The node, within its tile, of the run that holds the lowest bit of `pixels`. Runs count from 1, and rows
// vary fastest so that each lane has a bank of its own.
__device__ inline unsigned nodeOf(unsigned candidates, unsigned pixels, int row) {
  const unsigned runStarts = candidates & ~(candidates << 1);
  return __popc(runStarts & (pixels ^ (pixels - 1))) * TILE + row;
}

// A parent is never greater than its child, so whatever is joined to STRONG has it as its root.
template <bool inSharedMemory>
struct Forest {
  unsigned* parents;

  __device__ unsigned parentOf(unsigned node) const {
    if (node == STRONG) return STRONG;
    // Other lanes change it meanwhile. In shared memory only an atomic says that this is meant.
    return inSharedMemory ? atomicOr(parents + node, 0) : *static_cast<volatile unsigned*>(parents + node);
  }

  // Shortens the path as it goes, so threads that climb one chain together take logarithmic time.
  __device__ unsigned root(unsigned node) const {
    for (unsigned parent = parentOf(node); parent != node;) {
      const unsigned grandparent = parentOf(parent);
      if (grandparent == parent) return parent;
      atomicMin(parents + node, grandparent);
      node = parent;
      parent = grandparent;
    }
    return node;
  }

  __device__ void unite(unsigned a, unsigned b) const {
    while ((a = root(a)) != (b = root(b))) {
      const unsigned high = max(a, b), low = min(a, b);
      if (atomicCAS(parents + high, high, low) == high) return;
    }
  }
};

// The edges in this lane's row of a tile, from bit 0, once all tiles are joined.
__device__ inline unsigned edgesOfRow(const RowBits* rows, unsigned* parents, int tile) {
  const RowBits row = rows[tile * TILE + lane()];
  unsigned edges = row.strong;
  for (unsigned rest = row.candidates ^ row.strong, run; (run = firstRun(rest)); rest ^= run) {
    const unsigned node = tile * NODES_PER_TILE + nodeOf(row.candidates, run, lane());
    if (Forest<false>{parents}.root(node) == STRONG) edges |= run;
  }
  return edges >> 1;
}
