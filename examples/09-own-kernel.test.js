'use strict';

// Test a kernel with jest and no GPU: npx jest examples/09
// The CPU device runs the compiled kernel, and checks each access against its array.

const cuda = require('napi-cuda');

const device = cuda.device('cpu');
const kernels = device.compileSync(
  `__global__ void differences(const int* values, int n, int* out) {
     int i = blockIdx.x * blockDim.x + threadIdx.x;
     if (i < n) out[i] = values[i + 1] - values[i];
   }`,
  { filename: 'differences.cu' },
);
const differences = kernels.getFunction('differences');
const squares = device.toDevice(new Int32Array([1, 4, 9, 16]));

test('neighbouring squares differ by the odd numbers', async () => {
  const out = device.alloc(3, 'int32');
  differences.launchKernel(1, 32, [squares, 3, out]);
  expect(await out.read()).toEqual(new Int32Array([3, 5, 7]));
});

test('a read one element too far, which a GPU would let pass, is caught at its line', async () => {
  const out = device.alloc(4, 'int32');
  differences.launchKernel(1, 32, [squares, 4, out]);
  await expect(out.read()).rejects.toMatchObject({
    code: 'CUDA_ERROR_ILLEGAL_ADDRESS',
    message: expect.stringContaining('differences.cu:3'),
  });
});
