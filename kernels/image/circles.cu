// OpenCV's gradient method for circles. Its arithmetic is float32 with nothing fused, hence the intrinsics.
#include "hysteresis.cuh"
#include "records.cuh"
#include "sobel.cuh"

// A list of points, with the range of it that each tile fills.
template <int TILE_WIDTH>
struct TiledList {
  const uint2* ranges;
  int width, height;

  // Visits the points in the tiles within `reach` of (x, y), until a visit returns true. The tiles are dealt
  // out to `warps` warps. All lanes call `visit(index, isValid)` together, and must agree on the answer.
  template <class Visit>
  __device__ bool someNear(int x, int y, int reach, int warp, int warps, Visit visit) const {
    const int left = clamp(x - reach, 0, width - 1) / TILE_WIDTH;
    const int top = clamp(y - reach, 0, height - 1) / TILE;
    const int across = min(x + reach, width - 1) / TILE_WIDTH - left + 1;
    const int tiles = across * (min(y + reach, height - 1) / TILE - top + 1);
    const int stride = (width + TILE_WIDTH - 1) / TILE_WIDTH;
    for (int first = warp; first < tiles; first += 32 * warps) {
      const int k = first + lane() * warps;
      const uint2 range = k < tiles ? ranges[(top + k / across) * stride + left + k % across] : uint2{};
      for (unsigned filled = __ballot_sync(ALL_LANES, range.x < range.y); filled; filled &= filled - 1) {
        const unsigned begin = __shfl_sync(ALL_LANES, range.x, lowestBit(filled));
        const unsigned end = __shfl_sync(ALL_LANES, range.y, lowestBit(filled));
#pragma unroll 1
        for (unsigned i = begin; i < end; i += 32) {
          if (visit(min(i + lane(), end - 1), i + lane() < end)) return true;
        }
      }
    }
    return false;
  }
};

__device__ inline float2 centreOf(unsigned cell, float dp) {
  return make_float2(__fmul_rn(xOf(cell) + 0.5f, dp), __fmul_rn(yOf(cell) + 0.5f, dp));
}

__device__ inline float squaredDistance(float2 a, float2 b) {
  const float dx = __fsub_rn(a.x, b.x), dy = __fsub_rn(a.y, b.y);
  return __fadd_rn(__fmul_rn(dx, dx), __fmul_rn(dy, dy));
}

// Takes the place of Canny's last step.
__global__ void listEdges(int width, CannyTile* tiles, unsigned* __restrict__ points,
                          uint2* __restrict__ ranges, Counts* counts) {
  const bool inside = tileColumn() < cannyTilesAcross(width);
  const int tile = tileRow() * cannyTilesAcross(width) + tileColumn();
  const unsigned origin = pointAt(tileColumn() * CANNY_TILE_WIDTH, tileRow() * TILE + lane());
  const uint2 range =
      appendTile(inside ? edgesOfRow(tiles, tile) : 0, origin, STEP_X, points, &counts->points);
  if (inside && lane() == 0) ranges[tile] = range;
}

// Rays are in cells, with this many bits after the point.
constexpr int FRACTION = 10;
__device__ inline float toFixed(float pixels, float inverseDp) {
  return __fmul_rn(pixels, inverseDp) * (1 << FRACTION);
}

// How far each edge pixel's ray goes for one pixel along its gradient.
__global__ void aimRays(const unsigned char* __restrict__ grey, int width, int height, float inverseDp,
                        const unsigned* __restrict__ points, const Counts* __restrict__ counts,
                        short2* __restrict__ steps) {
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < counts->points; i += gridDim.x * blockDim.x) {
    const SobelColumn column(grey, width, height, xOf(points[i]));
    const int y = yOf(points[i]);
    const int2 g = gradient(column.row(y - 1), column.row(y), column.row(y + 1));
    const float length = __fsqrt_rn(g.x * g.x + g.y * g.y);
    steps[i] = make_short2(__float2int_rn(__fdiv_rn(toFixed(g.x, inverseDp), length)),
                           __float2int_rn(__fdiv_rn(toFixed(g.y, inverseDp), length)));
  }
}

// The radii between which a ray from `start` is inside 0 to `size`, on one axis.
__device__ inline float2 crossing(int start, int step, unsigned size) {
  const float inverse = __fdividef(1, step);
  const float a = (-0.5f - start) * inverse, b = (size - 0.5f - start) * inverse;
  return make_float2(fminf(a, b), fmaxf(a, b));
}

// Scattered atomics are slow in global memory, so the accumulator never goes there. A block counts the votes
// for a patch of 2 × 2 tiles and one cell around it, from all edge pixels within `reach` of its middle.
constexpr int PATCH = 2 * TILE, PATCH_STRIDE = PATCH + 3, PATCH_WARPS = 16;

// The part of a ray that may be inside a patch.
struct alignas(16) Ray {
  unsigned x, y;
  short2 step;
  int votes;
};

// Few of the rays nearby come through a patch. A warp gathers those until it has one for each lane.
struct RayQueue {
  Ray* rays;
  int* cells;
  unsigned sizeX, sizeY;
  int count = 0;

