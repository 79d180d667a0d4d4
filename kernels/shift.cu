// Cyclic shifts along any axes. The kernels move bytes, so one serves every dtype: the host folds the
// element and the axes that stay put into the shifted axis before them.
//
// Index is int below 1 GiB, where it halves the arithmetic, and long long from there on.
#include "divisor.cuh"

// instantiate: shift<int>
// instantiate: shift<long long>
// instantiate: swapHalves<int>
// instantiate: swapHalves<long long>

constexpr int MAX_AXES = 8;
constexpr int CHUNK = 16;
constexpr int CACHE_LINE = 128;
constexpr int PAIRS_PER_THREAD = 2;

struct Axis {
  Divisor length;
  long long offset;  // Place i of the result comes from (i + offset) % length.
};

// Innermost first, and that one counts bytes. Whatever lies outside the last is a batch.
struct Rotation {
  long long count;
  Axis axes[MAX_AXES];
};

// Bytes that are neighbours both before and after the shift.
template <class Index>
struct Run {
  Index source;
  Index length;
};

template <class Index>
__device__ Run<Index> runAt(Index position, const Rotation& rotation) {
  Index source = position, stride = 1;
  // Takes one axis off `position`, and gives the places left before it wraps or ends.
  const auto follow = [&](const Axis& axis) {
    const Index length = axis.length.value, offset = axis.offset;
    const Index outer = axis.length.divide(position);
    const Index place = position - outer * length;
    const bool wraps = place >= length - offset;
    source += (wraps ? offset - length : offset) * stride;
    stride *= length;
    position = outer;
    return (wraps ? length : length - offset) - place;
  };
  // Unrolling all the axes would take so many registers that too few loads were in flight.
  const Index length = follow(rotation.axes[0]);
  if (int(rotation.count) > 1) follow(rotation.axes[1]);
#pragma unroll 1
  for (int i = 2; i < int(rotation.count); i++) follow(rotation.axes[i]);
  return {source, length};
}

// Replaces the bytes of `chunk` from `first` on with those at `window`, which may have any alignment.
// Reads whole words, so up to 3 bytes on either side.
__device__ void overlay(uint4& chunk, const unsigned char* window, int first) {
  const unsigned skew = size_t(window) % 4;
  const unsigned* words = reinterpret_cast<const unsigned*>(window - skew);
  const unsigned loaded[] = {words[0], words[1], words[2], words[3], skew ? words[4] : 0};
  unsigned* parts[] = {&chunk.x, &chunk.y, &chunk.z, &chunk.w};
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const unsigned replaced = __funnelshift_lc(0, ~0u, max(8 * first - 32 * i, 0));
    *parts[i] = (*parts[i] & ~replaced) | (__funnelshift_r(loaded[i], loaded[i + 1], 8 * skew) & replaced);
  }
}

// Collects the result's chunk at `position`, run by run. False if that would read outside the input.
template <class Index>
__device__ bool gather(uint4& chunk, const unsigned char* in, Index bytes, Index position,
                       const Rotation& rotation) {
  Run<Index> run = runAt(position, rotation);
  if (run.length >= CHUNK && size_t(in + run.source) % CHUNK == 0) {
    chunk = *reinterpret_cast<const uint4*>(in + run.source);
    return true;
  }
  for (int done = 0;;) {
    const Index window = run.source - done;
    if (window < 3 || window + CHUNK + 3 > bytes) return false;
    overlay(chunk, in + window, done);
    if (run.length >= CHUNK - done) return true;
    done += run.length;
    run = runAt(position + done, rotation);
  }
}

// A thread makes one aligned 16-byte store, however odd the rows are: reads that straddle cache lines
// are absorbed by L1, while such writes would reach L2 in pieces. The grid covers `bytes` + CACHE_LINE.
template <class Index>
__global__ void shift(const void* __restrict__ input, void* __restrict__ output, Index bytes,
                      Rotation rotation) {
  const auto in = static_cast<const unsigned char*>(input);
  const auto out = static_cast<unsigned char*>(output);
  const Index position = (Index(blockIdx.x) * blockDim.x + threadIdx.x) * CHUNK - size_t(out) % CACHE_LINE;
  uint4 chunk{};
  if (position >= 0 && position + CHUNK <= bytes && gather(chunk, in, bytes, position, rotation)) {
    *reinterpret_cast<uint4*>(out + position) = chunk;
    return;
  }
  // Only the chunks at the two ends of either array come here.
#pragma unroll 1
  for (Index i = max(position, Index(0)); i < min(position + CHUNK, bytes); i++) {
    out[i] = in[runAt(i, rotation).source];
  }
}

// All the loads come before the first store, so that they are in flight together.
template <class Word, class Index>
__device__ void exchange(unsigned char* data, const Index* left, const Index* right, Index bytes) {
  Word fromLeft[PAIRS_PER_THREAD], fromRight[PAIRS_PER_THREAD];
#pragma unroll
  for (int i = 0; i < PAIRS_PER_THREAD; i++) {
    if (left[i] >= bytes) break;
    fromLeft[i] = *reinterpret_cast<Word*>(data + left[i]);
    fromRight[i] = *reinterpret_cast<Word*>(data + right[i]);
  }
#pragma unroll
  for (int i = 0; i < PAIRS_PER_THREAD; i++) {
    if (left[i] >= bytes) break;
    *reinterpret_cast<Word*>(data + left[i]) = fromRight[i];
    *reinterpret_cast<Word*>(data + right[i]) = fromLeft[i];
  }
}

// A shift by half of every axis is its own inverse, so it works in place: each word in the first half
// of a batch's item trades places with one in the second. `half` is half an item's bytes. Any grid works.
template <class Index>
__global__ void swapHalves(void* array, Index bytes, Divisor half, Rotation rotation) {
  const auto data = static_cast<unsigned char*>(array);
  const int alignments = size_t(data) | rotation.axes[0].offset | CHUNK;
  const int width = alignments & -alignments;
  const int step = blockDim.x * width;
  const long long tile = step * PAIRS_PER_THREAD;
  for (long long start = blockIdx.x * tile; start < bytes / 2; start += gridDim.x * tile) {
    Index left[PAIRS_PER_THREAD], right[PAIRS_PER_THREAD];
#pragma unroll
    for (int i = 0; i < PAIRS_PER_THREAD; i++) {
      const Index inHalves = Index(start) + i * step + int(threadIdx.x) * width;
      left[i] = inHalves + half.divide(inHalves) * Index(half.value);
      right[i] = runAt(left[i], rotation).source;
    }
    if (width == 16) exchange<uint4>(data, left, right, bytes);
    if (width == 8) exchange<uint2>(data, left, right, bytes);
    if (width == 4) exchange<unsigned>(data, left, right, bytes);
    if (width == 2) exchange<unsigned short>(data, left, right, bytes);
    if (width == 1) exchange<unsigned char>(data, left, right, bytes);
  }
}
