// Whole kernels of different kinds. kernels.test.js holds a plain reference for each.

#include <cooperative_groups.h>
#include <cuda_fp16.h>
#include <math.h>

#include <cub/block/block_radix_sort.cuh>

constexpr unsigned ALL = 0xffffffff;

__device__ int threadIndex() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void treeSum(int n, const int* in, long long* sums) {
  extern __shared__ long long partial[];
  int t = threadIdx.x;
  partial[t] = threadIndex() < n ? in[threadIndex()] : 0;
  for (int step = blockDim.x / 2; step > 0; step /= 2) {
    __syncthreads();
    if (t < step) partial[t] += partial[t + step];
  }
  if (t == 0) sums[blockIdx.x] = partial[0];
}

__global__ void shuffleMax(int n, const int* in, int* greatest) {
  int best = -2147483647 - 1;
  for (int i = threadIndex(); i < n; i += gridDim.x * blockDim.x) best = max(best, in[i]);
  for (int mask = 16; mask > 0; mask /= 2) best = max(best, __shfl_xor_sync(ALL, best, mask));
  if (threadIdx.x % 32 == 0) atomicMax(greatest, best);
}

// Blelloch's exclusive scan of two elements a thread.
__global__ void scan(unsigned* data) {
  __shared__ unsigned tree[512];
  int t = threadIdx.x;
  tree[t] = data[t];
  tree[t + 256] = data[t + 256];
  for (int step = 1; step < 512; step *= 2) {
    __syncthreads();
    int right = (2 * t + 2) * step - 1;
    if (right < 512) tree[right] += tree[right - step];
  }
  if (t == 0) tree[511] = 0;
  for (int step = 256; step > 0; step /= 2) {
    __syncthreads();
    int right = (2 * t + 2) * step - 1;
    if (right >= 512) continue;
    unsigned left = tree[right - step];
    tree[right - step] = tree[right];
    tree[right] += left;
  }
  __syncthreads();
  data[t] = tree[t];
  data[t + 256] = tree[t + 256];
}

__global__ void bitonicSort(float* data) {
  unsigned t = threadIdx.x;
  for (unsigned run = 2; run <= blockDim.x; run *= 2) {
    for (unsigned step = run / 2; step > 0; step /= 2) {
      float mine = data[t], other = data[t ^ step];
      __syncthreads();
      data[t] = ((t & run) == 0) == ((t & step) == 0) ? fminf(mine, other) : fmaxf(mine, other);
      __syncthreads();
    }
  }
}

__global__ void radixSort(int* data) {
  using Sort = cub::BlockRadixSort<int, 128, 4>;
  __shared__ Sort::TempStorage storage;
  int keys[4];
  for (int i = 0; i < 4; i++) keys[i] = data[4 * threadIndex() + i];
  Sort(storage).Sort(keys);
  for (int i = 0; i < 4; i++) data[4 * threadIndex() + i] = keys[i];
}

__global__ void histogram(int n, const unsigned char* in, unsigned* counts) {
  __shared__ unsigned local[256];
  for (int i = threadIdx.x; i < 256; i += blockDim.x) local[i] = 0;
  __syncthreads();
  for (int i = threadIndex(); i < n; i += gridDim.x * blockDim.x) atomicAdd(&local[in[i]], 1);
  __syncthreads();
  for (int i = threadIdx.x; i < 256; i += blockDim.x) atomicAdd(&counts[i], local[i]);
}

__constant__ short weights[3][3];

__global__ void stencil(int width, int height, const signed char* in, int* out) {
  int x = threadIndex(), y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  int sum = 0;
  for (int dy = -1; dy <= 1; dy++) {
    for (int dx = -1; dx <= 1; dx++) {
      int row = min(max(y + dy, 0), height - 1), column = min(max(x + dx, 0), width - 1);
      sum += weights[dy + 1][dx + 1] * in[row * width + column];
    }
  }
  out[y * width + x] = sum;
}

__global__ void matrixProduct(int rows, int inner, int columns, const float* a, const float* b, float* c) {
  __shared__ float left[16][16], right[16][16];
  int tx = threadIdx.x, ty = threadIdx.y, column = threadIndex(), row = blockIdx.y * 16 + ty;
  float sum = 0;
  for (int k = 0; k < inner; k += 16) {
    left[ty][tx] = row < rows && k + tx < inner ? a[row * inner + k + tx] : 0;
    right[ty][tx] = column < columns && k + ty < inner ? b[(k + ty) * columns + column] : 0;
    __syncthreads();
    for (int i = 0; i < 16; i++) sum += left[ty][i] * right[i][tx];
    __syncthreads();
  }
  if (row < rows && column < columns) c[row * columns + column] = sum;
}

