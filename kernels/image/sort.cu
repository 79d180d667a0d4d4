// Sorts the records of a Hough search.
#include "records.cuh"
#include "tiles.cuh"

// Ends a search in one launch where it has at most `capacity` records. A warp finds a record's place by
// counting those before it, and stores it straight to host memory. The counts go there too, and those of
// the next search are cleared.
__global__ void deliver(const Record* __restrict__ records, const Counts* __restrict__ counts,
                        Counts* nextCounts, Counts* host, unsigned capacity, unsigned wanted) {
  const unsigned count = counts->records;
  if (warpIndex() == 0 && lane() == 0) {
    *host = *counts;
    *nextCounts = {};
  }
  if (count > capacity) return;
  Record* const sorted = reinterpret_cast<Record*>(host + 1);
  for (unsigned i = warpIndex(); i < count; i += warpCount()) {
    const Record record = records[i];
    unsigned before = 0;
#pragma unroll 4
    for (unsigned other = lane(); other < count; other += 32) before += precedes(records[other], record);
    const unsigned place = warpSum(before);
    if (lane() == 0 && place < wanted) sorted[place] = record;
  }
}

// Merges each `ways` sorted runs into one. A record's place is the sum of its places in all of them.
__global__ void mergeRuns(const Record* __restrict__ in, Record* __restrict__ out, unsigned count,
                          unsigned runLength, unsigned ways) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const Record record = in[i];
  unsigned place = i / runLength / ways * ways * runLength;
  for (unsigned start = place; ways && start < count; ways--, start += runLength) {
    unsigned low = start, high = min(start + runLength, count);
    while (low < high) {
      const unsigned middle = (low + high) / 2;
      if (precedes(in[middle], record)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    place += low - start;
  }
  out[place] = record;
}
