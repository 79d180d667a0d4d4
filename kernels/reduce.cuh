// Reductions over a warp. They have a fixed order, so results never depend on scheduling, and every lane
// gets the result.
#pragma once

constexpr unsigned ALL_LANES = 0xffffffffu;

template <class T, class Combine>
__device__ T warpReduce(T value, Combine combine) {
#pragma unroll
  for (int step = 16; step > 0; step >>= 1) value = combine(value, __shfl_xor_sync(ALL_LANES, value, step));
  return value;
}

template <class T>
__device__ T warpSum(T value) {
  return warpReduce(value, [](T a, T b) { return a + b; });
}

template <class T>
__device__ T warpMax(T value) {
  return warpReduce(value, [](T a, T b) { return max(a, b); });
}

__device__ inline unsigned warpOr(unsigned bits) {
  return warpReduce(bits, [](unsigned a, unsigned b) { return a | b; });
}
