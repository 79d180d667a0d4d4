// How the blocks of `findLines` list the edge pixels together, before any of them votes.
#pragma once
#include "points.cuh"
#include "votes.cuh"

// How far `findLines` has got, in the memory of a search's counts. Each step has the length of its list in
// the low word and the parts that have ended in the high one, so that one look tells both.
using Step = unsigned long long;
constexpr Step PART_ENDED = 1ull << 32;
struct Progress {
  Step listing, voting;
  unsigned claimedParts;
};

// How `findLines` cuts up the listing. In a part, each of a block's first `warps` warps takes a stack of
// `tilesEach` tiles. The stacks go down the image's columns, so any 32 points of the list lie close together,
// and their votes fall in different banks of shared memory.
constexpr unsigned MOST_TILES_PER_WARP = 3;
struct Parts {
  const unsigned char* edges;
  int width, height;
  unsigned warps, tilesEach, down, count;

  __device__ Parts(const unsigned char* edges, int width, int height, unsigned warps, unsigned tilesEach,
                   unsigned quads)
      : edges(edges), width(width), height(height), warps(warps), tilesEach(tilesEach) {
    down = (height - 1) / (tilesEach * TILE) + 1;
    count = (down * ((width + LOAD_BYTES - 1 + TILE - 1) / TILE) - 1) / warps + 1;
    // A small image can have a huge accumulator, which one block would take long to clear.
    count = max(count, quads / (64 * VOTING_THREADS));
  }

  template <int MOST>
  __device__ void list(unsigned part, unsigned* points, Step* listing, GatheredTile* gathered) const {
    TileRow rows[MOST] = {};
    const unsigned stack = part * warps + threadIdx.y;
    if (threadIdx.y < warps)
      readTiles(edges, width, height, stack / down, stack % down * tilesEach, tilesEach, rows);
    appendTiles(rows, STEP_X, points, listing, gathered);
  }
};

__device__ inline unsigned claimPart(Progress* progress) {
  return threadInBlock() == 0 ? atomicAdd(&progress->claimedParts, 1) : 0;
}

// Lists the points and clears the accumulator, a part at a time, until no part is left to claim. Whoever
// waits for the parts therefore waits only for blocks that are running, so the grid need not fit on the card
// at once.
__device__ inline void listParts(const Parts& parts, unsigned claim, unsigned* points, int4* accumulator,
                                 unsigned quads, Progress* progress, GatheredTile* gathered) {
  __shared__ unsigned claimed;
  for (;;) {
    if (threadInBlock() == 0) claimed = claim;
    __syncthreads();
    const unsigned part = claimed;
    if (part >= parts.count) return;
    // The other blocks have made their first claims by now, and the answer comes while this part is listed.
    claim = claimPart(progress);
#pragma unroll 1
    for (unsigned i = part * VOTING_THREADS + threadInBlock(); i < quads; i += parts.count * VOTING_THREADS)
      accumulator[i] = {};
    if (parts.tilesEach == 1) {
      parts.list<1>(part, points, &progress->listing, gathered);
    } else {
      parts.list<MOST_TILES_PER_WARP>(part, points, &progress->listing, gathered);
    }
    __syncthreads();
    // The first warp hands out the next claim meanwhile.
    if (threadInBlock() == 32) {
      __threadfence();
      atomicAdd(&progress->listing, PART_ENDED);
    }
  }
}

__device__ inline Share awaitPoints(Progress* progress, unsigned parts) {
  __shared__ Share share;
  if (threadInBlock() == 0) {
    Step listing;
    do listing = static_cast<volatile Step&>(progress->listing);
    while (listing / PART_ENDED < parts);
    share = Share(0, unsigned(listing));
    __threadfence();
  }
  __syncthreads();
  return share;
}
