// Shares out the rows of a transform, so that a thread finds its row once for several elements.
// lib/fft/rows.js makes these.
#pragma once
#include "divisor.cuh"

struct Rows {
  long long count;
  long long columns;
  Divisor lanes;  // The threads of one row. Each takes every lanes-th column.

  __device__ long long thread() const { return (long long)blockIdx.x * blockDim.x + threadIdx.x; }
  __device__ long long row() const { return lanes.divide(thread()); }
  __device__ long long column(int i) const { return thread() + (i - row()) * lanes.value; }

  // Calls use(column, load(column)) for this thread's columns, with all the loads in flight first.
  template <int PER_THREAD, class Load, class Use>
  __device__ void forEach(Load load, Use use) const {
    decltype(load(0)) loaded[PER_THREAD];
#pragma unroll
    for (int i = 0; i < PER_THREAD; i++) {
      if (column(i) < columns) loaded[i] = load(column(i));
    }
#pragma unroll
    for (int i = 0; i < PER_THREAD; i++) {
      if (column(i) < columns) use(column(i), loaded[i]);
    }
  }
};

// The place of frequency -k on an axis.
__device__ inline long long negated(long long k, long long length) { return k == 0 ? 0 : length - k; }
