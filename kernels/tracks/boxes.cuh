// The five-dimensional tree: its coordinates, how each level is split, and which children a hit votes for.
//
// A hit at (r, φ, z) lies on a track if φ = φ0 + asin(A r + B / r) and z = z0 + s tan λ. Over a chamber's radii
// a change of one parameter is nearly undone by the others, so boxes along those axes are mostly empty corners.
// The tree's axes are sheared about a radius r0 in the middle of the hits, which takes a tenth of the boxes:
//
//   AZIMUTH = φ0 + r0 (BEND + 2 OFFSET / r0²)    about the track's φ at r0
//   BEND    = A − B / r0²
//   OFFSET  = B                                  about d0
//   SLOPE   = tan λ + z0 / r0                    about z / s at r0
//   HEIGHT  = z0
#pragma once
#include "batch.cuh"

#ifndef LEAF_SIGMAS
#define LEAF_SIGMAS 24
#endif
#ifndef TRY_SIGMAS
#define TRY_SIGMAS 100
#endif
#ifndef R0
#define R0 1.15f
#endif
#ifndef COUPLE
#define COUPLE 0.1f
#endif

enum Axis { AZIMUTH, BEND, OFFSET, SLOPE, HEIGHT, AXES };

// As in lib/hough/tracks/records.js. Level 0 is the whole search, and level 1 a sector of it.
constexpr int MAX_LEVELS = 10;

// A hit votes for a box that passes within this many σ.
constexpr float VOTE_SIGMAS = 2;

struct Point {
  float at[AXES];

  __device__ float operator[](int axis) const { return at[axis]; }
};

// The size of a level's boxes, and how many times each axis is halved for their children.
struct Level {
  Point half;
  int halvings[AXES];

  // A child's number holds its place along each axis, the first axis in the lowest bits.
  __device__ float childOffset(int axis, int child) const {
    for (int before = 0; before < axis; before++) child >>= halvings[before];
    const int cells = 1 << halvings[axis];
    return half[axis] * ((2 * (child & (cells - 1)) + 1) * inverse(cells) - 1);
  }
};

// Within 5e-5, for |x| ≤ 1.
__device__ inline float quickAsin(float x) {
  const float t = fabsf(x);
  return copysignf(PI / 2 - root(1 - t) * (PI / 2 + t * (-0.21330162f + t * (0.07798258f - t * 0.02164237f))), x);
}

// sin(x) / x within 2e-4, for |x| ≤ π / 2.
__device__ inline float quickSinc(float x) { return 1 + x * x * (-0.16605f + x * x * 0.00761f); }

// The bits of those among `cells` unit cells that the interval touches, `width` bits to a cell.
__device__ inline unsigned cellsTouched(float centre, float reach, float cells, int width) {
  const auto bit = [&](float cell) { return __funnelshift_lc(0, 1, width * __float2uint_rz(fminf(cell, cells))); };
  return bit(centre + reach + 1) - bit(centre - reach);
}

struct Tree {
  Level levels[MAX_LEVELS];
  int firstFitLevel, leafLevel;
  float r0, perR0;
  Resolution tolerance;

