// The five-dimensional tree: its coordinates, and how each box is split.
//
// With the circle v = A r² + B, a hit at (r, φ, z) is on a track if φ = φ0 + asin(A r + B / r) and
// z = z0 + s tan λ. Over a chamber's radii the others nearly undo a change of one parameter, so it takes many
// boxes along those axes to cover few distinct tracks. The tree's axes are sheared about a radius r0 in the
// middle of the hits:
//
//   AZIMUTH = φ0 + r0 (BEND + 2 OFFSET / r0²)    about the track's φ at r0
//   BEND    = A − B / r0²
//   OFFSET  = B                                  about d0
//   SLOPE   = tan λ + z0 / r0                    about z / s at r0
//   HEIGHT  = z0
#pragma once
#include "batch.cuh"

enum Axis { AZIMUTH, BEND, OFFSET, SLOPE, HEIGHT, AXES };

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

// The tree's coordinates for one event.
struct Space {
  const Settings& settings;
  float inner, outer;  // Most hits lie between these radii.
  float r0, perR0;

  __device__ Space(const Settings& settings, const Event& event) : settings(settings) {
    const float mean = event.logRadiusSum * inverse(event.offAxisHits);
    const float deviation = root(fmaxf(event.logRadiusSquares * inverse(event.offAxisHits) - mean * mean, 0));
    const float middle = exp2f(mean * LOG_RADIUS_UNIT - LOG_RADIUS_BIAS);
    const float ratio = exp2f(1.2f * deviation * LOG_RADIUS_UNIT);
    inner = middle * inverse(ratio);
    outer = fminf(middle * ratio, event.maxRadius);
    // Outer hits have the longer levers, so the best r0 is beyond the middle.
    r0 = 1.25f * middle;
    perR0 = inverse(r0);
  }

  // Holds every track in the search's reach. A, B and the arc stretch for one both bent and displaced.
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

  // An estimate, from the inner and outer radii, which steers the search and decides no vote. The shear suits
  // stiff tracks: where they turn far, bend and offset weigh more, and move the arc and so z too.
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
