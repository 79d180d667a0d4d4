'use strict';

const cuda = require('napi-cuda');

module.exports = async function job() {
  const kernels = await cuda.compile(`
    __global__ void squares(int* out) { out[threadIdx.x] = threadIdx.x * threadIdx.x; }
    __global__ void churn(unsigned* state) {
      for (int i = 0; i < 1000000; i++) atomicAdd(state, i);
    }`);
  const squares = kernels.getFunction('squares');
  const values = cuda.alloc(4, 'int32');
  const pinned = cuda.pinned(4, 'int32');
  // Taken before the launch: were it a copy, as Electron makes of external buffers, it would stay as it is.
  const { host } = pinned;
  squares.launchKernel(1, 4, [values]);
  squares.launchKernel(1, 4, [pinned]);
  await pinned.synchronize();

  const result = {
    read: [...(await values.read())],
    pinned: [...host],
    shifted: [...(await cuda.fft.fftshift(values).read())],
  };
  try {
    squares.launchKernel(1, 4, [host]);
  } catch (error) {
    result.refused = error instanceof TypeError && error.name;
  }

  // Left in flight, for the reload or exit that follows.
  const state = cuda.pinned(1, 'uint32');
  kernels.getFunction('churn').launchKernel(1, 32, [state]);
  state.read();
  return result;
};
