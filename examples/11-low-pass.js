'use strict';

// Takes the fine detail out of a stack of odd-sized images. The quadrant swap puts frequency 0 at the
// centre, so that the filter is a disc; at odd sizes only the inverse swap puts it back.

const assert = require('node:assert');
const cuda = require('napi-cuda');

const { fft, ifft, swapQuadrants } = cuda.fft;

const [count, height, width] = [4, 101, 135];

const source = `
  __global__ void keepDisc(float2* spectra, int height, int width, float radius) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
    if (x < width && hypotf(x - width / 2, y - height / 2) > radius) {
      spectra[(blockIdx.z * height + y) * width + x] = make_float2(0, 0);
    }
  }`;

/** A stack of waves: `cycles` across the first image, and one more across each that follows. */
function waves(cycles) {
  return Float32Array.from({ length: count * height * width }, (_, i) => {
    const [image, y, x] = [Math.floor(i / width / height), Math.floor(i / width) % height, i % width];
    return Math.sin(2 * Math.PI * (((cycles + image) * x) / width + (2 * y) / height));
  });
}

async function main() {
  const keepDisc = (await cuda.compile(source)).getFunction('keepDisc');
  const [coarse, fine] = [waves(3), waves(40)];
  const mixed = coarse.map((value, i) => value + fine[i]);
  const stack = cuda.toDevice(mixed, { shape: [count, height, width] });

  const axes = [-2, -1];
  const centred = swapQuadrants(fft(stack, { axes }));
  keepDisc.launchKernel([Math.ceil(width / 64), height, count], 64, [centred, height, width, 12]);
  const filtered = await ifft(swapQuadrants(centred, { inverse: true }), { axes })
    .astype('float32')
    .read();

  const error = filtered.reduce((most, value, i) => Math.max(most, Math.abs(value - coarse[i])), 0);
  assert(error < 1e-4);
  console.log(`Only the coarse waves are left in ${count} images, to within ${error.toExponential(1)}`);
}

main();