  __device__ void push(Ray ray, bool isValid) {
    const unsigned pushing = __ballot_sync(ALL_LANES, isValid);
    if (isValid) rays[count + __popc(pushing & lanesBefore())] = ray;
    count += __popc(pushing);
    if (count >= 32) cast();
  }

  __device__ void cast() {
    __syncwarp();
    Ray ray = lane() < count ? rays[count - 1 - lane()] : Ray{};
    count = max(count - 32, 0);
    __syncwarp();
#pragma unroll 2
    for (; ray.votes > 0; ray.votes--, ray.x += ray.step.x, ray.y += ray.step.y) {
      if ((ray.x < sizeX) & (ray.y < sizeY))
        atomicAdd(cells + (ray.y >> FRACTION) * PATCH_STRIDE + (ray.x >> FRACTION), 1);
    }
  }
};

// Lists the peaks outside row and column 0.
__global__ void __launch_bounds__(32 * PATCH_WARPS)
    findCentres(const unsigned* __restrict__ points, const short2* __restrict__ steps,
                const uint2* __restrict__ edgeRanges, int width, int height, int columns, int rows, float dp,
                float inverseDp, int minRadius, int maxRadius, int reach, int threshold,
                unsigned* __restrict__ centres, uint2* __restrict__ ranges, Counts* counts) {
  __shared__ int votes[(PATCH + 2) * PATCH_STRIDE];
  __shared__ Ray rays[PATCH_WARPS][64];
  for (int i = threadIdx.y * 32 + lane(); i < (PATCH + 2) * PATCH_STRIDE; i += 32 * PATCH_WARPS) votes[i] = 0;
  __syncthreads();

  const int patchX = blockIdx.x * PATCH, patchY = blockIdx.y * PATCH;
  const int left = max(patchX - 1, 0), top = max(patchY - 1, 0);
  const unsigned sizeX = (min(patchX + PATCH + 1, columns) - left) << FRACTION;
  const unsigned sizeY = (min(patchY + PATCH + 1, rows) - top) << FRACTION;
  RayQueue queue{rays[threadIdx.y], votes, sizeX, sizeY};
  const TiledList<CANNY_TILE_WIDTH> edges{edgeRanges, width, height};
  const int middleX = fminf((patchX + TILE) * dp, width), middleY = fminf((patchY + TILE) * dp, height);
  edges.someNear(middleX, middleY, reach, threadIdx.y, PATCH_WARPS, [&](unsigned i, bool isValid) {
    const float2 point = coordinates(points[i]);
    const short2 step = steps[i];
    const int x = __float2int_rn(toFixed(point.x, inverseDp)) - (left << FRACTION);
    const int y = __float2int_rn(toFixed(point.y, inverseDp)) - (top << FRACTION);
    const float2 inX = crossing(x, step.x, sizeX), inY = crossing(y, step.y, sizeY);
    const int enters = floorf(fmaxf(inX.x, inY.x)), leaves = ceilf(fminf(inX.y, inY.y));

    const auto push = [&](int from, int to) {
      const unsigned first = max(enters, from), last = min(leaves, to);
      queue.push({x + first * step.x, y + first * step.y, step, int(last - first + 1)},
                 isValid & (int(first) <= int(last)));
    };
    push(minRadius, maxRadius);
    push(-maxRadius, -minRadius);
    return false;
  });
  queue.cast();
  __syncthreads();

  // In the first four warps, a lane takes one column of a tile.
  const int tileX = 2 * blockIdx.x + threadIdx.y % 2, tileY = 2 * blockIdx.y + threadIdx.y / 2;
  const int x = tileX * TILE + lane(), y = tileY * TILE;
  const bool hasTile = threadIdx.y < 4 && tileX * TILE < columns && y < rows;
  unsigned peaks = 0;
  if (hasTile && x > 0) {
#pragma unroll 4
    for (int k = y == 0; k < TILE; k++) {
      const int* const cell = votes + (y + k - top) * PATCH_STRIDE + x - left;
      const int before = max(cell[-1], cell[-PATCH_STRIDE]), after = max(cell[1], cell[PATCH_STRIDE]);
      peaks |= (*cell > max(max(before, after - 1), threshold)) << k;
    }
  }
  const uint2 range = appendTile<4>(peaks, pointAt(x, y), STEP_Y, centres, &counts->seeds);
  if (hasTile && lane() == 0) ranges[tileY * ((columns + TILE - 1) / TILE) + tileX] = range;
}

// A circle's record is (votes down, radius down, cell). This first word marks one that is out.
constexpr unsigned DROPPED = ~0u;
// Histograms of distance have 10 bins a cell, and as many empty ones below bin 0.
constexpr int WINDOW = 10;

