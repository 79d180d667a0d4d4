// A helix, and how far a hit lies from it. Lengths are in cm.
#pragma once

constexpr float PI = 3.14159265f;

// A hit belongs to a track below this χ², which keeps 99.9% of the true ones.
constexpr float MAX_CHI2 = 14;

__device__ inline float notANumber() { return __int_as_float(0x7fffffff); }

__device__ inline float square(float x) { return x * x; }

// One instruction each, good to the last bit or two.
__device__ inline float inverse(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

__device__ inline float inverseRoot(float x) {
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

__device__ inline float root(float x) {
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

__device__ inline float clamp(float x, float low, float high) { return fminf(fmaxf(x, low), high); }

// atan2 without its branches and division, by the polynomial of Abramowitz and Stegun 4.4.49. Not a number at
// 0, 0.
__device__ inline float angleOf(float y, float x) {
  const bool steep = fabsf(y) > fabsf(x);
  const float t = fabsf((steep ? x : y) * inverse(steep ? y : x)), w = t * t;
  const float tail =
      0.1065626393f + w * (-0.07528964f + w * (0.0429096138f + w * (-0.0161657367f + w * 0.0028662257f)));
  float angle = t + t * w * (-0.3333314528f + w * (0.1999355085f + w * (-0.1420889944f + w * tail)));
  if (steep) angle = PI / 2 - angle;
  return copysignf(x < 0 ? PI - angle : angle, y);
}

struct alignas(16) Hit {
  float x, y, z;
  float phi;  // Set for the search alone.

  __device__ float radius2() const { return x * x + y * y; }
};

// The Riemann plane nx x + ny y = a r² + b, scaled so that nx² + ny² − 4ab = 1. The difference of the two
// sides is then a distance, a is half the curvature, and a straight line is no special case.
struct Circle {
  float nx, ny, a, b;

  // Not a number where the plane misses the sphere.
  __device__ static Circle scaled(float nx, float ny, float a, float b) {
    const float scale = inverseRoot(nx * nx + ny * ny - 4 * a * b);
    return {nx * scale, ny * scale, a * scale, b * scale};
  }

  // Along the track's first direction and to the left of it, both times |n|.
  __device__ float ahead(const Hit& hit) const { return ny * hit.x - nx * hit.y; }
  __device__ float left(const Hit& hit) const { return nx * hit.x + ny * hit.y; }

  __device__ float distance(const Hit& hit) const { return left(hit) - a * hit.radius2() - b; }
  __device__ float norm2() const { return nx * nx + ny * ny; }
  __device__ float curvature() const { return 2 * a; }
  __device__ float phi0() const { return angleOf(-nx, ny); }
  __device__ float d0() const { return 2 * b * inverse(1 + root(norm2())); }
};

struct Helix {
  Circle circle;
  float z0, tanLambda;
};

struct Resolution {
  float xy, z;
};

// Where a hit lies beside a helix.
struct Residual {
  float arc;  // From the perigee. Not a number behind a track that never comes round.
  float xy, z;
};

// Measures hits against one helix.
class Ruler {
  float curvature, perCurvature, fullTurn;

 public:
  const Helix helix;
  float weightXY, weightZ;

  // A track that turns back inside `chamberRadius` is followed for one whole turn.
  __device__ Ruler(const Helix& helix, Resolution sigma, float chamberRadius) : helix(helix) {
    const float bend = fmaxf(fabsf(helix.circle.curvature()), 1e-12f);
    curvature = copysignf(bend, helix.circle.a);
    perCurvature = inverse(curvature);
    const bool curls = 1 + root(helix.circle.norm2()) < 1.02f * bend * chamberRadius;
    fullTurn = curls ? 2 * PI * fabsf(perCurvature) : notANumber();
    weightXY = inverse(square(sigma.xy));
    // An error along the arc is an error in z too.
    weightZ = inverse(square(sigma.z) + square(helix.tanLambda * sigma.xy));
  }

  __device__ Residual measure(const Hit& hit) const {
    const Circle& circle = helix.circle;
    float arc = angleOf(curvature * circle.ahead(hit), circle.norm2() - curvature * circle.left(hit));
    arc *= perCurvature;
    if (arc < 0) arc += fullTurn;
    return {arc, circle.distance(hit), hit.z - helix.z0 - helix.tanLambda * arc};
  }

  __device__ float chi2(const Residual& residual) const {
    return square(residual.xy) * weightXY + square(residual.z) * weightZ;
  }
};
