'use strict';

const kernels = require('../../../kernels/generated/image/grey');
const { isOnDevice } = require('../../operands');
const { checkOptions } = require('../../options');
const { Job, PLACE } = require('./job');
const { roundHalfEven, setting } = require('./settings');
const { Recent, uploadTable } = require('./tables');

/** @import { DeviceArray } from '../../../index' */

const OPTIONS = ['blur', 'out', ...PLACE];
const MAX_BLUR = 100;
const BLUR = {
  wanted: `a number from 0 to ${MAX_BLUR}`,
  accepts: (/** @type {number} */ n) => n >= 0 && n <= MAX_BLUR,
};

/** @type {Recent<DeviceArray>} */
const bells = new Recent();

/**
 * OpenCV's weights for 8-bit images, from the centre outwards, in 256ths. Each rounding error is carried
 * inwards, so that they sum to exactly 1.
 * @param {number} sigma
 * @param {number} radius
 */
function bell(sigma, radius) {
  const exact = Float64Array.from({ length: radius + 1 }, (_, k) =>
    Math.exp((-0.5 * k * k) / (sigma * sigma)),
  );
  const scale = 256 / (2 * exact.reduce((sum, weight) => sum + weight) - 1);
  const weights = new Uint16Array(radius + 1);
  weights[0] = 256;
  for (let k = radius, error = 0; k > 0; k--) {
    const wanted = exact[k] * scale + error;
    weights[k] = roundHalfEven(wanted);
    error = wanted - weights[k];
    weights[0] -= 2 * weights[k];
  }
  return weights;
}

/**
 * The job's image as grey pixels on its device: the image itself where it is that already.
 * @param {Job} job
 * @param {DeviceArray<'uint8'>} [out] where to put a colour image's pixels
 * @returns {DeviceArray<'uint8'>}
 */
function greyPixels(job, out) {
  const { pixels, width, height, channels, blueFirst } = job.picture;
  const source = isOnDevice(pixels)
    ? pixels
    : job.own(job.device.toDevice(pixels, { dtype: 'uint8', ...job.onStream }));
  if (channels === 1) return source;
  const count = width * height;
  const target = out && !out.overlaps(source) ? out : job.alloc(count, 'uint8');
  job.launch(kernels, 'toGrey', Math.ceil(count / 1024), 256, [source, target, count, channels, blueFirst]);
  return target;
}

/** @type {typeof import('../../../types/hough-images').grey} */
function grey(image, given) {
  const options = checkOptions('grey', given, OPTIONS);
  const sigma = setting('grey', options, 'blur', BLUR, 0);
  const radius = roundHalfEven(6 * sigma + 1) >> 1;
  const job = new Job('grey', image, options);
  const { device, width, height } = job;

  return job.produce(() => {
    const out = job.output(options.out);
    if (radius === 0) {
      const pixels = greyPixels(job, out);
      return pixels === out ? out : out.copyFrom(pixels, job.onStream);
    }
    const weights = bells.get(device, [sigma], () => uploadTable(device, bell(sigma, radius), 'uint16'));
    const between = job.alloc(width * height, 'uint16');
    const grid = [Math.ceil(width / 32), Math.ceil(height / 8)];
    job.launch(
      kernels,
      'blurRows',
      grid,
      [32, 8],
      [greyPixels(job), between, width, height, weights, radius],
    );
    job.launch(kernels, 'blurColumns', grid, [32, 8], [between, out, width, height, weights, radius]);
    return out;
  });
}

module.exports = { grey, greyPixels };
