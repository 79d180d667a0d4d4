// The five-dimensional tree: its coordinates, how each level is split, and which children a hit votes for.
//
// A hit at (r, φ, z) lies on a track if φ = φ0 + asin(A r + B / r) and z = z0 + s tan λ. Over a chamber's
// radii a change of one parameter is nearly undone by the others, so boxes along those axes are mostly empty
// corners. The tree's axes are sheared about a radius r0 in the middle of the hits, which takes a tenth of
// the boxes:
//
//   AZIMUTH = φ0 + r0 (BEND + 2 OFFSET / r0²)    about the track's φ at r0
//   BEND    = A − B / r0²
//   OFFSET  = B                                  about d0
//   SLOPE   = tan λ + z0 / r0                    about z / s at r0
//   HEIGHT  = z0
#pragma once
#include "batch.cuh"

enum Axis { AZIMUTH, BEND, OFFSET, SLOPE, HEIGHT, AXES };

// A hit votes for a box that passes within this many σ.
constexpr float VOTE_SIGMAS = 2;

// A bit for each halving of each axis.
struct Split {
  static constexpr int MOST = 6;
  unsigned halvings;

  __device__ int bits(int axis) const { return __popc(halvings & ((1 << MOST) - 1) << MOST * axis); }
  __device__ int cells(int axis) const { return 1 << bits(axis); }
  // 1 / cells, made from its exponent.
  __device__ float share(int axis) const { return __int_as_float((127 - bits(axis)) << 23); }
};

struct Box {
  float centre[AXES], half[AXES];

  // A child's number holds its place along each axis, the first axis in the lowest bits.
  __device__ Box child(Split split, int number) const {
    Box child;
#pragma unroll
    for (int axis = 0; axis < AXES; number >>= split.bits(axis++)) {
      child.half[axis] = half[axis] * split.share(axis);
      child.centre[axis] =
          centre[axis] - half[axis] + (2 * (number & (split.cells(axis) - 1)) + 1) * child.half[axis];
    }
    return child;
  }
};

// How far a box's tracks spread along each axis, in σ either side of its centre.
struct Spread {
  float along[AXES];

  __device__ float total() const { return along[0] + along[1] + along[2] + along[3] + along[4]; }

  // Gives each of the halvings to the axis that is then widest. Each lane ranks one possible halving by the
  // width that it would halve. Halving a float steps its exponent, and the axis in the low bits breaks ties.
  __device__ Split split(int halvings, int mostInAzimuth) const {
    constexpr int EXPONENT = 22;
    const auto key = [&](int axis) { return (__float_as_int(along[axis]) >> 1 & ~7) + axis; };
    const auto most = [&](int axis) { return axis == AZIMUTH ? mostInAzimuth : Split::MOST; };
    const int ownAxis = lane() / Split::MOST, earlier = lane() % Split::MOST;
    int own = 0, wider = 0;
#pragma unroll
    for (int axis = 0; axis < AXES; axis++) own = axis == ownAxis ? key(axis) - (earlier << EXPONENT) : own;
#pragma unroll
    for (int axis = 0; axis < AXES; axis++)
      wider += min(max(-((own - key(axis)) >> EXPONENT), 0), most(axis));
    return {lanesWhere(ownAxis < AXES && earlier < most(ownAxis) && wider < halvings)};
  }
};

// Within 5e-5, for |x| ≤ 1.
__device__ inline float quickAsin(float x) {
  const float t = fabsf(x);
  return copysignf(PI / 2 - root(1 - t) * (PI / 2 + t * (-0.21330162f + t * (0.07798258f - t * 0.02164237f))),
                   x);
}

// sin(x) / x within 2e-4, for |x| ≤ π / 2.
__device__ inline float quickSinc(float x) { return 1 + x * x * (-0.16605f + x * x * 0.00761f); }

// The bits of those among `cells` unit cells that the interval touches, `width` bits to a cell.
__device__ inline unsigned cellsTouched(float centre, float reach, float cells, int width) {
  const auto bit = [&](float cell) {
    return __funnelshift_lc(0, 1, width * __float2uint_rz(fminf(cell, cells)));
  };
  return bit(centre + reach + 1) - bit(centre - reach);
}

// The tree's coordinates for one event.
struct Space {
  const Settings& settings;
  float inner, outer;  // Most hits lie between these radii.
  float r0, perR0;

  __device__ Space(const Settings& settings, const Event& event) : settings(settings) {
    const float mean = event.logRadiusSum * inverse(event.offAxisHits);
    const float deviation = root(fmaxf(event.logRadiusSquares * inverse(event.offAxisHits) - mean * mean, 0));
    const float middle = exp2f(mean * LOG_RADIUS_UNIT - 32),
                ratio = exp2f(1.2f * deviation * LOG_RADIUS_UNIT);
    inner = middle * inverse(ratio);
    outer = fminf(middle * ratio, event.maxRadius);
    r0 = 1.25f * middle;
    perR0 = inverse(r0);
  }

  // Holds every track within the search's reach. A, B and the arc all stretch for one both bent and
  // displaced.
  __device__ Box whole() const {
    const float stretch = inverse(fmaxf(1 - settings.maxCurvature * settings.maxD0, 0.5f));
    const float offset = settings.maxD0 * (1 + stretch) / 2;
    const float height = settings.maxZ0 + settings.maxTanLambda * settings.maxD0 / 2;
    return {{},
            {PI, settings.maxCurvature * stretch / 2 + offset * square(perR0), offset,
             settings.maxTanLambda * root(stretch) + (height + settings.sigmaZ) * perR0, height}};
  }