  // Gives each halving to the axis where it thins a box's road through the chamber the most.
  __device__ void plan(const Settings& settings, const Event& event, const Part& part) {
    const float mean = event.logRadiusSum * inverse(part.hitCount);
    const float spread = root(fmaxf(event.logRadiusSquares * inverse(part.hitCount) - mean * mean, 0));
    const float middle = exp2f(mean * LOG_RADIUS_UNIT - 32), ratio = exp2f(1.6f * spread * LOG_RADIUS_UNIT);
    const float inner = middle * inverse(ratio), outer = fminf(middle * ratio, event.maxRadius);
    r0 = R0 * middle;
    perR0 = inverse(r0);
    tolerance = {VOTE_SIGMAS * settings.sigmaXY, VOTE_SIGMAS * settings.sigmaZ};

    // A, B and the arc length all stretch for a track that is both bent and displaced.
    const float stretch = inverse(fmaxf(1 - settings.maxCurvature * settings.maxD0, 0.5f));
    const float maxB = settings.maxD0 * (1 + stretch) / 2, maxSlope = settings.maxTanLambda * root(stretch);
    const float maxHeight = settings.maxZ0 + settings.maxTanLambda * settings.maxD0 / 2;
    Point half = {{PI, settings.maxCurvature * stretch / 2 + maxB * square(perR0), maxB,
                   maxSlope + maxHeight * perR0 + tolerance.z * perR0, maxHeight}};

    // How many cm a track moves for a unit of each axis. Bending also moves it in z, by lengthening the arc.
    const float lever[AXES] = {middle, 0.4f * middle * (outer - inner), 0.15f, middle,
                               0.3f * (outer - inner) * perR0};
    const float bendLeverZ = COUPLE * square(middle) * fminf(maxSlope, 1) * fminf(half[BEND] * outer, 1);

    firstFitLevel = MAX_LEVELS - 1;
    for (int level = 0;; level++) {
      Level next = {half};
      for (int left = level == 0 ? part.sectorBits : 5; left > 0; left--) {
        float width[AXES];
#pragma unroll
        for (int axis = 0; axis < AXES; axis++) width[axis] = half[axis] * lever[axis];
        const float widthZ = half[BEND] * bendLeverZ;
        const float perXY = inverse(width[AZIMUTH] + width[BEND] + width[OFFSET] + tolerance.xy);
        const float perZ = inverse(width[SLOPE] + width[HEIGHT] + widthZ + tolerance.z);
        // Three copies of the azimuth's cells must fit in a mask.
        const float gain[AXES] = {level > 0 && next.halvings[AZIMUTH] == 3 ? -1 : width[AZIMUTH] * perXY,
                                  width[BEND] * perXY + widthZ * perZ, width[OFFSET] * perXY,
                                  width[SLOPE] * perZ,
                                  width[HEIGHT] * perZ};
        int best = BEND;
        float most = gain[BEND];
#pragma unroll
        for (int axis = 0; axis < AXES; axis++)
          if (gain[axis] > most) most = gain[axis], best = axis;
#pragma unroll
        for (int axis = 0; axis < AXES; axis++)
          if (axis == best) half.at[axis] /= 2, next.halvings[axis]++;
      }
      levels[level] = next;

      const float roadXY = half[AZIMUTH] * lever[AZIMUTH] + half[BEND] * lever[BEND] + half[OFFSET] * lever[OFFSET];
      const float roadZ = half[SLOPE] * lever[SLOPE] + half[HEIGHT] * lever[HEIGHT];
      const float sigmas = 2 * root(roadXY * roadZ * inverse(settings.sigmaXY * settings.sigmaZ));
      leafLevel = level + 1;
      if (level > 0 && sigmas < TRY_SIGMAS) firstFitLevel = min(firstFitLevel, leafLevel);
      if ((level > 0 && sigmas < LEAF_SIGMAS) || leafLevel == MAX_LEVELS - 1) return;
    }
  }

  __device__ float phi0(const Point& point) const {
    return point[AZIMUTH] - r0 * point[BEND] - 2 * perR0 * point[OFFSET];
  }

  __device__ Helix helixAt(const Point& point) const {
    const float phi = phi0(point), a = point[BEND] + point[OFFSET] * square(perR0);
    return {Circle::scaled(-__sinf(phi), __cosf(phi), a, point[OFFSET]), point[HEIGHT],
            point[SLOPE] - point[HEIGHT] * perR0};
  }
};

// A box and its children, held in registers while hits vote.
class Ballot {
  float phi0, bend, offset, slope, height, r0, perR0;
  Point half;
  Resolution tolerance;
  int cells[AXES], circleCells;
  unsigned everyLine;  // Repeats a mask of circle cells for each line cell.

 public:
  __device__ Ballot(const Tree& tree, const Point& centre, const Level& level)
      : phi0(tree.phi0(centre)),
        bend(centre[BEND]),
        offset(centre[OFFSET]),
        slope(centre[SLOPE]),
        height(centre[HEIGHT]),
        r0(tree.r0),
        perR0(tree.perR0),
        half(level.half),
        tolerance(tree.tolerance) {
#pragma unroll
    for (int axis = 0; axis < AXES; axis++) cells[axis] = 1 << level.halvings[axis];
    circleCells = cells[AZIMUTH] * cells[BEND] * cells[OFFSET];
    everyLine = 1;
    for (int shift = circleCells; shift < 32; shift *= 2) everyLine |= everyLine << shift;
  }

