// Colour to grey, and a Gaussian blur, both in OpenCV's fixed-point arithmetic.

constexpr unsigned RED = 9798, GREEN = 19235, BLUE = 3735;

// A thread takes four pixels, a block's width apart, to keep several loads in flight.
__global__ void toGrey(const unsigned char* __restrict__ colour, unsigned char* __restrict__ grey,
                       unsigned pixels, unsigned channels, bool blueFirst) {
  const unsigned first = blueFirst ? BLUE : RED, third = blueFirst ? RED : BLUE;
  const unsigned start = blockIdx.x * blockDim.x * 4 + threadIdx.x;
  unsigned sums[4];
  for (int k = 0; k < 4; k++) {
    const unsigned char* pixel = colour + min(start + k * blockDim.x, pixels - 1) * channels;
    sums[k] = first * pixel[0] + GREEN * pixel[1] + third * pixel[2];
  }
  for (int k = 0; k < 4; k++) {
    if (start + k * blockDim.x < pixels) grey[start + k * blockDim.x] = (sums[k] + (1 << 14)) >> 15;
  }
}

// Reflects about the first and last pixels, which are not repeated.
__device__ inline int reflect(int index, int length) {
  const int period = max(2 * length - 2, 1);
  index = abs(index) % period;
  return min(index, period - index);
}

// `weights` runs from the centre outwards, and the whole bell sums to 256.
template <class T>
__device__ inline unsigned weightedSum(const T* line, int stride, int length, int centre,
                                       const unsigned short* weights, int radius) {
  const T *before = line + centre * stride, *after = before;
  unsigned sum = weights[0] * *before;
  if (centre >= radius && centre + radius < length) {
    for (int k = 1; k <= radius; k++) sum += weights[k] * (*(before -= stride) + *(after += stride));
  } else {
#pragma unroll 1
    for (int k = 1; k <= radius; k++) {
      sum += weights[k] *
             (line[reflect(centre - k, length) * stride] + line[reflect(centre + k, length) * stride]);
    }
  }
  return sum;
}

__global__ void blurRows(const unsigned char* __restrict__ in, unsigned short* __restrict__ out, int width,
                         int height, const unsigned short* __restrict__ weights, int radius) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < width && y < height) out[y * width + x] = weightedSum(in + y * width, 1, width, x, weights, radius);
}

__global__ void blurColumns(const unsigned short* __restrict__ in, unsigned char* __restrict__ out, int width,
                            int height, const unsigned short* __restrict__ weights, int radius) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  out[y * width + x] = (weightedSum(in + x, width, height, y, weights, radius) + (1 << 15)) >> 16;
}