// Steps down the histogram a window at a time, for the most pixels in proportion to the radius. Only finding
// the windows is serial: each lane keeps one and weighs it.
__device__ inline Record bestRadius(const int* histogram, int bins, float dp, int minRadius, unsigned cell) {
  int bestCount = 0;
  float best = 0;
  for (int next = bins - 1; next > 0;) {
    int top = 0, found = 0;
    while (next > 0 && found < 32) {
      const unsigned filled =
          __ballot_sync(ALL_LANES, (next > lane()) & (histogram[max(next - lane(), 0)] > 0));
      if (filled && lane() == found) top = next - lowestBit(filled);
      found += filled != 0;
      next -= filled ? lowestBit(filled) + WINDOW + 1 : 32;
    }
    int count = 0;
    for (int k = 0; k < WINDOW; k++) count += histogram[top - k];
    const float middle = __fdiv_rn(top + max(top - WINDOW, -1), 2 * WINDOW);
    const float radius = __fadd_rn(__fmul_rn(middle, dp), minRadius);
    for (int winner = -1;;) {
      const bool wins = __fmul_rn(count, best) >= __fmul_rn(bestCount, radius);
      winner = lowestBit(__ballot_sync(ALL_LANES, wins & (lane() > winner) & (lane() < found)));
      if (winner < 0) break;
      best = __shfl_sync(ALL_LANES, radius, winner);
      bestCount = __shfl_sync(ALL_LANES, count, winner);
    }
  }
  return make_uint4(~bestCount, ~__float_as_uint(best), cell, 0);
}

// A block takes a centre at a time. `spill` holds the blocks' histograms where shared memory cannot.
// instantiate: measureRadii<false>
// instantiate: measureRadii<true>
template <bool spills>
__global__ void measureRadii(const unsigned* __restrict__ centres, const Counts* __restrict__ counts,
                             const unsigned* __restrict__ points, const uint2* __restrict__ ranges, int width,
                             int height, float dp, int minRadius, int maxRadius, int bins, int threshold,
                             int* spill, Record* __restrict__ circles) {
  extern __shared__ int onChip[];
  int* const histogram = (spills ? spill + blockIdx.x * (WINDOW + bins) : onChip) + WINDOW;
  const float inner = __fmul_rn(minRadius, minRadius), outer = __fmul_rn(maxRadius, maxRadius);
  const float inverseDp = 1 / dp;
  const bool inverseIsExact = __float_as_uint(dp) << 9 == 0;  // A power of two has no other bits.
  const TiledList<CANNY_TILE_WIDTH> edges{ranges, width, height};
  for (unsigned i = blockIdx.x; i < counts->seeds; i += gridDim.x) {
    const float2 centre = centreOf(centres[i], dp);
#pragma unroll 1
    for (int bin = threadIdx.y * 32 + lane() - WINDOW; bin < bins; bin += blockDim.y * 32) histogram[bin] = 0;
    __syncthreads();
    edges.someNear(centre.x, centre.y, maxRadius + 1, threadIdx.y, blockDim.y, [&](unsigned j, bool isValid) {
      const float squared = squaredDistance(centre, coordinates(points[j]));
      if (isValid & (squared >= inner) & (squared <= outer)) {
        const float pixels = __fsub_rn(__fsqrt_rn(squared), minRadius);
        const float cells = inverseIsExact ? __fmul_rn(pixels, inverseDp) : __fdiv_rn(pixels, dp);
        atomicAdd(histogram + clamp(__float2int_rn(__fmul_rn(cells, WINDOW)), 0, bins - 1), 1);
      }
      return false;
    });
    __syncthreads();
    if (threadIdx.y == 0) {
      Record circle = bestRadius(histogram, bins, dp, minRadius, centres[i]);
      if (int(~circle.x) <= threshold) circle.x = DROPPED;
      if (lane() == 0) circles[i] = circle;
    }
    __syncthreads();
  }
}

// One round of thinning: a circle with no better one left near it is sure to be kept, so it drops those
// near it. Seeing a drop late only leaves more for the next round, or for the host, which finishes the job.
// The last round lists what is left, and marks in the last word those that are in doubt.
__global__ void thinCircles(Record* circles, const uint2* __restrict__ ranges, int columns, int rows,
                            float dp, float minDistanceSquared, int reach, Record* __restrict__ left,
                            Counts* counts) {
  const TiledList<TILE> list{ranges, columns, rows};
  const unsigned count = counts->seeds;
  for (unsigned i = warpIndex(); i < count; i += warpCount()) {
    const Record circle = circles[i];
    if (__any_sync(ALL_LANES, circle.x == DROPPED)) continue;
    const auto isNear = [&](Record other) {
      return squaredDistance(centreOf(other.z, dp), centreOf(circle.z, dp)) < minDistanceSquared;
    };
    const bool beaten = list.someNear(xOf(circle.z), yOf(circle.z), reach, 0, 1, [&](unsigned j, bool) {
      const Record other = circles[j];
      return __any_sync(ALL_LANES, precedes(other, circle) & isNear(other));
    });
    if (!beaten) {
      list.someNear(xOf(circle.z), yOf(circle.z), reach, 0, 1, [&](unsigned j, bool) {
        if (j != i && isNear(circles[j])) circles[j].x = DROPPED;
        return false;
      });
    }
    if (left && lane() == 0) {
      left[atomicAdd(&counts->records, 1)] = make_uint4(circle.x, circle.y, circle.z, beaten);
    }
  }
}
