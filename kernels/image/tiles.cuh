// Images are cut into tiles of 32 rows. A warp takes one tile, and a block takes 8 side by side.
// Lists of points are kept tile by tile, so that neighbours in a list are neighbours in the image.
#pragma once
#include "../reduce.cuh"

constexpr int TILE = 32;
constexpr int TILES_PER_BLOCK = 8;

__device__ inline int lane() { return threadIdx.x; }
__device__ inline unsigned lanesBefore() { return (1u << lane()) - 1; }
__device__ inline int tileColumn() { return blockIdx.x * TILES_PER_BLOCK + threadIdx.y; }
__device__ inline int tileRow() { return blockIdx.y; }

// For kernels whose warps each take items from a list.
__device__ inline unsigned warpIndex() { return blockIdx.x * blockDim.y + threadIdx.y; }
__device__ inline unsigned warpCount() { return gridDim.x * blockDim.y; }

__device__ inline int lowestBit(unsigned bits) { return __ffs(bits) - 1; }
__device__ inline int highestBit(unsigned bits) { return 31 - __clz(bits); }
__device__ inline unsigned widened(unsigned bits) { return bits << 1 | bits | bits >> 1; }
__device__ inline int clamp(int value, int low, int high) { return min(max(value, low), high); }
__device__ inline bool isBelow(int value, int limit) { return unsigned(value) < unsigned(limit); }

// A point is x in the high half of a word and y in the low half.
constexpr unsigned STEP_X = 1 << 16, STEP_Y = 1;
__device__ inline unsigned pointAt(int x, int y) { return x * STEP_X + y; }
__device__ inline int xOf(unsigned point) { return point >> 16; }
__device__ inline int yOf(unsigned point) { return point & 0xffff; }

// Conversions run at an eighth of the rate of additions, so this goes through a float's low bits instead.
__device__ inline float2 coordinates(unsigned point) {
  constexpr unsigned TWO_TO_23 = 0x4b000000;
  return make_float2(__uint_as_float(TWO_TO_23 | xOf(point)) - 8388608.0f,
                     __uint_as_float(TWO_TO_23 | yOf(point)) - 8388608.0f);
}

// Appends `origin + bit * step` for each bit of each lane's mask, and returns the range that the tile's
// points fill. The first TILES warps have a tile each, and the whole block must call it: they share one
// atomic, since those on one address queue up.
template <int TILES = TILES_PER_BLOCK>
__device__ inline uint2 appendTile(unsigned mask, unsigned origin, unsigned step, unsigned* points,
                                   unsigned* count) {
  __shared__ unsigned starts[TILES + 1];
  // Lanes gather their points here, since scattered stores to global memory would take longer than the rest.
  __shared__ unsigned short gathered[TILES][TILE * 32];
  const unsigned tile = threadIdx.y;
  unsigned upToHere = __popc(mask);
  for (int distance = 1; distance < 32; distance *= 2) {
    const unsigned earlier = __shfl_up_sync(ALL_LANES, upToHere, distance);
    if (lane() >= distance) upToHere += earlier;
  }
  if (lane() == 31 && tile < TILES) starts[tile + 1] = upToHere;
  __syncthreads();

  const bool isFirst = lane() == 0 && tile == 0;
  unsigned total = 0;
  if (isFirst) {
    for (int k = 1; k <= TILES; k++) total += starts[k];
  }
  const unsigned start = total ? atomicAdd(count, total) : 0;
  for (; mask; mask ^= 1u << highestBit(mask)) gathered[tile][--upToHere] = 32 * lane() + highestBit(mask);
  if (isFirst) {
    starts[0] = start;
    for (int k = 1; k <= TILES; k++) starts[k] += starts[k - 1];
  }
  __syncthreads();

  const uint2 range = tile < TILES ? make_uint2(starts[tile], starts[tile + 1]) : uint2{};
#pragma unroll 1
  for (unsigned first = range.x; first < range.y; first += 32) {
    const unsigned place = min(first + lane(), range.y - 1), code = gathered[tile][place - range.x];
    points[place] = __shfl_sync(ALL_LANES, origin, code / 32) + code % 32 * step;
  }
  return range;
}
