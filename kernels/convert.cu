// Converts between any two dtypes. One kernel branches on the formats, the same way in every thread,
// where a template would have 169 instances. A thread takes several elements through each step, which
// spreads the cost of the branches and keeps enough loads in flight.
constexpr int BLOCK = 256;
constexpr int PER_THREAD = 8;

enum Kind : unsigned char { SIGNED, UNSIGNED, FLOAT, COMPLEX };

struct Format {
  Kind kind;
  unsigned char width;  // Of the number in bytes, or of each part of a complex one.
};

using Bits = unsigned long long;

template <class Step>
__device__ void forEach(Step step) {
#pragma unroll
  for (int i = 0; i < PER_THREAD; i++) step(i);
}

// Takes the first of every `parts` words. `remaining` counts the elements from `first` to the end.
template <class Word>
__device__ void load(const void* in, long long first, int remaining, int parts, Bits* bits) {
  const Word* source = static_cast<const Word*>(in) + first * parts;
  forEach([&](int i) { bits[i] = i * BLOCK < remaining ? source[i * BLOCK * parts] : 0; });
}

// A Word of two parts gets 0 as its second.
template <class Word, class Part = Word>
__device__ void store(void* out, long long first, int remaining, const Bits* bits) {
  Word* target = static_cast<Word*>(out) + first;
  forEach([&](int i) {
    if (i * BLOCK < remaining) target[i * BLOCK] = Word{Part(bits[i])};
  });
}

__device__ float halfToFloat(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

__device__ unsigned short doubleToHalf(double value) {
  unsigned short bits;
  asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(value));
  return bits;
}

// A double holds every value exactly, but for 64-bit integers. Those go straight to a float where that
// is the goal, since rounding twice can give another result.
__device__ void decode(const Bits* bits, Format from, bool toSingle, double* values) {
  if (from.kind == SIGNED) {
    if (toSingle)
      forEach([&](int i) { values[i] = float((long long)bits[i]); });
    else
      forEach([&](int i) { values[i] = (long long)bits[i]; });
  } else if (from.kind == UNSIGNED) {
    if (toSingle)
      forEach([&](int i) { values[i] = float(bits[i]); });
    else
      forEach([&](int i) { values[i] = bits[i]; });
  } else if (from.width == 2) {
    forEach([&](int i) { values[i] = halfToFloat(bits[i]); });
  } else if (from.width == 4) {
    forEach([&](int i) { values[i] = __uint_as_float(bits[i]); });
  } else {
    forEach([&](int i) { values[i] = __longlong_as_double(bits[i]); });
  }
}

// Integers are cut towards zero and held to their range, and NaN becomes 0.
__device__ void encode(const double* values, Format to, Bits* bits) {
  const Bits ones = ~0ull >> (64 - 8 * to.width);
  if (to.kind == SIGNED) {
    const long long most = ones >> 1;
    forEach(
        [&](int i) { bits[i] = isnan(values[i]) ? 0 : max(min(__double2ll_rz(values[i]), most), ~most); });
  } else if (to.kind == UNSIGNED) {
    forEach([&](int i) { bits[i] = isnan(values[i]) ? 0 : min(__double2ull_rz(values[i]), ones); });
  } else if (to.width == 2) {
    forEach([&](int i) { bits[i] = doubleToHalf(values[i]); });
  } else if (to.width == 4) {
    forEach([&](int i) { bits[i] = __float_as_uint(values[i]); });
  } else {
    forEach([&](int i) { bits[i] = __double_as_longlong(values[i]); });
  }
}

// Reads only the real part of a complex number, and writes 0 as the imaginary one: from complex to
// complex, pass the parts as floats. `scale` applies unless both are integers. `out` may be `in`.
__global__ void convert(const void* in, Format from, void* out, Format to, long long count, double scale) {
  const long long first = (long long)blockIdx.x * BLOCK * PER_THREAD + threadIdx.x;
  const int remaining = min(count - first, (long long)BLOCK * PER_THREAD);

  Bits bits[PER_THREAD];
  const int parts = from.kind == COMPLEX ? 2 : 1;
  if (from.width == 1)
    load<unsigned char>(in, first, remaining, 1, bits);
  else if (from.width == 2)
    load<unsigned short>(in, first, remaining, 1, bits);
  else if (from.width == 4)
    load<unsigned>(in, first, remaining, parts, bits);
  else
    load<Bits>(in, first, remaining, parts, bits);
  if (from.kind == SIGNED) {
    const int spare = 64 - 8 * from.width;
    forEach([&](int i) { bits[i] = (long long)(bits[i] << spare) >> spare; });
  }

  if (from.kind >= FLOAT || to.kind >= FLOAT) {
    double values[PER_THREAD];
    decode(bits, from, to.width == 4, values);
    if (scale != 1) forEach([&](int i) { values[i] *= scale; });
    encode(values, to, bits);
  }

  if (to.kind == COMPLEX && to.width == 4)
    store<uint2, unsigned>(out, first, remaining, bits);
  else if (to.kind == COMPLEX)
    store<ulonglong2, Bits>(out, first, remaining, bits);
  else if (to.width == 1)
    store<unsigned char>(out, first, remaining, bits);
  else if (to.width == 2)
    store<unsigned short>(out, first, remaining, bits);
  else if (to.width == 4)
    store<unsigned>(out, first, remaining, bits);
  else
    store<Bits>(out, first, remaining, bits);
}
