// Shares out the rows of a transform, so that a thread finds its row once for several elements.
// lib/fft/rows.js makes these.
#pragma once
#include "divisor.cuh"

constexpr int PER_THREAD = 4;

struct Rows {
  long long count;
  long long columns;
  Divisor lanes;  // The threads of one row. Each takes every lanes-th column, PER_THREAD at most.

  __device__ long long thread() const { return (long long)blockIdx.x * blockDim.x + threadIdx.x; }
  __device__ long long row() const { return lanes.divide(thread()); }
  __device__ long long column(int i) const { return thread() + (i - row()) * lanes.value; }

  // Calls use(column, element) for this thread's elements, with all their loads in flight first.
  template <class T, class Use>
  __device__ void forEach(const T* in, Use use) const {
    T elements[PER_THREAD];
#pragma unroll
    for (int i = 0; i < PER_THREAD; i++) {
      if (column(i) < columns) elements[i] = in[row() * columns + column(i)];
    }
#pragma unroll
    for (int i = 0; i < PER_THREAD; i++) {
      if (column(i) < columns) use(column(i), elements[i]);
    }
  }
};

// The place of frequency -k on an axis.
__device__ inline long long negated(long long k, long long length) { return k == 0 ? 0 : length - k; }
