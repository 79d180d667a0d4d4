// The records that the kernels share. lib/hough/tracks/slice.js knows their sizes.
#pragma once
#include "fit.cuh"

struct Settings {
  float field, sigmaXY, sigmaZ;
  float maxCurvature, maxD0, maxZ0, maxTanLambda;
  int minHits;
  bool mayTruncate;

  __device__ Resolution sigma() const { return {sigmaXY, sigmaZ}; }

  // Such a hit, which may be padding, would fit almost any track, so it joins none.
  __device__ bool isOnAxis(const Hit& hit) const { return hit.radius2() < square(4 * sigmaXY); }
};

// The unit of parallel work: a small event, or one of the 2^sectorBits sectors of a large one.
struct Part {
  int event, firstHit, hitCount, firstTrack;
  int sector, sectorBits;
  int stepsLeft, tracksLeft;

  __device__ int sectors() const { return 1 << sectorBits; }
};

// Starts as zeros. Its sums are integers, so the order of the atomics does not matter.
struct Event {
  unsigned long long logRadiusSum, logRadiusSquares;
  int offAxisHits;  // The hits in those sums.
  float maxRadius;
  int candidateCount, trackCount, truncated;
};

// A radius counts as (log2(r) + BIAS) / UNIT, which is positive.
constexpr float LOG_RADIUS_UNIT = 1.0f / 256, LOG_RADIUS_BIAS = 32;

// A candidate until the merge is over. Its place in the event's list depends on scheduling; its `id` does
// not.
struct alignas(16) Track {
  Fit fit;  // With no hits once it is dropped.
  int id;
  int ownHits;  // Those that fit no stronger candidate.
  int row;      // Among the event's results.
};

static_assert(sizeof(Part) == 32 && sizeof(Event) == 40 && sizeof(Track) == 64, "as in slice.js");

struct Columns {
  const float *x, *y, *z;

  __device__ Hit operator[](int i) const { return {__ldg(x + i), __ldg(y + i), __ldg(z + i)}; }
};
