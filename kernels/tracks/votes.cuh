// Which of a box's children a hit votes for: intervals in polar coordinates, combined into a mask of 32 bits.
#pragma once
#include "boxes.cuh"

// A hit votes for a box that passes within this many σ.
constexpr float VOTE_SIGMAS = 2;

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

    // The arc is r × angle / sine: exact for a track from the axis, and nearly linear in s for the others.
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
