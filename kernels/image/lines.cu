// The standard Hough transform, equal to OpenCV's: list the edge pixels, vote, and pick the peaks. Each step
// has a kernel, and `findLines` takes all three where there are few peaks.
#include "listing.cuh"
#include "peaks.cuh"

// constants: VOTING_WARPS, LOAD_BYTES, CELLS_PER_THREAD
// constants: MOST_QUICK_PEAKS, MOST_TILES_PER_WARP, STATIC_SHARED_BYTES
// constant HIGH_CELL_WORDS: MOST_HIGH_CELLS * sizeof(Cross) / 4
// constant GATHERED_TILE_BYTES: sizeof(GatheredTile)
// struct Angle: cos, sin, firstBin, theta

// The accumulator's cells are read and cleared as an int4.
constexpr int CELLS_PER_THREAD = sizeof(int4) / sizeof(int);
// No kernel here has more.
constexpr int STATIC_SHARED_BYTES = sizeof(QuickPeaks) + 512;

// The launch also clears the accumulator, which saves another.
__global__ void listPoints(const unsigned char* __restrict__ edges, int width, int height,
                           unsigned* __restrict__ points, Counts* counts, int4* __restrict__ accumulator,
                           unsigned quadsToClear) {
  TileRow rows[1];
  readTiles(edges, width, height, tileColumn(), tileRow(), 1, rows);

  constexpr unsigned THREADS = TILE * TILES_PER_BLOCK;
  const unsigned first = (blockIdx.y * gridDim.x + blockIdx.x) * THREADS + threadInBlock();
#pragma unroll 1
  for (unsigned i = first; i < quadsToClear; i += gridDim.x * gridDim.y * THREADS) accumulator[i] = {};

  appendTile(rows[0], STEP_X, points, &counts->points);
}

// Where bin 0 of a row is, or would be, in an accumulator of whole rows or of spans.
__device__ inline int rowOrigin(int n, const Angle& angle, int bins, int span, bool wholeRows) {
  return wholeRows ? n * bins : n * span - angle.firstBin;
}

// A launch takes at most `most` points from `first` on, which bounds its time.
// instantiate: vote<1>
// instantiate: vote<3>
// instantiate: vote<6>
template <int ROWS>
__global__ void __launch_bounds__(VOTING_THREADS, 1)
    vote(const unsigned* __restrict__ points, const Counts* __restrict__ counts,
         const Angle* __restrict__ table, int* __restrict__ accumulator, int angles, int bins, int span,
         bool wholeRows, unsigned first, unsigned most) {
  extern __shared__ int4 quads[];
  const Share share(first, min(max(counts->points, first), first + most));
  if (share.size == 0) return;
  const Voters<ROWS> voters(table, angles, bins, span, quads);
  __syncthreads();
  voters.count(points, share);
  for (int k = 0, n = blockIdx.x * ROWS; k < ROWS && n < angles; k++, n++) {
    int* const row = accumulator + rowOrigin(n, table[n], bins, span, wholeRows);
    const int firstBin = table[n].firstBin;
#pragma unroll 1
    for (int bin = max(firstBin, 0) + threadInBlock(); bin < min(firstBin + span, bins);
         bin += VOTING_THREADS) {
      const int votes = reinterpret_cast<int*>(quads)[k * span + bin - firstBin];
      if (votes) atomicAdd(row + bin, votes);
    }
  }
}

// For spans that do not fit in shared memory.
__global__ void voteInGlobalMemory(const unsigned* __restrict__ points, const Counts* __restrict__ counts,
                                   const Angle* __restrict__ table, int* __restrict__ accumulator, int,
                                   int bins, int span, bool wholeRows, unsigned first, unsigned most) {
  const Angle angle = table[blockIdx.x];
  const unsigned last = min(counts->points, first + most);
  int* const row = accumulator + rowOrigin(blockIdx.x, angle, bins, span, wholeRows);
#pragma unroll 1
  for (unsigned i = first + blockIdx.y * VOTING_THREADS + threadInBlock(); i < last;
       i += gridDim.y * VOTING_THREADS) {
    const int bin = __float2int_rn(distance(coordinates(points[i]), angle)) + (bins - 1) / 2;
    if (isBelow(bin, bins)) atomicAdd(row + bin, 1);
  }
}

