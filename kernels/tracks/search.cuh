// One warp's depth-first search of a sector, best child first. Lanes are hits while they vote, and children
// while the votes are counted. Each box on the stack lists only the hits that passed its parent.
#pragma once
#include "boxes.cuh"
#include "follow.cuh"

#ifndef PURE
#define PURE 0.8f
#endif
#ifndef WANT
#define WANT 0.75f
#endif

// A box on the stack.
struct Frame {
  Point centre;
  int first, count;  // Its stretch of `places` and `voters`.
  int countedAt;     // How many tracks had been found when `votes` were counted.
  int votes[32];     // For each child; zero once it has been visited.
};

// A warp's room in global memory, for a sector of up to `capacity` hits, a multiple of 32.
struct Workspace {
  Hit* hits;
  int* places;
  unsigned* voters;  // For each row of 32 places, a mask for each child.

  // As in lib/hough/tracks/records.js.
  static constexpr int WORDS_PER_HIT = 4 + 2 * MAX_LEVELS;

  __device__ Workspace(int* all, int capacity) {
    int* const own = all + size_t(blockIdx.x) * capacity * WORDS_PER_HIT;
    hits = reinterpret_cast<Hit*>(own);
    places = own + 4 * capacity;
    voters = reinterpret_cast<unsigned*>(places + MAX_LEVELS * capacity);
  }
};

class Search {
  const Settings& settings;
  const Tree& tree;
  Frame* const frames;
  const Workspace workspace;
  Part& part;
  Event& event;
  Track* const tracks;
  Sector sector;
  int found = 0;

  __device__ static int wholeRows(int count) { return (count + 31) & ~31; }

  __device__ Point childCentre(const Point& centre, int level, int child) const {
    Point moved;
#pragma unroll
    for (int axis = 0; axis < AXES; axis++) moved.at[axis] = centre[axis] + tree.levels[level].childOffset(axis, child);
    return moved;
  }

  // Has the listed hits vote for a box's children, and puts it on the stack unless they cannot be a track.
  __device__ bool push(int level, const Point& centre, int first, int count) {
    sector.spendStep(count);
    STAT(0, 1); STAT(1, (count + 31) / 32); STAT(10 + min(level, 5), 1);
    const Ballot box(tree, centre, tree.levels[level]);
    unsigned rings = 0;
    int votes = 0;
    for (int i = lane(); i < wholeRows(count); i += 32) {
      const Hit hit = sector.hits[workspace.places[first + min(i, count - 1)]];
      rings |= ringOf(hit);
      const unsigned children = box.children(hit);
      const unsigned voters = transposeBits(i < count ? children : 0);
      workspace.voters[first + i] = voters;
      votes += __popc(voters);
    }
    Frame& frame = frames[level];
    __syncwarp();
    if (lane() == 0) frame.centre = centre, frame.first = first, frame.count = count, frame.countedAt = found;
    frame.votes[lane()] = votes;
    __syncwarp();
    return fillsRings(rings, settings);
  }

  // Strikes out the votes of hits that tracks have taken since.
  __device__ void recount(Frame& frame) {
    const int first = frame.first;
    int votes = 0;
    STAT(8, (frame.count + 31) / 32);
    forEachRow(
        wholeRows(frame.count),
        [&](int i) {
          const float x = sector.hits[workspace.places[first + min(i, frame.count - 1)]].x;
          return make_uint2(Sector::isLive(x), workspace.voters[first + i]);
        },
        [&](int i, uint2 loaded) {
          const unsigned voters = loaded.y & ballot(loaded.x);
          workspace.voters[first + i] = voters;
          votes += __popc(voters);
        });
    if (frame.votes[lane()] > 0) frame.votes[lane()] = votes;
    __syncwarp();
    if (lane() == 0) frame.countedAt = found;
    __syncwarp();
  }