  // The mask of the children that hold a track through the hit.
  __device__ unsigned children(const Hit& hit) const {
    const float perR = inverseRoot(hit.radius2()), r = hit.radius2() * perR;
    const float offsetLever = perR + r * square(perR0);

    // Over the box, the angle φ − φ0 stays within `slack` of a line in its sine.
    const float sine = bend * r + offset * offsetLever, reach = half[BEND] * r + half[OFFSET] * offsetLever;
    const float low = clamp(sine - reach, -1, 1), high = clamp(sine + reach, -1, 1), middle = (low + high) / 2;
    const float lowAngle = quickAsin(low), highAngle = quickAsin(high), chord = (lowAngle + highAngle) / 2;
    const float bulge = quickAsin(middle) - chord, span = high - low;
    const float rate = fmaxf((highAngle - lowAngle) * inverse(span + 1e-6f), 1);
    const float slack = 0.6f * fabsf(bulge) + 0.03f * span * span * span + tolerance.xy * perR * rate + 1e-4f;
    const float angle = chord + bulge / 2 + rate * (sine - middle);
    const unsigned circles = azimuthCells(hit.phi - phi0 - angle, r0 - rate * r, 2 * perR0 - rate * offsetLever, slack);

    // The arc is r × angle / sine: exact for a track from the axis, and near enough a line in s for the others.
    const float longest = quickSinc(fmaxf(-lowAngle, highAngle));
    const float shortest = quickSinc(fmaxf(fmaxf(lowAngle, -highAngle), 0));
    const unsigned lines = slopeCells(hit.z, perR * (shortest + longest) / 2, perR * (shortest - longest) / 2);

    const bool reached = fabsf(sine) - reach <= 1 + tolerance.xy * perR;
    return reached ? circles * everyLine & lines : 0;
  }

 private:
  // `azimuth` is where the hit puts the track, from the box's centre; it moves with the two other axes.
  __device__ unsigned azimuthCells(float azimuth, float perBend, float perOffset, float slack) const {
    const int count = cells[AZIMUTH];
    const float scale = count * inverse(2 * half[AZIMUTH]);
    const float bendStep = perBend * (2 * half[BEND] * inverse(cells[BEND]));
    const float offsetStep = perOffset * (2 * half[OFFSET] * inverse(cells[OFFSET]));
    const float reach = slack + (fabsf(bendStep) + fabsf(offsetStep)) / 2;
    const bool wholeTurn = half[AZIMUTH] == PI;
    const bool everywhere = reach > (wholeTurn ? PI : PI - half[AZIMUTH]);
    const unsigned all = (1u << count) - 1;
    azimuth -= (bendStep * (cells[BEND] - 1) + offsetStep * (cells[OFFSET] - 1)) / 2;

    unsigned mask = 0;
    int place = 0;
#pragma unroll 1
    for (int i = 0; i < cells[OFFSET]; i++) {
#pragma unroll 1
      for (int j = 0; j < cells[BEND]; j++, place += count) {
        float centre = azimuth + i * offsetStep + j * bendStep;
        centre -= 2 * PI * rintf(centre * (0.5f / PI));
        // The cells sit between two copies of themselves, which catch what crosses ±π.
        const unsigned touched = cellsTouched(centre * scale + 1.5f * count, reach * scale, 3 * count, 1);
        mask |= (((wholeTurn ? touched | touched >> 2 * count : 0) | touched >> count) & all) << place;
      }
    }
    return everywhere ? ALL_LANES >> (32 - place) : mask;
  }

  // 1 / s is `perArc`, give or take `arcSlack`.
  __device__ unsigned slopeCells(float z, float perArc, float arcSlack) const {
    const int count = cells[SLOPE];
    const float scale = count * inverse(2 * half[SLOPE]), halfStep = half[HEIGHT] * inverse(cells[HEIGHT]);
    const float slack = halfStep * (fabsf(perArc - perR0) + arcSlack) + tolerance.z * perArc;
    float z0 = height - half[HEIGHT] + halfStep;

    unsigned mask = 0;
#pragma unroll 1
    for (int i = 0; i < cells[HEIGHT]; i++, z0 += 2 * halfStep) {
      const float centre = (z - z0) * perArc + z0 * perR0 - slope + half[SLOPE];
      mask |= cellsTouched(centre * scale, (slack + fabsf(z - z0) * arcSlack) * scale, count, circleCells)
 << i * count * circleCells;
    }
    return mask;
  }
};
