// Canny's hysteresis, in a time that does not grow with the length of an edge. A tile settles all that it
// can by itself. What is left is weak and reaches its rim, and a union-find over all rims settles that.
#pragma once
#include "tiles.cuh"

// A tile's pixels are lanes and bits 1 to 30. The outer two lanes only supply neighbours.
constexpr int CANNY_TILE_WIDTH = 30;
constexpr unsigned FIRST_PIXEL = 1 << 1, LAST_PIXEL = 1 << CANNY_TILE_WIDTH;
constexpr int MOST_RUNS = CANNY_TILE_WIDTH / 2;

// Each side of the rim has 16 slots. They are the nodes of the union-find.
constexpr unsigned SLOTS = 64, NO_SLOT = ~0u;

// The candidates in one row of a tile: those still in doubt, and those known to be edges.
struct alignas(8) RowBits {
  unsigned weak, strong;
};

struct CannyTile {
  unsigned parents[SLOTS];
  RowBits rows[TILE];
  unsigned char slotOfRun[TILE][MOST_RUNS + 1];
};

// No run has slot 0, so node 0 can stand for all that is strong. Nodes are linked by their order, and
// reversing the tile's bits shuffles it, so that a long edge makes a shallow tree.
constexpr unsigned STRONG = 0;
__device__ inline unsigned nodeOf(int tile, unsigned slot) { return __brev(tile) | slot; }

struct RimParents {
  CannyTile* tiles;
  __device__ unsigned& operator[](unsigned node) const {
    return tiles[__brev(node & -SLOTS)].parents[node % SLOTS];
  }
};

__device__ inline int cannyTilesAcross(int width) {
  return (width + CANNY_TILE_WIDTH - 1) / CANNY_TILE_WIDTH;
}

// The unbroken run of bits that starts at the lowest one.
__device__ inline unsigned firstRun(unsigned bits) { return bits & ~(bits + (bits & -bits)); }

// Which run of `bits` holds the lowest bit of `pixels`, from 1.
__device__ inline unsigned runNumber(unsigned bits, unsigned pixels) {
  return __popc(bits & ~(bits << 1) & (pixels ^ (pixels - 1)));
}

// Visits each run with its number.
template <class Visit>
__device__ inline void forEachRun(unsigned bits, Visit visit) {
  for (unsigned run, number = 1; (run = firstRun(bits)); bits ^= run) visit(run, number++);
}

// Two rows can share a slot at the side, since runs that end one above the other touch.
__device__ inline unsigned rimSlot(unsigned weak, unsigned number, int row) {
  if (row == 0 || row == TILE - 1) return (row ? 16 : 0) + number;
  if (number == 1 && weak & FIRST_PIXEL) return 32 + row / 2;
  return weak & LAST_PIXEL && number == runNumber(weak, LAST_PIXEL) ? 48 + row / 2 : NO_SLOT;
}

// A parent is never greater than its child, so whatever is joined to STRONG has it as its root. Giving a
// node a lower parent cuts it off from the old one, which is therefore joined next.
template <class Parents>
__device__ inline void unite(Parents parents, unsigned a, unsigned b) {
  while (a != b) {
    const unsigned high = max(a, b);
    b = min(a, b);
    a = atomicMin(&parents[high], b);
    if (a == high) return;
  }
}

__device__ inline bool isStrong(RimParents parents, unsigned node) {
  for (unsigned child = STRONG; node != STRONG && node != child;) node = parents[child = node];
  return node == STRONG;
}

// The edges in this lane's row of a tile, from bit 0, once all tiles are joined.
__device__ inline unsigned edgesOfRow(CannyTile* tiles, int tile) {
  RowBits row = tiles[tile].rows[lane()];
  if (__any_sync(ALL_LANES, row.weak)) {
    const auto strongFrom = [&](unsigned slot) {
      return __ballot_sync(ALL_LANES, isStrong({tiles}, nodeOf(tile, slot + lane())));
    };
    const auto strongSlots = static_cast<unsigned long long>(strongFrom(32)) << 32 | strongFrom(0);
    forEachRun(strongSlots ? row.weak : 0, [&](unsigned run, unsigned number) {
      if (strongSlots >> tiles[tile].slotOfRun[lane()][number] & 1) row.strong |= run;
    });
  }
  return row.strong >> 1;
}
