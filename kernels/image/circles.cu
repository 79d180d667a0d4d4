// OpenCV's gradient method for circles. Its arithmetic is float32 with nothing fused, hence the intrinsics.
#include "hysteresis.cuh"
#include "records.cuh"
#include "sobel.cuh"

// A list of points, with the range of it that each tile fills.
template <int TILE_WIDTH>
struct TiledList {
  const uint2* ranges;
  int width, height;

  // Visits the index of each point in the tiles within `reach` of (x, y), until a visit returns true.
  // The tiles are dealt out to `warps` warps.
  template <class Visit>
  __device__ bool someNear(int x, int y, int reach, int warp, int warps, Visit visit) const {
    const int left = clamp(x - reach, 0, width - 1) / TILE_WIDTH,
              top = clamp(y - reach, 0, height - 1) / TILE;
    const int across = min(x + reach, width - 1) / TILE_WIDTH - left + 1;
    const int tiles = across * (min(y + reach, height - 1) / TILE - top + 1);
    const int stride = (width + TILE_WIDTH - 1) / TILE_WIDTH;
    for (int first = warp; first < tiles; first += 32 * warps) {
      const int k = first + lane() * warps;
      const uint2 range = k < tiles ? ranges[(top + k / across) * stride + left + k % across] : uint2{};
      for (unsigned filled = __ballot_sync(ALL_LANES, range.x < range.y); filled; filled &= filled - 1) {
        const unsigned begin = __shfl_sync(ALL_LANES, range.x, lowestBit(filled));
        const unsigned end = __shfl_sync(ALL_LANES, range.y, lowestBit(filled));
        bool found = false;
#pragma unroll 1
        for (unsigned i = begin + lane(); i < end; i += 32) found |= visit(i);
        if (__any_sync(ALL_LANES, found)) return true;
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
__global__ void listEdges(int width, const RowBits* __restrict__ rows, unsigned* parents,
                          unsigned* __restrict__ points, uint2* __restrict__ ranges, Counts* counts) {
  const bool inside = tileColumn() < cannyTilesAcross(width);
  const int tile = tileRow() * cannyTilesAcross(width) + tileColumn();
  const unsigned origin = pointAt(tileColumn() * CANNY_TILE_WIDTH, tileRow() * TILE + lane());
  const uint2 range =
      appendTile(inside ? edgesOfRow(rows, parents, tile) : 0, origin, STEP_X, points, &counts->points);
  if (inside && lane() == 0) ranges[tile] = range;
}

// Each edge pixel votes along its gradient (y = 0) and against it (y = 1), in 10-bit fixed point.
__global__ void voteForCentres(const unsigned char* __restrict__ grey, int width, int height,
                               const unsigned* __restrict__ points, const Counts* __restrict__ counts,
                               int* __restrict__ votes, int columns, int rows, float inverseDp, int minRadius,
                               int maxRadius) {
  const auto scaled = [&](int value) { return __fmul_rn(value, inverseDp) * 1024; };
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < counts->points; i += gridDim.x * blockDim.x) {
    const int x = xOf(points[i]), y = yOf(points[i]), sign = blockIdx.y ? -1 : 1;
    const SobelColumn column(grey, width, height, x);
    const int2 g = gradient(column.row(y - 1), column.row(y), column.row(y + 1));
    const float length = __fsqrt_rn(g.x * g.x + g.y * g.y);
    const int stepX = sign * __float2int_rn(__fdiv_rn(scaled(g.x), length));
    const int stepY = sign * __float2int_rn(__fdiv_rn(scaled(g.y), length));
    int atX = __float2int_rn(scaled(x)) + minRadius * stepX,
        atY = __float2int_rn(scaled(y)) + minRadius * stepY;
#pragma unroll 2
    for (int radius = minRadius; radius <= maxRadius; radius++, atX += stepX, atY += stepY) {
      if (!isBelow(atX >> 10, columns) | !isBelow(atY >> 10, rows)) break;
      atomicAdd(votes + unsigned((atY >> 10) * columns + (atX >> 10)), 1);
    }
  }
}

// Lists the peaks outside row and column 0. A lane takes one column of a tile.
__global__ void findCentres(const int* __restrict__ votes, int columns, int rows, int threshold,
                            unsigned* __restrict__ centres, uint2* __restrict__ ranges, Counts* counts) {
  const int x = tileColumn() * TILE + lane(), top = tileRow() * TILE;
  const int rowsInside = x > 0 && x < columns ? rows - top : 0;
  const int* const column = votes + top * columns + x;
  unsigned peaks = 0;
#pragma unroll 16
  for (int k = 0; k < TILE; k++) peaks |= ((k < rowsInside ? column[k * columns] : 0) > threshold) << k;
  if (top == 0) peaks &= ~1u;
  for (unsigned rest = peaks; rest; rest &= rest - 1) {
    const int k = lowestBit(rest);
    const int* const cell = column + k * columns;
    const int next = max(x + 1 < columns ? cell[1] : 0, k + 1 < rowsInside ? cell[columns] : 0);
    if (*cell <= max(max(cell[-1], cell[-columns]), next - 1)) peaks ^= 1u << k;
  }
  const uint2 range = appendTile(peaks, pointAt(x, top), STEP_Y, centres, &counts->seeds);
  const int across = (columns + TILE - 1) / TILE;
  if (tileColumn() < across && lane() == 0) ranges[tileRow() * across + tileColumn()] = range;
}

// A circle's record is (votes down, radius down, cell). This first word marks one that is out.
constexpr unsigned DROPPED = ~0u;
// Histograms of distance have 10 bins a cell, and as many empty ones below bin 0.
constexpr int WINDOW = 10;

// Steps down the histogram a window at a time, for the most pixels in proportion to the radius.
// The lanes all do the same, but skip empty bins together.
__device__ inline Record bestRadius(const int* histogram, int bins, float dp, int minRadius, unsigned cell) {
  int bestCount = 0;
  float best = 0;
  for (int top = bins - 1; top > 0;) {
    const unsigned filled = __ballot_sync(ALL_LANES, top > lane() && histogram[top - lane()]);
    if (!filled) {
      top -= 32;
      continue;
    }
    top -= lowestBit(filled);
    int count = 0;
    for (int k = 0; k < WINDOW; k++) count += histogram[top - k];
    const int end = max(top - WINDOW, -1);
    const float radius = __fadd_rn(__fmul_rn(__fdiv_rn(top + end, 2 * WINDOW), dp), minRadius);
    if (__fmul_rn(count, best) >= __fmul_rn(bestCount, radius)) {
      best = radius;
      bestCount = count;
    }
    top = end - 1;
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
  const TiledList<CANNY_TILE_WIDTH> edges{ranges, width, height};
  for (unsigned i = blockIdx.x; i < counts->seeds; i += gridDim.x) {
    const float2 centre = centreOf(centres[i], dp);
#pragma unroll 1
    for (int bin = threadIdx.y * 32 + lane() - WINDOW; bin < bins; bin += blockDim.y * 32) histogram[bin] = 0;
    __syncthreads();
    edges.someNear(centre.x, centre.y, maxRadius + 1, threadIdx.y, blockDim.y, [&](unsigned j) {
      const float squared = squaredDistance(centre, make_float2(xOf(points[j]), yOf(points[j])));
      if (squared >= inner && squared <= outer) {
        const float cells = __fdiv_rn(__fsub_rn(__fsqrt_rn(squared), minRadius), dp);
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
// The last round lists what is left.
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
    const bool beaten = list.someNear(xOf(circle.z), yOf(circle.z), reach, 0, 1, [&](unsigned j) {
      const Record other = circles[j];
      return precedes(other, circle) & isNear(other);
    });
    if (!beaten) {
      list.someNear(xOf(circle.z), yOf(circle.z), reach, 0, 1, [&](unsigned j) {
        if (j != i && isNear(circles[j])) circles[j].x = DROPPED;
        return false;
      });
    }
    if (left && lane() == 0) left[atomicAdd(&counts->records, 1)] = circle;
  }
}
