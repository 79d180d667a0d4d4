// Walks along a line through a bitmap of edges. A warp takes 32 steps at once, one pixel each.
#pragma once
#include "tiles.cuh"

// The edges are packed twice, so that a walk in any direction reads neighbouring words. A shallow walk
// steps along x, and its words hold 32 pixels of a column. A steep one swaps the axes. Either way, `t` is
// the coordinate that steps and `v` the other.
struct Bitmap {
  const unsigned* words;
  int length, bands;
  bool steep;

  __device__ Bitmap(const unsigned* bitmaps, int width, int height, bool steep)
      : words(bitmaps + (steep ? (height + 31) / 32 * width : 0)),
        length(steep ? height : width),
        bands(((steep ? width : height) + 31) / 32),
        steep(steep) {}

  // The pixels from v - RADIUS to v + RADIUS.
  template <int RADIUS>
  __device__ unsigned around(int t, int v) const {
    const int band = (v - RADIUS) >> 5, limit = isBelow(t, length) ? bands : 0;
    const unsigned low = isBelow(band, limit) ? __ldg(words + (band * length + t)) : 0;
    const unsigned high = isBelow(band + 1, limit) ? __ldg(words + (band * length + length + t)) : 0;
    return __funnelshift_r(low, high, v - RADIUS) & ((2 << 2 * RADIUS) - 1);
  }

  __device__ unsigned point(int t, int v) const { return steep ? pointAt(v, t) : pointAt(t, v); }
};

struct Line {
  float offset, slope;
  __device__ float at(int t) const { return fmaf(slope, t, offset); }
};

// What a line meets at one step.
struct Step {
  bool hit;
  // The nearest edge pixel, and how far the middle of the edge lies from the line.
  int v;
  float error;
};

// A pixel counts within 9/8 of the line, so one that runs along a row sees the rows on both sides.
__device__ inline Step stepAt(const Bitmap& bitmap, Line line, int t) {
  const float exact = line.at(t);
  const int v = __float2int_rn(exact);
  const float excess = __fsub_rn(exact, v);
  const unsigned pixels = bitmap.around<1>(t, v);
  const unsigned close = pixels & (excess > 0.125f ? 6 : excess < -0.125f ? 3 : 7);
  const float lean = int(pixels >> 2) - int(pixels & 1);
  return {close != 0,
          v + (close & 2   ? 0
               : close & 4 ? 1
                           : -1),
          fmaf(lean, pixels & 2 ? 0.5f : 1.0f, -excess)};
}

// The empty steps before this lane's, back to the last hit. `sinceHit` is that number for lane 0.
__device__ inline int gapBefore(unsigned hits, int sinceHit) {
  const unsigned earlier = hits & ((1u << lane()) - 1);
  return earlier ? lane() - highestBit(earlier) - 1 : lane() + sinceHit;
}

// A least-squares correction to a line. Each lane sums its own steps, counted from `anchor`.
struct Fit {
  int anchor;
  float count = 0, sumT = 0, sumTT = 0, sumError = 0, sumTError = 0;

  __device__ void add(int step, float error) {
    const float t = step - anchor;
    count += 1;
    sumT += t;
    sumTT = fmaf(t, t, sumTT);
    sumError += error;
    sumTError = fmaf(t, error, sumTError);
  }

  __device__ Line corrected(Line line) const {
    const float n = warpSum(count), t = warpSum(sumT), error = warpSum(sumError);
    const float meanT = t / fmaxf(n, 1), meanError = error / fmaxf(n, 1);
    const float tilt = fmaf(-meanT, error, warpSum(sumTError)) / fmaxf(fmaf(-meanT, t, warpSum(sumTT)), 1);
    return {line.offset + fmaf(-tilt, meanT + anchor, meanError), line.slope + tilt};
  }
};

// The first and last steps of a stretch, which are hits. It starts with none.
struct Stretch {
  int first = 1 << 20, last = -1;
  __device__ int steps() const { return last - first + 1; }
};

// The stretch through the first hit from the fit's anchor on, as far as it has no gap over `maxGap`.
// It has no steps if there is no such hit.
__device__ inline Stretch follow(const Bitmap& bitmap, Line line, int maxGap, Fit& fit) {
  Stretch stretch;
  int sinceHit = 0;
#pragma unroll 1
  for (int direction = 1; direction >= -1; direction -= 2) {
    for (int from = fit.anchor - (direction < 0); sinceHit <= maxGap && isBelow(from, bitmap.length);
         from += 32 * direction) {
      const int t = from + lane() * direction;
      const Step step = stepAt(bitmap, line, t);
      unsigned hits = __ballot_sync(ALL_LANES, step.hit);
      const unsigned breaks = __ballot_sync(ALL_LANES, gapBefore(hits, sinceHit) > maxGap);
      hits &= (breaks & -breaks) - 1;
      if (hits >> lane() & 1) fit.add(t, step.error);
      if (hits) {
        const int near = from + lowestBit(hits) * direction, far = from + highestBit(hits) * direction;
        stretch = {min(stretch.first, min(near, far)), max(stretch.last, max(near, far))};
      }
      sinceHit = hits ? __clz(hits) : sinceHit + 32;
    }
    sinceHit = stretch.first - fit.anchor;
  }
  return stretch;
}

// The first step at which a line is inside the bitmap, and one past the last, with a margin.
__device__ inline int2 clip(const Bitmap& bitmap, Line line) {
  const float low = (-2 - line.offset) / line.slope,
              high = (bitmap.bands * 32 + 2 - line.offset) / line.slope;
  return make_int2(fmaxf(fminf(low, high), 0), fminf(fmaxf(low, high), bitmap.length));
}

// Crosses the whole image, and visits each stretch of at least `minSteps` that has no gap over `maxGap`.
template <class Visit>
__device__ inline void forEachStretch(const Bitmap& bitmap, Line line, int maxGap, int minSteps,
                                      Visit visit) {
  const int2 inside = clip(bitmap, line);
  int first = 0, sinceHit = 1 << 20;
  bool closed = inside.x >= inside.y;
  for (int from = inside.x; !closed; from += 32) {
    // A hit after a long gap starts a stretch and ends the one before. A made-up one ends the last.
    closed = from >= inside.y;
    const unsigned hits = closed ? 1 : __ballot_sync(ALL_LANES, stepAt(bitmap, line, from + lane()).hit);
    if (!hits) {
      sinceHit += 32;
      continue;
    }
    const int gap = gapBefore(hits, sinceHit), previous = from + lane() - 1;
    const unsigned starts = hits & __ballot_sync(ALL_LANES, closed | (gap > maxGap));
    const Stretch ended{previous - gapBefore(starts, from - first - 1), previous - gap};
    if (starts) first = from + highestBit(starts);
    sinceHit = __clz(hits);
    for (unsigned rest = starts & __ballot_sync(ALL_LANES, ended.steps() >= minSteps); rest;
         rest &= rest - 1) {
      visit(Stretch{__shfl_sync(ALL_LANES, ended.first, lowestBit(rest)),
                    __shfl_sync(ALL_LANES, ended.last, lowestBit(rest))});
    }
  }
}
