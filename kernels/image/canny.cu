// Canny edges, equal to OpenCV's: find candidates and connect them in each tile, join the tiles, and draw.
#include "hysteresis.cuh"
#include "sobel.cuh"

// A pixel's gradient, and its magnitude beside those of its neighbours in the row.
struct Slope {
  int2 gradient;
  int left, magnitude, right;
};

// Whether a pixel beats both neighbours along its gradient. Of two equal ones in a row or a column, the
// first wins. 13573 and 79109 are tan 22.5° and tan 67.5°, times 2^15.
__device__ inline bool isMaximum(const Slope& above, const Slope& here, const Slope& below) {
  const int across = abs(here.gradient.x), down = abs(here.gradient.y) << 15;
  const bool falling = (here.gradient.x ^ here.gradient.y) >= 0;
  const int diagonal = falling ? max(above.left, below.right) : max(above.right, below.left);
  const int vertical = max(above.magnitude, below.magnitude - 1), horizontal = max(here.left, here.right - 1);
  return here.magnitude > (down < 13573 * across ? horizontal : down > 79109 * across ? vertical : diagonal);
}

// Each lane walks down a column with its last rows in registers. Lane n ends up with the bits of row n.
__device__ inline RowBits findCandidates(const unsigned char* grey, int width, int height, int low, int high,
                                         bool l2) {
  const int x = tileColumn() * CANNY_TILE_WIDTH + lane() - 1, top = tileRow() * TILE;
  const int rowsInside = isBelow(x, width) ? height : 0;
  const SobelColumn column(grey, width, height, x);
  SobelRow previous = column.row(top - 2), current = column.row(top - 1);
  const auto advance = [&](int y, SobelRow next) {
    const int2 g = gradient(previous, current, next);
    previous = current;
    current = next;
    const int size = l2 ? g.x * g.x + g.y * g.y : abs(g.x) + abs(g.y);
    const int magnitude = isBelow(y, rowsInside) ? size : 0;
    return Slope{g, __shfl_up_sync(ALL_LANES, magnitude, 1), magnitude,
                 __shfl_down_sync(ALL_LANES, magnitude, 1)};
  };

  Slope above = advance(top - 1, column.row(top)), here = advance(top, column.row(top + 1));
  RowBits mine = {};
  constexpr int BATCH = 8;
#pragma unroll 1
  for (int first = 0; first < TILE; first += BATCH) {
    // Loading ahead pays the memory's latency once a batch.
    SobelRow ahead[BATCH];
#pragma unroll
    for (int k = 0; k < BATCH; k++) ahead[k] = column.row(top + first + k + 2);
#pragma unroll
    for (int k = 0; k < BATCH; k++) {
      const Slope below = advance(top + first + k + 1, ahead[k]);
      const bool candidate = (here.magnitude > low) & isMaximum(above, here, below);
      const RowBits row = {__ballot_sync(ALL_LANES, candidate),
                           __ballot_sync(ALL_LANES, here.magnitude > high)};
      if (lane() == first + k) mine = row;
      above = here;
      here = below;
    }
  }
  mine.candidates &= 0x7ffffffe;
  mine.strong &= mine.candidates;
  return mine;
}

// Visits the runs of this lane's row with their nodes, and waits for the other lanes.
template <class Visit>
__device__ inline void forEachRun(unsigned candidates, Visit visit) {
  unsigned node = lane();
  for (unsigned run; (run = firstRun(candidates)); candidates ^= run) visit(run, node += TILE);
  __syncwarp();
}

