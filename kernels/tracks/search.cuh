// One warp's depth-first search of a sector, best child first. Lanes are hits while they vote, and children
// while the votes are counted. Each box on the stack lists only the hits that passed its parent.
#pragma once
#include "follow.cuh"
#include "votes.cuh"

// A box is fitted early below the first of these spreads, and is not split below the second.
constexpr float FIT_SIGMAS = 200, LEAF_SIGMAS = 8;
constexpr int MAX_DEPTH = 9;

// A box on the stack.
struct Frame {
  Box box;
  Split split;
  int first, count;  // Its stretch of `places` and `voters`.
  int countedAt;     // How many tracks had been found when `votes` were counted.
  int votes[32];     // For each child; zero once it has been visited.
};

// A warp's room in global memory, for a sector of up to `capacity` hits, a multiple of 32.
struct Workspace {
  int capacity;
  Hit* hits;
  int* places;
  unsigned* voters;  // For each row of 32 places, a mask for each child.

  // As in lib/hough/tracks/slice.js. Past the stack, `places` holds a leaf and a road.
  static constexpr int WORDS_PER_HIT = 4 + (MAX_DEPTH + 2) + MAX_DEPTH;

  __device__ Workspace(int* all, int capacity) : capacity(capacity) {
    int* const own = all + size_t(blockIdx.x) * capacity * WORDS_PER_HIT;
    hits = reinterpret_cast<Hit*>(own);
    places = own + 4 * capacity;
    voters = reinterpret_cast<unsigned*>(places + (MAX_DEPTH + 2) * capacity);
  }
};

class Search {
  const Settings& settings;
  const Space space;
  Frame* const frames;
  const Workspace workspace;
  Part& part;
  Event& event;
  Track* const tracks;
  Sector sector;
  int found = 0;

  __device__ static int wholeRows(int count) { return (count + 31) & ~31; }

  __device__ static void place(Frame& frame, const Box& box) {
    __syncwarp();
    if (lane() == 0) frame.box = box;
    __syncwarp();
  }

  // Has the listed hits vote for the children of the frame's box, and tells whether they can be a track.
  __device__ bool expand(Frame& frame, Split split, List list) {
    const int first = list.places - workspace.places, count = list.count;
    sector.spendStep(count);
    const Ballot voting(space, frame.box, split);
    unsigned rings = 0;
    int votes = 0;
    for (int row = 0; row < count; row += 32) {
      const int i = row + lane();
      const Hit hit = sector.hits[workspace.places[first + min(i, count - 1)]];
      rings |= ringOf(hit);
      const unsigned children = voting.children(hit);
      const unsigned voters = transposeBits(i < count ? children : 0);
      workspace.voters[first + i] = voters;
      votes += __popc(voters);
    }
    if (lane() == 0) frame.split = split, frame.first = first, frame.count = count, frame.countedAt = found;
    frame.votes[lane()] = votes;
    __syncwarp();
    return fillsRings(rings, settings);
  }

  // Strikes out the votes of hits that tracks have taken since.
  __device__ void recount(Frame& frame) {
    const int first = frame.first;
    int votes = 0;
    forEachRow(
        wholeRows(frame.count),
        [&](int i) {
          const float x = sector.hits[workspace.places[first + min(i, frame.count - 1)]].x;
          return make_uint2(Sector::isLive(x), workspace.voters[first + i]);
        },
        [&](int i, uint2 loaded) {
          const unsigned voters = loaded.y & lanesWhere(loaded.x);
          workspace.voters[first + i] = voters;
          votes += __popc(voters);
        });
    if (frame.votes[lane()] > 0) frame.votes[lane()] = votes;
    __syncwarp();
    if (lane() == 0) frame.countedAt = found;
    __syncwarp();
  }

  __device__ List listVoters(const Frame& frame, int child, int votes) const {
    const int count = frame.count;
    const int* const places = workspace.places + frame.first;
    const unsigned* const voters = workspace.voters + frame.first + child;
    List list = {workspace.places + frame.first + wholeRows(count), 0};
    if (count < 256 || 4 * votes > count) {
      forEachRow(
          count, [&](int i) { return make_uint2(places[i], voters[i & ~31]); },
          [&](int, uint2 loaded) { append(list.places, list.count, loaded.y, int(loaded.x)); });
    } else {
      // Few of many: each lane picks the voters out of a whole row.
      for (int first = 0; first < count; first += 32 * 32) {
        const int row = first + 32 * lane();
        unsigned left = row < count ? voters[row] : 0;
        int at = list.count + sumBelow(__popc(left));
        for (; lanesWhere(left); left &= left - 1)
          if (left) list.places[at++] = places[row + __ffs(left) - 1];
        list.count = __shfl_sync(ALL_LANES, at, 31);
      }
    }
    __syncwarp();
    return list;
  }

