'use strict';

const os = require('node:os');
const path = require('node:path');
const { gpuTest, runNodeCleanly } = require('../support');

async function tryTransform(library) {
  const script = (cuda) => {
    const array = cuda.toDevice(Float32Array.of(1, 2, 3, 4), { dtype: 'complex64' });
    try {
      cuda.fft.ifft(array, { out: array });
    } catch ({ code, message }) {
      return { code, message, shifted: [...cuda.fft.fftshift(array).readSync()] };
    }
  };
  return (await runNodeCleanly(script, { env: { NAPI_CUDA_CUFFT: library } })).result;
}

gpuTest('a file that is not cuFFT is refused by the transform that needs it', async () => {
  const message = expect.stringContaining('cannot be loaded');
  expect(await tryTransform(__filename)).toEqual({ code: 'CUFFT_NOT_FOUND', message, shifted: [3, 4, 1, 2] });
});

gpuTest('without cuFFT the shifts work, and a transform says how to get it', async () => {
  const result = await tryTransform(path.join(os.tmpdir(), 'absent'));
  const message = expect.stringContaining('napi-cuda setup --fft');
  expect(result).toEqual({ code: 'CUFFT_NOT_FOUND', message, shifted: [3, 4, 1, 2] });
});

test('workers and the process end with transforms queued', async () => {
  const script = async (cuda) => {
    const { Worker } = require('node:worker_threads');
    const { once } = require('node:events');
    const source = `
      const cuda = require('napi-cuda');
      const image = cuda.zeros([127, 128], 'float32').fill(1);
      const sum = cuda.fft.rfft(image, { axes: [0, 1] }).readSync()[0];
      for (let i = 0; i < 50; i++) cuda.fft.spectrum(image);
      require('node:worker_threads').parentPort.postMessage(Math.round(sum));`;
    const sums = [0, 1, 2].map(async () => {
      const worker = new Worker(source, { eval: true });
      const [sum] = await once(worker, 'message');
      await worker.terminate();
      return sum;
    });
    const result = await Promise.all(sums);
    cuda.fft.spectrum(cuda.zeros([512, 512], 'float32'));
    return result;
  };
  expect((await runNodeCleanly(script)).result).toEqual(Array(3).fill(127 * 128));
});
