// Turns the transforms of images into centred spectra in one pass. A real image's transform holds only
// the columns up to width / 2. The others mirror them, so each value is worked out once and stored twice.
#include "rows.cuh"

// instantiate: spectrum<float2, float>
// instantiate: spectrum<double2, double>

enum Scale { LOG, MAGNITUDE, POWER };

// Where fftshift puts frequency k.
__device__ long long centred(long long k, long long length) {
  const long long place = k + (length >> 1);
  return place < length ? place : place - length;
}

template <class Complex, class Real>
__global__ void spectrum(const Complex* __restrict__ in, Real* __restrict__ out, Rows rows, Divisor height,
                         long long width, Scale scale) {
  if (rows.row() >= rows.count) return;
  const long long top = height.divide(rows.row()) * height.value;
  const long long k = rows.row() - top;
  Real* const line = out + (top + centred(k, height.value)) * width;
  Real* const mirrorCentre =
      out + (top + centred(negated(k, height.value), height.value)) * width + (width >> 1);

  rows.forEach(in, [&](long long column, Complex z) {
    Real value = scale == POWER ? z.x * z.x + z.y * z.y : hypot(z.x, z.y);
    if (scale == LOG) value = log1p(value);
    line[centred(column, width)] = value;
    if (column > 0 && column <= width - rows.columns) mirrorCentre[-column] = value;
  });
}
