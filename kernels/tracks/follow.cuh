// From a leaf's hits to a track: trim the strays, then grow over the live hits until the fit is stable.
#pragma once
#include "batch.cuh"

#ifndef TRIM
#define TRIM 3
#endif
#ifndef ROAD
#define ROAD 12
#endif
#ifndef GROW
#define GROW 1
#endif
#ifdef STATS
__device__ unsigned long long stats[16];
#define STAT(i, n) if (lane() == 0) atomicAdd(stats + i, n)
#else
#define STAT(i, n)
#endif

// Some of a sector's hits, by their places in it.
struct List {
  int* places;
  int count;
};

// One warp's copy of the hits that it searches, and the steps that it may still spend on them.
struct Sector {
  Hit* hits;
  int count;
  int stepsLeft;

  __device__ void spendStep(int hitCount) { stepsLeft -= 1 + hitCount / 1024; }

  // A taken hit fails every test from then on.
  __device__ void take(int place) { hits[place].x = notANumber(); }
  __device__ static bool isLive(float x) { return x == x; }
};

// A bit for the ring, 3% wide, that a hit lies in. A dense blob has votes enough, but fills few rings.
__device__ inline unsigned ringOf(const Hit& hit) { return 1u << (__float_as_uint(hit.radius2()) / 0xaeb00 & 31); }

__device__ inline bool fillsRings(unsigned rings, const Settings& settings) {
  return __popc(warpOr(rings)) >= min(max(settings.minHits / 2, 3), 6);
}

class Follower {
  const Settings& settings;
  Sector& sector;
  const float chamberRadius;
  unsigned rings;  // Of the last fit's hits, spread over the lanes.
  int nearMisses;  // Hits in twice the area of the last fit's road, around it.

  __device__ Ruler ruler() const { return Ruler(fit.helix, settings.sigma(), chamberRadius); }

  // Fits the hits within the χ² cut, which is `slackXY` and `slackZ` times wider than usual.
  __device__ void refit(List list, float slackXY, float slackZ) {
    sector.spendStep(list.count);
    STAT(2, 1); STAT(3, (list.count + 31) / 32);
    const Ruler measure = ruler();
    const float weightXY = measure.weightXY * inverse(slackXY), weightZ = measure.weightZ * inverse(slackZ);
    Fitter fitter(measure, fit.pivot);
    rings = nearMisses = 0;
    for (int first = 0; first < list.count; first += 32) {
      float chi2 = notANumber();
      if (first + lane() < list.count) {
        const Hit hit = sector.hits[list.places[first + lane()]];
        const Residual residual = measure.measure(hit);
        chi2 = square(residual.xy) * weightXY + square(residual.z) * weightZ;
        if (chi2 < MAX_CHI2) fitter.add(hit, residual), rings |= ringOf(hit);
      }
      nearMisses += __popc(ballot(chi2 >= MAX_CHI2 && chi2 < 3 * MAX_CHI2));
    }
    // The search's reach steadies a fit to a few hits. The final fit does without it.
    fit = fitter.solve({square(settings.sigmaXY * inverse(settings.maxD0 + settings.sigmaXY)),
                        square(settings.sigmaZ * inverse(settings.maxZ0 + settings.sigmaZ))});
  }

  __device__ void collectRoad(List& road) {
    STAT(4, 1); STAT(5, (sector.count + 31) / 32);
    sector.spendStep(sector.count);
    const float width = ROAD * settings.sigmaXY;
    road.count = 0;
    __syncwarp();
    forEachRow(
        sector.count, [&](int i) { return sector.hits[i]; },
        [&](int i, const Hit& hit) {
          const bool near = i < sector.count && fabsf(fit.helix.circle.distance(hit)) < width;
          append(road.places, road.count, ballot(near), i);
        });
    __syncwarp();
  }

  __device__ bool trim(List leaf, int fewest) {
    float slackXY = 1e12f, slackZ = 1e12f;
    for (int step = 0; step < 10; step++) {
      refit(leaf, slackXY, slackZ);
      if (fit.hitCount < fewest || fit.failed()) return false;
      const float per = inverse(TRIM * fit.hitCount);
      slackXY = fmaxf(fminf(fit.chi2XY * per, slackXY / 3), 1);
      // The first step moves the circle, and with it every arc length.
      if (step > 0) slackZ = fmaxf(fminf(fit.chi2Z * per, slackZ / 3), 1);
      if (slackXY == 1 && slackZ == 1) break;
    }
    return true;
  }

  __device__ bool grow(List& road, int fewest) {
    int collectedAt = 0;
    for (int step = 0; step < 12; step++) {
      const int before = fit.hitCount;
      if (4 * before > 5 * collectedAt) collectRoad(road), collectedAt = before;
      refit(road, step == 0 ? GROW : 1, step == 0 ? GROW : 1);
      if (fit.hitCount < fewest || fit.failed()) return false;
      if (fit.hitCount <= before && (GROW == 1 || step > 0)) break;
    }
    return true;
  }

 public:
  Fit fit;

  __device__ Follower(const Settings& settings, Sector& sector, float chamberRadius, const Fit& guess)
      : settings(settings), sector(sector), chamberRadius(chamberRadius), fit(guess) {}

  // Whether the leaf leads to a track of at least `wanted` hits, which are then taken. `road` is scratch.
  __device__ bool follow(List leaf, List road, int wanted) {
    STAT(6, 1);
    const int fewest = max(wanted / 2, 3);
    if (!trim(leaf, fewest) || !grow(road, fewest)) return false;
    // A road through a cloud is as full outside as in.
    if (fit.hitCount < wanted || fit.hitCount - nearMisses < wanted / 2 || !fillsRings(rings, settings)) return false;

    const Ruler measure = ruler();
    for (int i = lane(); i < road.count; i += 32) {
      const int place = road.places[i];
      if (measure.chi2(measure.measure(sector.hits[place])) < MAX_CHI2) sector.take(place);
    }
    __syncwarp();
    STAT(7, 1);
    return true;
  }
};
