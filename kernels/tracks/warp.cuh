// What the lanes of a warp do together. Sums have a fixed order, so results never depend on scheduling.
#pragma once
#include "../reduce.cuh"

__device__ inline int lane() { return threadIdx.x & 31; }

__device__ inline unsigned lanesWhere(bool vote) { return __ballot_sync(ALL_LANES, vote); }

// The sum over the lanes below this one.
__device__ inline int sumBelow(int value) {
  int through = value;
#pragma unroll
  for (int step = 1; step < 32; step *= 2) {
    const int before = __shfl_up_sync(ALL_LANES, through, step);
    if (lane() >= step) through += before;
  }
  return through - value;
}

// Halves the values that each lane carries, by trading one half for the same part of another lane's.
template <int HALF>
__device__ void foldSums(float (&values)[16]) {
  const bool upper = lane() & HALF;
#pragma unroll
  for (int i = 0; i < HALF; i++) {
    const float low = values[i], high = values[i + HALF];
    values[i] = (upper ? high : low) + __shfl_xor_sync(ALL_LANES, upper ? low : high, HALF);
  }
}

// Sums each of 16 values over the warp, in 32 shuffles instead of 80.
__device__ inline void warpSumEach(float (&values)[16]) {
  foldSums<8>(values), foldSums<4>(values), foldSums<2>(values), foldSums<1>(values);
  const float sum = values[0] + __shfl_xor_sync(ALL_LANES, values[0], 16);
#pragma unroll
  for (int i = 0; i < 16; i++) values[i] = __shfl_sync(ALL_LANES, sum, i);
}

// Bit i of lane j becomes bit j of lane i: 32 ballots in five shuffles.
__device__ inline unsigned transposeBits(unsigned bits) {
  unsigned low = 0xffffu;
#pragma unroll
  for (int step = 16; step > 0; step >>= 1, low ^= low << step) {
    const bool upper = lane() & step;
    const unsigned other = __shfl_xor_sync(ALL_LANES, bits, step);
    const unsigned kept = upper ? ~low : low;
    bits = (bits & kept) | (__funnelshift_l(other, other, upper ? 32 - step : step) & ~kept);
  }
  return bits;
}

// Appends the values of the lanes in `chosen` to a list of `count`, in lane order.
template <class T>
__device__ void append(T* list, int& count, unsigned chosen, T value) {
  if (chosen >> lane() & 1) list[count + __popc(chosen & ((1u << lane()) - 1))] = value;
  count += __popc(chosen);
}

// Calls `visit(i)` for each i of first, first + stride, … below `end` that passes `test`. The cheap test runs
// 32 times before any visit, so that lanes which pass at different places still make their visits together.
template <class Test, class Visit>
__device__ void forEachPassing(int first, int end, int stride, Test test, Visit visit) {
  for (; first < end; first += 32 * stride) {
    const int stop = min(end, first + 32 * stride);
    unsigned passed = 0;
#pragma unroll 4
    for (unsigned i = first, bit = 1; i < stop; i += stride, bit <<= 1) passed |= test(i) ? bit : 0;
    for (; passed; passed &= passed - 1) visit(first + (__ffs(passed) - 1) * stride);
  }
}

// Runs `use(i, load(i))` over [0, count) with all lanes in step, four loads in flight. In the last row `use`
// also sees i ≥ count, with the last element's value.
template <class Load, class Use>
__device__ void forEachRow(int count, Load load, Use use) {
  for (int first = 0; first < count; first += 4 * 32) {
    decltype(load(0)) values[4];
#pragma unroll
    for (int row = 0; row < 4; row++) values[row] = load(min(first + 32 * row + lane(), count - 1));
#pragma unroll
    for (int row = 0; row < 4; row++)
      if (first + 32 * row < count) use(first + 32 * row + lane(), values[row]);
  }
}
