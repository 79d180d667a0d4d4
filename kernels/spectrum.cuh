// What the two spectrum kernels share.
#pragma once
#include "rows.cuh"

enum Scale { LOG, MAGNITUDE, POWER };

// hypot, since the square of a magnitude that fits a float may not.
template <class Real>
__device__ Real scaled(Real re, Real im, Scale scale) {
  if (scale == POWER) return re * re + im * im;
  const Real magnitude = hypot(re, im);
  return scale == LOG ? log1p(magnitude) : magnitude;
}

// Where fftshift puts frequency k.
__device__ inline long long centred(long long k, long long length) {
  const long long place = k + (length >> 1);
  return place < length ? place : place - length;
}