// A warp a row.
__global__ void softmax(int columns, float* data) {
  float* row = data + threadIndex() / 32 * columns;
  float greatest = -INFINITY, sum = 0;
  int lane = threadIdx.x % 32;
  for (int i = lane; i < columns; i += 32) greatest = fmaxf(greatest, row[i]);
  for (int mask = 16; mask > 0; mask /= 2) greatest = fmaxf(greatest, __shfl_xor_sync(ALL, greatest, mask));
  for (int i = lane; i < columns; i += 32) sum += expf(row[i] - greatest);
  for (int mask = 16; mask > 0; mask /= 2) sum += __shfl_xor_sync(ALL, sum, mask);
  for (int i = lane; i < columns; i += 32) row[i] = expf(row[i] - greatest) / sum;
}

// The lock is released inside the loop, so that it also works where a warp's lanes run in step.
__global__ void spinLock(int* lock, volatile int* total) {
  for (bool done = false; !done;) {
    if (atomicCAS(lock, 0, 1) != 0) continue;
    __threadfence();
    *total = *total + threadIndex();
    __threadfence();
    atomicExch(lock, 0);
    done = true;
  }
}

__global__ void collatz(int* steps) {
  int count = 0;
  for (unsigned long long n = threadIndex() + 1; n != 1; count++) n = n % 2 ? 3 * n + 1 : n / 2;
  steps[threadIndex()] = count;
}

__global__ void keepPositive(int n, const int* in, int* out, int* count) {
  int lane = threadIdx.x % 32, start = 0;
  bool keep = threadIndex() < n && in[threadIndex()] > 0;
  unsigned keepers = __ballot_sync(ALL, keep);
  if (lane == 0) start = atomicAdd(count, __popc(keepers));
  start = __shfl_sync(ALL, start, 0);
  if (keep) out[start + __popc(keepers & ((1u << lane) - 1))] = in[threadIndex()];
}

__global__ void hashSet(const unsigned long long* keys, unsigned size, unsigned long long* table) {
  unsigned long long key = keys[threadIndex()];
  for (unsigned slot = __umul64hi(key * 0x9e3779b97f4a7c15, size);; slot = (slot + 1) % size) {
    unsigned long long found = atomicCAS(&table[slot], 0, key);
    if (found == 0 || found == key) return;
  }
}

__global__ void sparseProduct(const int* starts, const short* columns, const double* values, const double* x,
                              double* y) {
  double sum = 0;
  for (int i = starts[threadIndex()]; i < starts[threadIndex() + 1]; i++) sum += values[i] * x[columns[i]];
  y[threadIndex()] = sum;
}

__global__ void pascalRow(int rounds, unsigned* current, unsigned* next) {
  int i = threadIndex();
  for (int round = 0; round < rounds; round++) {
    next[i] = current[i] + (i > 0 ? current[i - 1] : 0);
    cooperative_groups::this_grid().sync();
    unsigned* old = current;
    current = next;
    next = old;
  }
}

__global__ void doubleMaths(const double* in, double* out) {
  double x = in[threadIndex()];
  double results[] = {sin(x), cos(x), pow(x, 0.37), log(x), atan2(x, 3.0), cbrt(x), exp(1 / x), fmod(x, 7.0)};
  for (int i = 0; i < 8; i++) out[8 * threadIndex() + i] = results[i];
}

__global__ void halfPairs(const float2* in, float2* out) {
  __half2 x = __float22half2_rn(in[threadIndex()]);
  out[threadIndex()] = __half22float2(__hfma2(x, __lowhigh2highlow(x), __hneg2(x)));
}

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ __noinline__ int square(int n) { return n * n; }
__device__ int (*functions[])(int) = {fibonacci, square};

__global__ void indirectCalls(int* out) {
  out[threadIndex()] = functions[threadIndex() % 2](threadIndex() % 11);
}

// Sorts in local memory, with loops whose lengths differ between lanes.
__global__ void medianOfNine(const unsigned short* in, unsigned short* out) {
  unsigned short window[9];
  for (int i = 0; i < 9; i++) {
    int at = i;
    for (; at > 0 && window[at - 1] > in[threadIndex() + i]; at--) window[at] = window[at - 1];
    window[at] = in[threadIndex() + i];
  }
  out[threadIndex()] = window[4];
}