  __device__ List listVoters(const Frame& frame, int child) const {
    const int first = frame.first;
    STAT(9, (frame.count + 31) / 32);
    List list = {workspace.places + first + wholeRows(frame.count), 0};
    forEachRow(
        frame.count,
        [&](int i) { return make_uint2(workspace.places[first + i], workspace.voters[first + (i & ~31) + child]); },
        [&](int, uint2 loaded) { append(list.places, list.count, loaded.y, int(loaded.x)); });
    __syncwarp();
    return list;
  }

  __device__ bool findTrack(const Point& centre, List leaf, int threshold) {
    Follower follower(settings, sector, event.maxRadius, {tree.helixAt(centre), tree.r0});
    const int wanted = max(settings.minHits, int(threshold * WANT));
    if (!follower.follow(leaf, {leaf.places + wholeRows(leaf.count)}, wanted)) return false;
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
          const unsigned live = ballot(i < sector.count && Sector::isLive(hit.x));
          __syncwarp();
          append(sector.hits, count, live, hit);
        });
    sector.count = count;
  }

 public:
  __device__ Search(const Settings& settings, const Tree& tree, Frame* frames, Workspace workspace, Part& part,
                    Event& event, Track* tracks)
      : settings(settings),
        tree(tree),
        frames(frames),
        workspace(workspace),
        part(part),
        event(event),
        tracks(tracks),
        sector{workspace.hits, 0, part.stepsLeft} {}

  __device__ Point sectorCentre() const { return childCentre({}, 0, part.sector); }

  // Copies the sector's hits, but for those with a label if `labels` is given.
  __device__ void gather(Columns columns, const int* labels) {
    const Ballot box(tree, sectorCentre(), {tree.levels[1].half});
    const auto load = [&](int i) {
      i = part.firstHit + min(i, part.hitCount - 1);
      Hit hit = columns[i];
      if (labels && labels[i] >= 0) hit.x = notANumber();
      return hit;
    };
    Hit next = load(lane());
    for (int i = lane(); i < wholeRows(part.hitCount); i += 32) {
      Hit hit = next;
      next = load(i + 32);
      hit.phi = atan2f(hit.y, hit.x);
      const bool inside = part.sectorBits == 0 || box.children(hit);
      append(sector.hits, sector.count, ballot(i < part.hitCount && inside), hit);
    }
    __syncwarp();
  }

  // Finds the tracks in the boxes that have at least `threshold` votes.
  __device__ void pass(int threshold) {
    if (found > 0) dropTakenHits();
    if (sector.count < threshold) return;
    for (int i = lane(); i < sector.count; i += 32) workspace.places[i] = i;
    __syncwarp();

    // Level 0 stands for the sector's parent, so that there is one place where boxes are pushed.
    Point centre = sectorCentre();
    List list = {workspace.places, sector.count};
    for (int level = 0; sector.stepsLeft >= 0;) {
      if (list.count > 0 && push(level + 1, centre, list.places - workspace.places, list.count)) level++;
      list.count = 0;
      if (level == 0) return;

      Frame& frame = frames[level];
      const int votes = frame.votes[lane()];
      if (!ballot(votes >= threshold)) {
        level--;
      } else if (frame.countedAt != found) {
        recount(frame);
      } else {
        const int child = warpMax(votes << 5 | lane()) & 31;
        if (lane() == child) frame.votes[child] = 0;
        centre = childCentre(frame.centre, level, child);
        list = listVoters(frame, child);
        // A list that has stopped shrinking is probably one track. If it is not, smaller boxes may tell.
        const bool isLeaf = level + 1 == tree.leafLevel;
        const bool worthFitting = isLeaf || (level + 1 >= tree.firstFitLevel && list.count >= PURE * frame.count);
        if ((worthFitting && findTrack(centre, list, threshold)) || isLeaf) list.count = 0;
      }
    }
  }

  __device__ void finish() {
    __syncwarp();
    if (lane() > 0) return;
    part.stepsLeft = sector.stepsLeft;
    part.tracksLeft -= found;
    if (sector.stepsLeft < 0) atomicOr(&event.truncated, 1);
  }
};
