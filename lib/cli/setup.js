'use strict';

const { describeDriver } = require('./toolchain');
const { install } = require('./wheels');

const help = `Usage: napi-cuda setup [options]

Installs NVRTC, which compile() needs, from NVIDIA's wheels with pip. It goes into the user's data folder,
or NAPI_CUDA_HOME.

  --fft             also install cuFFT, which Fourier transforms on a GPU need
  --cuda <release>  13, 12, or 12.0 for \`compile --cuda\` (default: the newest that the driver and GPU take)
  --force           install again what is already there`;

const options = /** @type {const} */ ({
  fft: { type: 'boolean' },
  cuda: { type: 'string' },
  force: { type: 'boolean' },
});

/** @param {{ fft?: boolean, cuda?: string, force?: boolean }} values */
function run({ fft, cuda = describeDriver().release, force }) {
  for (const library of /** @type {const} */ (['NVRTC', 'cuFFT']).slice(0, fft ? 2 : 1)) {
    console.log(`${library} for CUDA ${cuda} is in ${install(library, cuda, { force })}`);
  }
}

module.exports = { help, options, run };