// Leaves each run either marked strong, or pointing at the root of its part of the tile.
__global__ void __launch_bounds__(TILE* TILES_PER_BLOCK)
    labelTiles(const unsigned char* __restrict__ grey, int width, int height, int low, int high, bool l2,
               RowBits* __restrict__ rows, unsigned* __restrict__ parents) {
  __shared__ unsigned tileParents[TILES_PER_BLOCK][NODES_PER_TILE];
  if (tileColumn() >= cannyTilesAcross(width)) return;
  const int tile = tileRow() * cannyTilesAcross(width) + tileColumn();
  RowBits row = findCandidates(grey, width, height, low, high, l2);

  if (__any_sync(ALL_LANES, row.candidates != row.strong)) {
    const Forest<true> forest{tileParents[threadIdx.y]};
    const unsigned shifted = __shfl_up_sync(ALL_LANES, row.candidates, 1), above = lane() ? shifted : 0;

    forEachRun(row.candidates,
               [&](unsigned run, unsigned node) { forest.parents[node] = run & row.strong ? STRONG : node; });
    forEachRun(row.candidates, [&](unsigned run, unsigned node) {
      for (unsigned touched = above & (run << 1 | run | run >> 1); touched; touched ^= firstRun(touched)) {
        forest.unite(node, nodeOf(above, touched, lane() - 1));
      }
    });
    forEachRun(row.candidates, [&](unsigned run, unsigned node) {
      const unsigned root = forest.root(node);
      if (root == STRONG) {
        row.strong |= run;
      } else {
        parents[tile * NODES_PER_TILE + node] = tile * NODES_PER_TILE + root;
      }
    });
  }
  rows[tile * TILE + lane()] = row;
}

// Joins each tile to those beside it (z = 0) and above it (z = 1), with a lane for each pixel of the seam.
__global__ void joinTiles(int width, const RowBits* __restrict__ rows, unsigned* parents) {
  constexpr unsigned NONE = ~0u;
  const int across = cannyTilesAcross(width);
  const auto nodeAt = [&](int x, int y) {
    if (!isBelow(x, width) || !isBelow(y, gridDim.y * TILE)) return NONE;
    const unsigned tile = unsigned(y) / TILE * across + unsigned(x) / CANNY_TILE_WIDTH,
                   inTile = unsigned(y) % TILE;
    const unsigned pixel = 2u << (unsigned(x) % CANNY_TILE_WIDTH);
    const RowBits row = rows[tile * TILE + inTile];
    if (row.strong & pixel) return STRONG;
    return row.candidates & pixel ? tile * NODES_PER_TILE + nodeOf(row.candidates, pixel, inTile) : NONE;
  };

  const int alongX = blockIdx.z, alongY = 1 - alongX;
  if (alongX && lane() >= CANNY_TILE_WIDTH) return;
  const int x = tileColumn() * CANNY_TILE_WIDTH + alongX * lane(), y = tileRow() * TILE + alongY * lane();
  const unsigned node = nodeAt(x, y);
  if (node == NONE) return;

  // A neighbour straight across is itself joined to the two diagonal ones.
  const unsigned straight = nodeAt(x - alongY, y - alongX);
  const unsigned before = nodeAt(x - 1, y - 1), after = nodeAt(x - alongY + alongX, y - alongX + alongY);
  const Forest<false> forest{parents};
  const unsigned first = straight == NONE ? before : straight;
  if (first != NONE) forest.unite(node, first);
  if (straight == NONE && after != NONE) forest.unite(node, after);
}

__global__ void drawEdges(int width, int height, const RowBits* __restrict__ rows, unsigned* parents,
                          unsigned char* __restrict__ out) {
  if (tileColumn() >= cannyTilesAcross(width)) return;
  const unsigned edges = edgesOfRow(rows, parents, tileRow() * cannyTilesAcross(width) + tileColumn());
  const int x = tileColumn() * CANNY_TILE_WIDTH + lane(), top = tileRow() * TILE;
  const int rowsInside = lane() < CANNY_TILE_WIDTH && x < width ? height - top : 0;
  unsigned char* pixel = out + top * width + x;
#pragma unroll 8
  for (int row = 0; row < TILE; row++, pixel += width) {
    const int fromSignBit = __shfl_sync(ALL_LANES, edges, row) << (31 - lane());
    if (row < rowsInside) *pixel = fromSignBit >> 31;
  }
}
