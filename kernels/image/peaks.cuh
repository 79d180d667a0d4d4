// The peaks of a line accumulator that keeps only the `span` bins of each row that the image reaches.
#pragma once
#include "angle.cuh"
#include "records.cuh"
#include "tiles.cuh"

// `index` counts the cells of whole rows.
struct Line {
  int votes, index;
};

// A line's index, and where its cell and its four neighbours are kept. One that is not kept is at -1.
struct alignas(16) Cross {
  int index, centre;
  int2 before, after;
};

struct Spans {
  int* cells;
  const Angle* table;
  int angles, bins, span;
  float rhoStep;

  // A line's record is (votes down, index, rho, theta).
  __device__ Record recordOf(Line line) const {
    const float rho = __fmul_rn(line.index % bins - (bins - 1) / 2, rhoStep);
    return make_uint4(~line.votes, line.index, __float_as_uint(rho),
                      __float_as_uint(table[line.index / bins].theta));
  }

  // Nothing here or below branches, so that the loads wait for memory together.
  __device__ Cross crossAt(int cell) const {
    const int n = cell / span, bin = cell % span + table[n].firstBin;
    const auto cellAt = [&](int row, int rowBin) {
      const int i = rowBin - table[clamp(row, 0, angles - 1)].firstBin;
      return isBelow(row, angles) & isBelow(rowBin, bins) & isBelow(i, span) ? row * span + i : -1;
    };
    return {n * bins + bin,
            cellAt(n, bin),
            {cellAt(n, bin - 1), cellAt(n - 1, bin)},
            {cellAt(n, bin + 1), cellAt(n + 1, bin)}};
  }

  // A cell that is no peak gets no votes. Of two equal neighbours the first wins, as in OpenCV.
  __device__ Line peakAt(const Cross& at) const {
    const volatile int* const latest = cells;
    const auto votesAt = [&](int cell) { return latest[max(cell, 0)] & ~(cell >> 31); };
    const int votes = votesAt(at.centre);
    const int before = max(votesAt(at.before.x), votesAt(at.before.y));
    const int after = max(votesAt(at.after.x), votesAt(at.after.y));
    return {votes > max(before, after - 1) ? votes : 0, at.index};
  }
};

// Most searches have few cells above the threshold, and few peaks among them. One block can then end them.
constexpr unsigned MOST_HIGH_CELLS = 8192, MOST_QUICK_PEAKS = 511;

// A peak's key sorts as its record does: it has the votes, inverted, above the index. A brief key compares
// twice as fast, but has room for only so many votes past the threshold. Those with more are capped, and come
// first.
struct PeakKeys {
  int threshold, indexBits;

  __device__ PeakKeys(const Spans& spans, int threshold)
      : threshold(threshold), indexBits(32 - __clz(spans.angles * spans.bins)) {}

  __device__ static unsigned long long full(Line line) {
    return static_cast<unsigned long long>(~unsigned(line.votes)) << 32 | line.index;
  }

  __device__ static Line lineOf(unsigned long long key) { return {int(~key >> 32), int(key)}; }

  __device__ unsigned brief(Line line) const {
    return max(int(~0u >> indexBits) - (line.votes - threshold), 0) << indexBits | line.index;
  }

  __device__ bool isCapped(unsigned key) const { return key >> indexBits == 0; }
};

struct alignas(16) QuickPeaks {
  unsigned long long fullKeys[MOST_QUICK_PEAKS + 1];
  unsigned briefKeys[MOST_QUICK_PEAKS + 1];
  unsigned count;
};

// The whole block calls this, and synchronises before it delivers.
__device__ inline void clearPeaks(QuickPeaks& peaks) {
  if (threadInBlock() <= MOST_QUICK_PEAKS) peaks.briefKeys[threadInBlock()] = ~0u;
  if (threadInBlock() == 0) peaks.count = 0;
}

// This many lanes find a peak's place, by counting those before it.
constexpr unsigned LANES_PER_PEAK = 2;

// They count in a float, which leaves the slower integer units to the comparisons.
__device__ inline unsigned placeOf(unsigned peak, const QuickPeaks& peaks, unsigned count,
                                   const PeakKeys& keys) {
  constexpr unsigned QUADS = 4;
  const unsigned key = peaks.briefKeys[peak], member = lane() % LANES_PER_PEAK;
  float before = 0;
  if (keys.isCapped(key)) {
#pragma unroll 8
    for (unsigned i = member; i < count; i += LANES_PER_PEAK)
      before += peaks.fullKeys[i] < peaks.fullKeys[peak];
  } else {
    const uint4* quads = reinterpret_cast<const uint4*>(peaks.briefKeys) + member;
#pragma unroll 1
    for (unsigned seen = 0; seen < count; seen += 4 * QUADS * LANES_PER_PEAK) {
      for (int k = 0; k < QUADS; k++, quads += LANES_PER_PEAK) {
        const unsigned others[] = {quads->x, quads->y, quads->z, quads->w};
        for (unsigned other : others) {
          if (other < key) before++;
        }
      }
    }
  }
  return before + __shfl_xor_sync(ALL_LANES, before, 1);
}

// Sorts the peaks among the listed cells into the mailbox. If there are too many, it reports a pause instead.
// The whole block calls it.
__device__ inline void deliverPeaks(const Spans& spans, int threshold, const volatile Cross* highCells,
                                    unsigned highCount, QuickPeaks& peaks, Summary* mailbox,
                                    unsigned wanted) {
  const unsigned thread = threadInBlock(), threads = 32 * blockDim.y;
  const PeakKeys keys(spans, threshold);
#pragma unroll 1
  for (unsigned i = thread; i < highCount && highCount <= MOST_HIGH_CELLS; i += threads) {
    const volatile Cross& at = highCells[i];
    const Line line =
        spans.peakAt({at.index, at.centre, {at.before.x, at.before.y}, {at.after.x, at.after.y}});
    const unsigned peak = line.votes ? atomicAdd(&peaks.count, 1) : MOST_QUICK_PEAKS;
    if (peak >= MOST_QUICK_PEAKS) continue;
    peaks.fullKeys[peak] = keys.full(line);
    peaks.briefKeys[peak] = keys.brief(line);
  }
  __syncthreads();
  const bool isCrowded = highCount > MOST_HIGH_CELLS || peaks.count > MOST_QUICK_PEAKS;
  const unsigned count = isCrowded ? 0 : peaks.count;
  if (thread == threads - 1) *mailbox = {min(count, wanted), 0, isCrowded, false};

  // A whole block has lanes for the most peaks that there can be.
  if (threadIdx.y * 32 < count * LANES_PER_PEAK) {
    const unsigned peak = min(thread / LANES_PER_PEAK, count - 1);
    const Record record = spans.recordOf(keys.lineOf(peaks.fullKeys[peak]));
    const unsigned place = placeOf(peak, peaks, count, keys);
    if (thread == peak * LANES_PER_PEAK && place < wanted)
      reinterpret_cast<Record*>(mailbox + 1)[place] = record;
  }
  __syncthreads();
  if (thread == 0) {
    __threadfence_system();
    static_cast<volatile unsigned&>(mailbox->isDelivered) = true;
  }
}
