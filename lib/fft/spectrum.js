'use strict';

const pairedKernels = require('../../kernels/generated/paired-spectrum');
const kernels = require('../../kernels/generated/spectrum');
const { isComplex } = require('../astype');
const { builtin } = require('../builtin');
const { checkChoice, checkOptions } = require('../options');
const { intoResult, withScratch } = require('../result');
const { checkImages } = require('./arguments');
const { rowLaunch } = require('./rows');
const { divisorArgument } = require('./struct');
const { checkLengths, precisionOf, halved, toComplex, withLast } = require('./transform');

/** @import { DeviceArray } from '../../index' */
/** @import { SpectrumOptions } from '../../types/fft' */

// As in kernels/spectrum.cuh, spectrum.cu and paired-spectrum.cu.
const SCALES = ['log', 'magnitude', 'power'];
const PER_THREAD = 4;
const PAIRED_PER_THREAD = 2;

const rowsOfImage = divisorArgument();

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
  const [height, width] = checkLengths('spectrum', shape, 2);
  const images = array.length / (height * width);
  const { real, complex, names } = precisionOf(array);
  const isReal = !isComplex(array.dtype);
  const isPaired = isReal && width % 2 === 0;
  const columns = isPaired ? width / 2 : isReal ? halved(width) : width;

  return intoResult('spectrum', array, shape, real, options, (result, queue) => {
    withScratch(device.alloc(withLast(shape, columns), complex), (frequencies) => {
      toComplex(array, frequencies, { rank: 2, isReal, inverse: false, scale: 1 }, queue);
      if (isPaired) {
        const upperRows = halved(height);
        const { grid, block, rows } = rowLaunch(images * upperRows, columns, PAIRED_PER_THREAD);
        const args = [frequencies, result, rows, rowsOfImage(upperRows), height, 1 / columns, scaleCode];
        builtin(device, pairedKernels, names.pairedSpectrum).launchKernel(grid, block, args, queue);
      } else {
        const { grid, block, rows } = rowLaunch(images * height, columns, PER_THREAD);
        const args = [frequencies, result, rows, rowsOfImage(height), width, scaleCode];
        builtin(device, kernels, names.spectrum).launchKernel(grid, block, args, queue);
      }
    });
  });
}

module.exports = { spectrum };
