'use strict';

const kernels = require('../../kernels/generated/spectrum');
const { isComplex } = require('../astype');
const { builtin } = require('../builtin');
const { checkChoice, checkOptions } = require('../options');
const { checkImages } = require('./arguments');
const { intoResult, withScratch } = require('./arrays');
const { divisor } = require('./divisor');
const { rowLaunch } = require('./rows');
const { checkLengths, halved, precisionOf, toComplex } = require('./transform');

/** @import { DeviceArray } from '../../index' */
/** @import { SpectrumOptions } from '../../types/fft' */

// In the order of `Scale` in kernels/spectrum.cu.
const SCALES = ['log', 'magnitude', 'power'];

/**
 * @param {DeviceArray} array
 * @param {SpectrumOptions} [given]
 */
function spectrum(array, given) {
  checkImages('spectrum', array);
  const options = checkOptions('spectrum', given, ['scale', 'out', 'stream']);
  const { scale = 'log' } = options;
  const scaleCode = SCALES.indexOf(checkChoice('spectrum', 'scale', scale, SCALES));
  const { device, shape } = array;
  const lengths = checkLengths('spectrum', shape, 2);
  const isReal = !isComplex(array.dtype);
  const { real, complex, types } = precisionOf(array);
  const queue = { stream: options.stream };

  return intoResult('spectrum', array, shape, real, options, (result) => {
    withScratch(device.alloc(isReal ? halved(shape) : shape, complex), (frequencies) => {
      toComplex(array, frequencies, { rank: 2, isReal, inverse: false, scale: 1 }, queue);
      const { grid, block, rows } = rowLaunch(frequencies);
      const args = [frequencies, result, rows, divisor(lengths[0]), lengths[1], scaleCode];
      builtin(device, kernels, `spectrum${types}`).launchKernel(grid, block, args, queue);
    });
  });
}

module.exports = { spectrum };
