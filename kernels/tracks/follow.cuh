// From a leaf's hits to a track: trim the strays, then grow over the live hits until the fit is stable.
#pragma once
#include "batch.cuh"

// A track grows over the hits this near its circle, which leaves the fit room to move.
constexpr float ROAD_SIGMAS = 12;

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
__device__ inline unsigned ringOf(const Hit& hit) {
  constexpr unsigned RING = 0xaeb00;  // A float's bits are nearly its logarithm, and this is 6% in r².
  return 1u << (__float_as_uint(hit.radius2()) / RING & 31);
}

__device__ inline bool fillsRings(unsigned rings, const Settings& settings) {
  return __popc(warpOr(rings)) >= min(max(settings.minHits / 2, 3), 6);
}

class Follower {
  const Settings& settings;
  Sector& sector;
  const float chamberRadius;
  unsigned rings;  // Of the last fit's hits, spread over the lanes.
  int bunched;     // Those of them within 4% of their typical radius.
  int nearMisses;  // Hits in twice the area of the last fit's road, around it.

  __device__ Ruler ruler() const { return Ruler(fit.helix, settings.sigma(), chamberRadius); }

  // Fits the hits within the χ² cut, which is `slackXY` and `slackZ` times wider than usual.
  __device__ void refit(List list, float slackXY, float slackZ) {
    sector.spendStep(list.count);
    const Ruler measure = ruler();
    const float weightXY = measure.weightXY * inverse(slackXY), weightZ = measure.weightZ * inverse(slackZ);
    Fitter fitter(measure, fit.pivot);
    rings = bunched = nearMisses = 0;
    for (int first = 0; first < list.count; first += 32) {
      float chi2 = notANumber(), fromPivot = 0;
      if (first + lane() < list.count) {
        const Hit hit = sector.hits[list.places[first + lane()]];
        const Residual residual = measure.measure(hit);
        chi2 = square(residual.xy) * weightXY + square(residual.z) * weightZ;
        fromPivot = fabsf(hit.radius2() * inverse(square(fit.pivot)) - 1);
        if (chi2 < MAX_CHI2) fitter.add(hit, residual), rings |= ringOf(hit);
      }
      bunched += __popc(lanesWhere(chi2 < MAX_CHI2 && fromPivot < 0.08f));
      nearMisses += __popc(lanesWhere(chi2 >= MAX_CHI2 && chi2 < 3 * MAX_CHI2));
    }
    // The search's reach steadies a fit to a few hits. The final fit does without it.
    fit = fitter.solve({square(settings.sigmaXY * inverse(settings.maxD0 + settings.sigmaXY)),
                        square(settings.sigmaZ * inverse(settings.maxZ0 + settings.sigmaZ))});
  }

  __device__ void collectRoad(List& road) {
    sector.spendStep(sector.count);
    const float width = ROAD_SIGMAS * settings.sigmaXY;
    road.count = 0;
    __syncwarp();
    forEachRow(
        sector.count, [&](int i) { return sector.hits[i]; },
        [&](int i, const Hit& hit) {
          const bool near = i < sector.count && fabsf(fit.helix.circle.distance(hit)) < width;
          append(road.places, road.count, lanesWhere(near), i);
        });
    __syncwarp();
  }

  __device__ bool trim(List leaf, int fewest) {
    constexpr float SHRINK = 1.0f / 3;
    float slackXY = 1e12f, slackZ = 1e12f;
    for (int step = 0; step < 10; step++) {
      refit(leaf, slackXY, slackZ);
      if (fit.hitCount < fewest || fit.failed()) return false;
      // Cut at about twice the scatter of the last fit, and tighten in any case.
      const float per = SHRINK * inverse(fit.hitCount);
      slackXY = fmaxf(fminf(fit.chi2XY * per, slackXY * SHRINK), 1);
      // The first step moves the circle, and with it every arc length.
      if (step > 0) slackZ = fmaxf(fminf(fit.chi2Z * per, slackZ * SHRINK), 1);
      if (slackXY == 1 && slackZ == 1) break;
    }
    return true;
  }

  __device__ bool grow(List& road, int fewest) {
    int collectedAt = 0;
    for (int step = 0; step < 12; step++) {
      const int before = fit.hitCount;
      if (4 * before > 5 * collectedAt) collectRoad(road), collectedAt = before;
      refit(road, 1, 1);
      if (fit.hitCount < fewest || fit.failed()) return false;
      if (fit.hitCount <= before) break;
    }
    return true;
  }

  // A road through a cloud is as full outside as in, and one through a knot has most of its hits there.
  __device__ bool isBlob(int wanted) const {
    return fit.hitCount - nearMisses < wanted / 2 || 4 * bunched > 3 * fit.hitCount ||
           !fillsRings(rings, settings);
  }

  // Two tracks side by side fit as one, but with many near misses or a χ² well above 2 a hit.
  __device__ bool standsAlone() const {
    return 10 * nearMisses <= fit.hitCount + 10 && fit.chi2XY + fit.chi2Z < 2.6f * fit.hitCount;
  }

 public:
  Fit fit;

  __device__ Follower(const Settings& settings, Sector& sector, float chamberRadius, const Fit& guess)
      : settings(settings), sector(sector), chamberRadius(chamberRadius), fit(guess) {}

  // Whether the leaf leads to a track of at least `wanted` hits, which are then taken. `road` is scratch.
  __device__ bool follow(List leaf, List road, int wanted, bool mustStandAlone) {
    const int fewest = max(wanted / 2, 3);
    if (!trim(leaf, fewest) || !grow(road, fewest)) return false;
    if (fit.hitCount < wanted || isBlob(wanted) || (mustStandAlone && !standsAlone())) return false;

    const Ruler measure = ruler();
    for (int first = 0; first < road.count; first += 32) {
      const int place = road.places[min(first + lane(), road.count - 1)];
      const float chi2 = measure.chi2(measure.measure(sector.hits[place]));
      if (first + lane() < road.count && chi2 < MAX_CHI2) sector.take(place);
    }
    __syncwarp();
    return true;
  }
};