  // Moves to the best child not yet visited of the deepest box that has one.
  __device__ bool nextBox(int threshold, int& depth, List& list) {
    while (depth > 0) {
      Frame& frame = frames[depth - 1];
      const int votes = frame.votes[lane()];
      if (!lanesWhere(votes >= threshold)) {
        depth--;
      } else if (frame.countedAt != found) {
        recount(frame);
      } else {
        const int best = warpMax(votes << 5 | lane()), child = best & 31;
        if (lane() == child) frame.votes[child] = 0;
        const Box box = frame.box.child(frame.split, child);
        if (space.isTooBent(box)) continue;
        place(frames[depth], box);
        list = listVoters(frame, child, best >> 5);
        return true;
      }
    }
    return false;
  }

  __device__ bool findTrack(const Box& box, List leaf, int threshold, bool isLeaf) {
    Follower follower(settings, sector, event.maxRadius, {space.helixAt(box), space.r0});
    const int wanted = max(settings.minHits, 3 * threshold / 4);
    if (!follower.follow(leaf, {leaf.places + wholeRows(leaf.count)}, wanted, !isLeaf)) return false;
    if (found == part.tracksLeft) {
      sector.stepsLeft = -1;
    } else {
      const int id = (part.tracksLeft - found++) << part.sectorBits | part.sector;
      if (lane() == 0) tracks[atomicAdd(&event.candidateCount, 1)] = {follower.fit, id};
    }
    return true;
  }

  __device__ void dropTakenHits() {
    int count = 0;
    forEachRow(
        sector.count, [&](int i) { return sector.hits[i]; },
        [&](int i, const Hit& hit) {
          const unsigned live = lanesWhere(i < sector.count && Sector::isLive(hit.x));
          __syncwarp();
          append(sector.hits, count, live, hit);
        });
    sector.count = count;
  }

 public:
  __device__ Search(const Settings& settings, Frame* frames, Workspace workspace, Part& part, Event& event,
                    Track* tracks)
      : settings(settings),
        space(settings, event),
        frames(frames),
        workspace(workspace),
        part(part),
        event(event),
        tracks(tracks),
        sector{workspace.hits, 0, part.stepsLeft} {
    const Box whole = space.whole();
    place(frames[0], whole.child(space.spreadOf(whole).split(part.sectorBits, Split::MOST), part.sector));
  }

  // Copies the sector's hits, but for those with a label if `labels` is given.
  __device__ void gather(Columns columns, const int* labels) {
    const Ballot voting(space, frames[0].box, {0});
    const auto load = [&](int i) {
      i = part.firstHit + min(i, part.hitCount - 1);
      Hit hit = columns[i];
      if (labels && labels[i] >= 0) hit.x = notANumber();
      return hit;
    };
    Hit next = load(lane());
    for (int row = 0; row < part.hitCount; row += 32) {
      const int i = row + lane();
      Hit hit = next;
      next = load(i + 32);
      hit.phi = angleOf(hit.y, hit.x);
      const bool inside = part.sectorBits == 0 || voting.children(hit);
      const unsigned chosen = lanesWhere(i < part.hitCount && inside && !settings.isOnAxis(hit));
      if (sector.count + __popc(chosen) > workspace.capacity) {
        sector.stepsLeft = -1;
        break;
      }
      append(sector.hits, sector.count, chosen, hit);
    }
    __syncwarp();
  }

  // Finds the tracks in the boxes that have at least `threshold` votes.
  __device__ void pass(int threshold) {
    if (found > 0) dropTakenHits();
    if (sector.count < threshold || sector.stepsLeft < 0) return;
#pragma unroll 1
    for (int row = 0; row < sector.count; row += 32) workspace.places[row + lane()] = row + lane();
    __syncwarp();

    List list = {workspace.places, sector.count};
    int depth = 0;
    do {
      const Box& box = frames[depth].box;
      // A list that has stopped shrinking is probably one track. If it is not, smaller boxes may tell.
      const Spread spread = space.spreadOf(box);
      const bool isLeaf = spread.total() < LEAF_SIGMAS || depth == MAX_DEPTH;
      const bool isSteady =
          depth > 0 && spread.total() < FIT_SIGMAS && 5 * list.count >= 4 * frames[depth - 1].count;
      const bool taken = (isLeaf || isSteady) && findTrack(box, list, threshold, isLeaf);
      if (!isLeaf && !taken && expand(frames[depth], spread.split(5, Ballot::MOST_AZIMUTH_HALVINGS), list))
        depth++;
    } while (sector.stepsLeft >= 0 && nextBox(threshold, depth, list));
  }

  __device__ void finish() {
    __syncwarp();
    if (lane() == 0) part.stepsLeft = sector.stepsLeft, part.tracksLeft -= found;
    if (lane() == 0 && sector.stepsLeft < 0) atomicOr(&event.truncated, 1);
  }
};
