// The kernels of hough.tracks, in the order of their launches. All but `search` and `sumCounts` take a block
// for each part.
#include "merge.cuh"
#include "search.cuh"

// struct Settings: field, sigmaXY, sigmaZ, maxCurvature, maxD0, maxZ0, maxTanLambda, minHits, mayTruncate
// struct Columns: x, y, z

constexpr int ROUNDS = 3;

// What the host reads first. The events' first rows follow it, then one more row, then their `truncated`.
struct Report {
  int firstBadHit;  // Counted from the end, so that zero means none.
  int nextPart[ROUNDS];
};

// Looks for hits that are not finite, and measures the radii that the search is planned about.
__global__ void survey(Settings settings, const Part* parts, Columns columns, Event* events, Report* report) {
  const Part part = parts[blockIdx.x];
  unsigned long long sum = 0, squares = 0;
  int count = 0;
  float maxRadius = 0;
  for (int i = part.sector * blockDim.x + threadIdx.x; i < part.hitCount; i += part.sectors() * blockDim.x) {
    const Hit hit = columns[part.firstHit + i];
    if (!isfinite(hit.x) || !isfinite(hit.y) || !isfinite(hit.z)) {
      atomicMax(&report->firstBadHit, 0x7fffffff - (part.firstHit + i));
    }
    if (settings.isOnAxis(hit)) continue;
    const float radius = fminf(root(hit.radius2()), 1e9f);
    const unsigned logRadius = __float2uint_rn((__log2f(radius) + LOG_RADIUS_BIAS) / LOG_RADIUS_UNIT);
    count++, sum += logRadius, squares += logRadius * logRadius;
    maxRadius = fmaxf(maxRadius, radius);
  }
  count = warpSum(count), sum = warpSum(sum), squares = warpSum(squares), maxRadius = warpMax(maxRadius);
  if (lane() > 0) return;
  Event& event = events[part.event];
  atomicAdd(&event.offAxisHits, count);
  atomicAdd(&event.logRadiusSum, sum);
  atomicAdd(&event.logRadiusSquares, squares);
  // Positive floats are in the order of their bits.
  atomicMax(reinterpret_cast<int*>(&event.maxRadius), __float_as_int(maxRadius));
}

// Passes at 4, 2 and 1 times minHits clear the long tracks away before the costly search for short ones. A
// small event makes all three in round 0. A large one makes one a round, so that the merge between rounds can
// take away the hits of other sectors' tracks. Each block is one warp, and takes parts until none is left.
__global__ void __launch_bounds__(32, 24)
    search(Settings settings, Part* parts, Columns columns, Event* events, Track* tracks, const int* labels,
           int partCount, int round, int* workspaces, int capacity, Report* report) {
  __shared__ Frame frames[MAX_DEPTH + 1];
  if (report->firstBadHit) return;
  for (;;) {
    const int index = __shfl_sync(ALL_LANES, lane() == 0 ? atomicAdd(&report->nextPart[round], 1) : 0, 0);
    if (index >= partCount) return;
    Part& part = parts[index];
    Event& event = events[part.event];
    const bool isWhole = part.sectorBits == 0;
    // An event that must not be truncated has failed as soon as one of its sectors is.
    const bool failed = lanesWhere(!settings.mayTruncate && *static_cast<volatile int*>(&event.truncated));
    if (failed || event.offAxisHits < settings.minHits || (isWhole && round > 0)) continue;

    Search search(settings, frames, Workspace(workspaces, capacity), part, event, tracks + part.firstTrack);
    search.gather(columns, round > 0 ? labels : nullptr);
#pragma unroll 1
    for (int pass = round; pass < (isWhole ? ROUNDS : round + 1); pass++)
      search.pass(settings.minHits << (ROUNDS - 1 - pass));
    search.finish();
  }
}

// The merge is CLAIM, ASSIGN and REFIT for each round, and then the ranking.
enum { CLAIM, ASSIGN, REFIT, STEPS_PER_ROUND, RANK = ROUNDS * STEPS_PER_ROUND };

// A large event's blocks take one step a launch, since each step needs the one before it done in all of them.
// A small event's block takes them all in the first launch, and skips those that would change nothing.
__global__ void merge(Settings settings, const Part* parts, Columns columns, Event* events, Track* tracks,
                      int* labels, int step) {
  const Part& part = parts[blockIdx.x];
  const bool isWhole = part.sectorBits == 0;
  if (isWhole && step > 0) return;
  const Candidates candidates(settings, part, columns, events, tracks);
  for (bool contested = true; step < RANK; step++) {
    if (step % STEPS_PER_ROUND == CLAIM) {
      if (!contested) break;
      contested = __syncthreads_or(candidates.claimHits(labels));
    } else if (step % STEPS_PER_ROUND == REFIT) {
      candidates.refit(labels);
    } else if (contested) {
      candidates.assignHits(labels);
    }
    if (!isWhole) return;
    __syncthreads();
  }
  candidates.rank(events);
}

// One warp numbers the events' rows, going on from the `rowCount` of the batch's earlier slices.
__global__ void sumCounts(const Event* events, int eventCount, int* rowCount, Report* report) {
  int* const firstRows = reinterpret_cast<int*>(report + 1);
  int* const truncated = firstRows + eventCount + 1;
  int total = *rowCount;
  forEachRow(
      eventCount, [&](int i) { return make_int2(events[i].trackCount, events[i].truncated); },
      [&](int i, int2 event) {
        const int count = i < eventCount ? event.x : 0, firstRow = total + sumBelow(count);
        if (i < eventCount) firstRows[i] = firstRow, truncated[i] = event.y;
        total = __shfl_sync(ALL_LANES, firstRow + count, 31);
      });
  __syncwarp();
  if (lane() == 0) *rowCount = firstRows[eventCount] = total;
}

// `table` gets the result's columns, one after another, each as long as the slice has tracks.
__global__ void publish(Settings settings, const Part* parts, const Event* events, int eventCount,
                        Track* tracks, const Report* report, int* labels, int* table) {
  const Part& part = parts[blockIdx.x];
  const int* const firstRows = reinterpret_cast<const int*>(report + 1);
  const size_t length = firstRows[eventCount] - firstRows[0];
  const int firstRow = firstRows[part.event];
  Candidates(settings, part, {}, events, tracks).publish(labels, firstRow, [&](const Track& track) {
    const Helix& helix = track.fit.helix;
    const float curvature = helix.circle.curvature(), bend = curvature * settings.field;
    const float pt = settings.field == 0 ? 0 : 0.0029979f * fabsf(settings.field / curvature);
    const float reals[] = {curvature,
                           helix.circle.phi0(),
                           helix.circle.d0(),
                           helix.z0,
                           helix.tanLambda,
                           pt,
                           track.fit.chi2XY + track.fit.chi2Z};
    int* cell = table + firstRow - firstRows[0] + track.row;
    for (const float real : reals) *cell = __float_as_int(real), cell += length;
    cell[0] = (bend < 0) - (bend > 0);
    cell[length] = track.fit.hitCount;
  });
}