// Gives a record for each peak. A thread takes four cells; `span` is a multiple of that.
__global__ void findPeaks(int4* __restrict__ quads, const Angle* __restrict__ table, int angles, int bins,
                          int span, float rhoStep, int threshold, Record* __restrict__ records,
                          Counts* counts) {
  const int first = (blockIdx.x * blockDim.x + threadIdx.x) * CELLS_PER_THREAD;
  if (first >= angles * span) return;
  const int4 quad = quads[first / CELLS_PER_THREAD];
  const int row[] = {quad.x, quad.y, quad.z, quad.w};
  const Spans spans{reinterpret_cast<int*>(quads), table, angles, bins, span, rhoStep};
  unsigned high = 0;
  for (int k = 0; k < CELLS_PER_THREAD; k++) high |= (row[k] > threshold) << k;
  for (; high; high &= high - 1) {
    const Line line = spans.peakAt(spans.crossAt(first + lowestBit(high)));
    if (line.votes) records[atomicAdd(&counts->records, 1)] = spans.recordOf(line);
  }
}

static_assert(LANES_PER_PEAK * MOST_QUICK_PEAKS <= VOTING_THREADS, "");
static_assert(sizeof(Progress) == sizeof(Counts), "");

// Adds a block's counts to the accumulator from `firstCell` on, and lists each cell that they take past the
// threshold. One atomic adds two cells, and a batch of them waits for memory together.
__device__ inline void addAndList(const int4* quads, const Spans& spans, int firstCell, int cells,
                                  int threshold, Cross* highCells, Progress* progress) {
  using Pair = unsigned long long;
  constexpr int BATCH = 4;
  const auto passes = [&](unsigned before, unsigned added) { return threshold - before < added; };
#pragma unroll 1
  for (int first = threadInBlock(); first < cells / 2; first += BATCH * VOTING_THREADS) {
    Pair added[BATCH], before[BATCH];
    for (int k = 0, i = first; k < BATCH; k++, i += VOTING_THREADS) {
      added[k] = i < cells / 2 ? reinterpret_cast<const Pair*>(quads)[i] : 0;
      before[k] = added[k] ? atomicAdd(reinterpret_cast<Pair*>(spans.cells + firstCell) + i, added[k]) : 0;
    }
    unsigned passed = 0;
    for (int k = 0; k < BATCH; k++)
      passed |= (passes(before[k], added[k]) | passes(before[k] >> 32, added[k] >> 32) << 1) << 2 * k;
    unsigned place = passed ? atomicAdd(&progress->voting, Step(__popc(passed))) : 0;
#pragma unroll 1
    for (; passed; passed &= passed - 1) {
      const int bit = lowestBit(passed);
      const Cross cross = spans.crossAt(firstCell + 2 * (first + bit / 2 * VOTING_THREADS) + bit % 2);
      if (place < MOST_HIGH_CELLS) highCells[place++] = cross;
    }
  }
}

// A whole search in one launch. The last block to end delivers the peaks, and clears `progress` for the next.
//
//   work: | the accumulator's spans | a `Cross` for each cell above the threshold | the points |
//
// instantiate: findLines<1>
// instantiate: findLines<3>
// instantiate: findLines<6>
template <int ROWS>
__global__ void __launch_bounds__(VOTING_THREADS, 1)
    findLines(const unsigned char* __restrict__ edges, int* work, Progress* progress, Summary* mailbox,
              int width, int height, unsigned listingWarps, unsigned tilesEach,
              const Angle* __restrict__ table, int angles, int bins, int span, float rhoStep, int threshold,
              unsigned wanted) {
  extern __shared__ int4 quads[];
  __shared__ QuickPeaks peaks;
  __shared__ Step voting;
  const unsigned firstClaim = claimPart(progress);
  Cross* const highCells = reinterpret_cast<Cross*>(work + angles * span);
  unsigned* const points = reinterpret_cast<unsigned*>(highCells + MOST_HIGH_CELLS);
  const unsigned quadsToClear = angles * span / CELLS_PER_THREAD;
  const Parts parts(edges, width, height, listingWarps, tilesEach, quadsToClear);
  listParts(parts, firstClaim, points, reinterpret_cast<int4*>(work), quadsToClear, progress,
            reinterpret_cast<GatheredTile*>(quads));

  const Voters<ROWS> voters(table, angles, bins, span, quads);
  const Spans spans{work, table, angles, bins, span, rhoStep};
  clearPeaks(peaks);
  const Share share = awaitPoints(progress, parts.count);
  if (share.size > 0) {
    voters.count(points, share);
    const int firstRow = blockIdx.x * ROWS, rows = min(ROWS, angles - firstRow);
    addAndList(quads, spans, firstRow * span, rows * span, threshold, highCells, progress);
  }

  __syncthreads();
  // As in the CUDA manual's single-pass reduction, the last block needs no second fence for volatile reads.
  if (threadInBlock() == 0) {
    __threadfence();
    voting = atomicAdd(&progress->voting, PART_ENDED);
  }
  __syncthreads();
  if (voting / PART_ENDED < gridDim.x * gridDim.y - 1) return;
  if (threadInBlock() == 0) *progress = {0, 0, 0};
  deliverPeaks(spans, threshold, highCells, unsigned(voting), peaks, mailbox, wanted);
}
