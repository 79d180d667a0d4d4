// From candidates to tracks. Sectors find the same track twice, and a search can find one in pieces, so a
// candidate is dropped when most of its hits fit a stronger one. Each hit then goes to the track that fits it
// best, and the tracks are fitted again. The blocks of an event's parts share its hits and its candidates.
#pragma once
#include "batch.cuh"

class Candidates {
  const Settings& settings;
  const Part part;
  const Columns columns;
  Track* const tracks;
  const int count;
  const float chamberRadius;

  __device__ Ruler rulerOf(const Track& track) const {
    return Ruler(track.fit.helix, settings.sigma(), chamberRadius);
  }

  __device__ static bool isDropped(const Track& track) { return track.fit.hitCount == 0; }
  __device__ static bool isCopy(const Track& track) { return 3 * track.ownHits < track.fit.hitCount; }

  // The candidate with the lowest `cost(track, χ²)` among those that the hit fits, or -1.
  template <class Cost>
  __device__ int cheapest(const Hit& hit, Cost cost) const {
    if (settings.isOnAxis(hit)) return -1;
    const float width = root(MAX_CHI2) * settings.sigmaXY;
    int best = -1;
    float lowest = 1e30f;
    forEachPassing(
        0, count, 1, [&](int t) { return fabsf(Circle(tracks[t].fit.helix.circle).distance(hit)) < width; },
        [&](int t) {
          const Track& track = tracks[t];
          const Ruler ruler = rulerOf(track);
          const float chi2 = ruler.chi2(ruler.measure(hit));
          if (!(chi2 < MAX_CHI2) || isDropped(track)) return;
          const float price = cost(track, chi2);
          if (price < lowest || (price == lowest && track.id < tracks[best].id)) lowest = price, best = t;
        });
    return best;
  }

  // Shares [0, end) among the event's threads, or groups of them.
  template <class Visit>
  __device__ void share(int end, int groupSize, Visit visit) const {
    const int groups = blockDim.x / groupSize;
    for (int i = part.sector * groups + threadIdx.x / groupSize; i < end; i += part.sectors() * groups)
      visit(i);
  }

 public:
  __device__ Candidates(const Settings& settings, const Part& part, Columns columns, const Event* events,
                        Track* tracks)
      : settings(settings),
        part(part),
        columns(columns),
        tracks(tracks + part.firstTrack),
        count(events[part.event].candidateCount),
        chamberRadius(events[part.event].maxRadius) {}

  // Gives each hit to the strongest candidate that it fits. Tells whether one of them fits several.
  __device__ bool claimHits(int* labels) const {
    bool contested = false;
    share(part.hitCount, 1, [&](int i) {
      int claims = 0;
      const int owner = cheapest(columns[part.firstHit + i], [&](const Track& track, float) {
        claims++;
        return (track.fit.chi2XY + track.fit.chi2Z) * (1 / MAX_CHI2) - track.fit.hitCount;
      });
      if (owner >= 0) atomicAdd(&tracks[owner].ownHits, 1);
      labels[part.firstHit + i] = owner;
      contested |= claims > 1;
    });
    return contested;
  }

  __device__ void assignHits(int* labels) const {
    share(part.hitCount, 1, [&](int i) {
      labels[part.firstHit + i] = cheapest(columns[part.firstHit + i], [](const Track& track, float chi2) {
        return isCopy(track) ? notANumber() : chi2;
      });
    });
  }

  __device__ void refit(const int* labels) const {
    share(count, 32, [&](int t) {
      Track& track = tracks[t];
      const bool wanted = !isDropped(track) && !isCopy(track);
      Fit fit = track.fit;
      if (wanted) {
        const Ruler ruler = rulerOf(track);
        Fitter fitter(ruler, fit.pivot);
        forEachPassing(
            part.firstHit + lane(), part.firstHit + part.hitCount, 32, [&](int i) { return labels[i] == t; },
            [&](int i) {
              const Hit hit = columns[i];
              fitter.add(hit, ruler.measure(hit));
            });
        fit = fitter.solve({0, 0});
      }
      if (!wanted || fit.hitCount < settings.minHits || fit.failed()) fit.hitCount = 0;
      __syncwarp();
      if (lane() == 0) track.fit = fit, track.ownHits = 0;
    });
  }

  // Numbers the tracks by falling pT.
  __device__ void rank(Event* events) const {
    share(count, 1, [&](int t) {
      Track& track = tracks[t];
      int row = -1;
      if (!isDropped(track)) {
        const float bend = fabsf(track.fit.helix.circle.a);
        row = 0;
        for (int other = 0; other < count; other++) {
          const float otherBend = fabsf(tracks[other].fit.helix.circle.a);
          row += !isDropped(tracks[other]) &&
                 (otherBend < bend || (otherBend == bend && tracks[other].id < track.id));
        }
        atomicAdd(&events[part.event].trackCount, 1);
      }
      track.row = row;
    });
  }

  // Calls `visit(track)` for each that is left, and turns labels from candidates into rows.
  template <class Visit>
  __device__ void publish(int* labels, int firstRow, Visit visit) const {
    share(count, 1, [&](int t) {
      if (!isDropped(tracks[t])) visit(tracks[t]);
    });
    share(part.hitCount, 1, [&](int i) {
      int& label = labels[part.firstHit + i];
      if (label >= 0) label = isDropped(tracks[label]) ? -1 : firstRow + tracks[label].row;
    });
  }
};