  __device__ float a(const float (&point)[AXES]) const { return point[BEND] + point[OFFSET] * square(perR0); }
  __device__ float phi0(const Box& box) const {
    return box.centre[AZIMUTH] - r0 * box.centre[BEND] - 2 * perR0 * box.centre[OFFSET];
  }

  // The shear puts corners in `whole` that hold only tracks below ptMin.
  __device__ bool isTooBent(const Box& box) const {
    const float least = fmaxf(fabsf(a(box.centre)) - a(box.half), 0);
    const float offset = (a(box.centre) < 0 ? -box.centre[OFFSET] : box.centre[OFFSET]) - box.half[OFFSET];
    return 4 * least * least > square(settings.maxCurvature) * (1 - 4 * least * offset);
  }

  __device__ Helix helixAt(const Box& box) const {
    return {Circle::scaled(-__sinf(phi0(box)), __cosf(phi0(box)), a(box.centre), box.centre[OFFSET]),
            box.centre[HEIGHT], box.centre[SLOPE] - box.centre[HEIGHT] * perR0};
  }

  // The shear suits stiff tracks. Where they turn far, bend and offset weigh more, and move the arc and so z
  // too.
  __device__ Spread spreadOf(const Box& box) const {
    const float sine = fminf(
        fabsf(a(box.centre) * outer + box.centre[OFFSET] * inverse(outer)) + a(box.half) * outer / 2, 0.9f);
    const float rate = inverseRoot(1 - sine * sine);
    const float perXY = inverse(settings.sigmaXY), perZ = inverse(settings.sigmaZ);
    const float inZ =
        2 * (fabsf(box.centre[SLOPE]) + box.half[SLOPE] / 2) * outer * sine * rate * (1.0f / 3) * perZ;
    const float offsetLever = inverse(outer) + outer * square(perR0);
    const float bend = (inner * fabsf(r0 - inner) + outer * fabsf(rate * outer - r0)) * perXY + inZ * outer;
    const float offset =
        (square(1 - inner * perR0) + outer * (rate * offsetLever - 2 * perR0)) * perXY + inZ * offsetLever;
    const float middle = (inner + outer) / 2;
    return {{box.half[AZIMUTH] * middle * perXY, box.half[BEND] * bend / 2, box.half[OFFSET] * offset / 2,
             box.half[SLOPE] * middle * perZ, box.half[HEIGHT] * (outer - inner) / 2 * perR0 * perZ}};
  }
};

// A box and its children, held in registers while hits vote.
class Ballot {
  float phi0, bend, offset, slope, height, r0, perR0;
  float half[AXES], childHalf[AXES];
  Resolution tolerance;
  int cells[AXES], circleCells;
  unsigned everyLine;  // Repeats a mask of circle cells for each line cell.

 public:
  // Three copies of the azimuth's cells must fit in a mask.
  static constexpr int MOST_AZIMUTH_HALVINGS = 3;

  __device__ Ballot(const Space& space, const Box& box, Split split)
      : phi0(space.phi0(box)),
        bend(box.centre[BEND]),
        offset(box.centre[OFFSET]),
        slope(box.centre[SLOPE]),
        height(box.centre[HEIGHT]),
        r0(space.r0),
        perR0(space.perR0),
        tolerance{VOTE_SIGMAS * space.settings.sigmaXY, VOTE_SIGMAS * space.settings.sigmaZ} {
#pragma unroll
    for (int axis = 0; axis < AXES; axis++) {
      cells[axis] = split.cells(axis);
      half[axis] = box.half[axis];
      childHalf[axis] = half[axis] * split.share(axis);
    }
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
    const float low = clamp(sine - reach, -1, 1), high = clamp(sine + reach, -1, 1),
                middle = (low + high) / 2;
    const float lowAngle = quickAsin(low), highAngle = quickAsin(high), chord = (lowAngle + highAngle) / 2;
    const float bulge = quickAsin(middle) - chord, span = high - low;
    const float rate = fmaxf((highAngle - lowAngle) * inverse(span + 1e-6f), 1);
    const float slack = 0.6f * fabsf(bulge) + 0.03f * span * span * span + tolerance.xy * perR * rate + 1e-4f;
    const float angle = chord + bulge / 2 + rate * (sine - middle);
    const unsigned circles =
        azimuthCells(hit.phi - phi0 - angle, r0 - rate * r, 2 * perR0 - rate * offsetLever, slack);

    // The arc is r × angle / sine: exact for a track from the axis, and near enough a line in s for the
    // others.
    const float longest = quickSinc(fmaxf(-lowAngle, highAngle));
    const float shortest = quickSinc(fmaxf(fmaxf(lowAngle, -highAngle), 0));
    const unsigned lines =
        slopeCells(hit.z, perR * (shortest + longest) / 2, perR * (shortest - longest) / 2);

    const bool reached = fabsf(sine) - reach <= 1 + tolerance.xy * perR;
    return reached ? circles * everyLine & lines : 0;
  }

 private:
  // `azimuth` is where the hit puts the track, from the box's centre; it moves with the two other axes.
  __device__ unsigned azimuthCells(float azimuth, float perBend, float perOffset, float slack) const {
    const int count = cells[AZIMUTH];
    const float scale = inverse(2 * childHalf[AZIMUTH]);
    const float bendStep = perBend * 2 * childHalf[BEND];
    const float offsetStep = perOffset * 2 * childHalf[OFFSET];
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
    const float scale = inverse(2 * childHalf[SLOPE]), halfStep = childHalf[HEIGHT];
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
