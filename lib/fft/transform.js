'use strict';

const kernels = require('../../kernels/generated/hermitian');
const { convert, isComplex } = require('../astype');
const { builtin } = require('../builtin');
const { call } = require('../call');
const native = require('../native');
const { checkDeviceArray, listed } = require('../operands');
const { checkChoice, checkNumber, checkOptions, numbers } = require('../options');
const { intoResult, withScratch } = require('../result');
const { checkAxes } = require('./arguments');
const { rowLaunch } = require('./rows');
const { divisorArgument } = require('./struct');

/** @import { DeviceArray } from '../../index' */
/** @import { InverseRealOptions, TransformOptions } from '../../types/fft' */
/** @import { Queue } from '../result' */

const OPTIONS = ['axes', 'norm', 'out', 'stream'];

// As in kernels/hermitian.cu.
const PER_THREAD = 4;

/** @param {string} types */
const kernelNames = (types) => ({
  hermitian: `hermitian${types}`,
  spectrum: `spectrum${types}`,
  pairedSpectrum: `pairedSpectrum${types}`,
});

const SINGLE = /** @type {const} */ ({
  real: 'float32',
  complex: 'complex64',
  names: kernelNames('<float2, float>'),
});
const DOUBLE = /** @type {const} */ ({
  real: 'float64',
  complex: 'complex128',
  names: kernelNames('<double2, double>'),
});

const [depthArgument, heightArgument] = [divisorArgument(), divisorArgument()];

/** @param {DeviceArray} array */
const precisionOf = ({ dtype }) => (dtype === DOUBLE.real || dtype === DOUBLE.complex ? DOUBLE : SINGLE);

/**
 * @param {readonly number[]} shape
 * @param {number} last
 */
const withLast = (shape, last) => shape.map((length, axis) => (axis < shape.length - 1 ? length : last));

/**
 * How many frequencies of real data are not the mirror image of another.
 * @param {number} length
 */
const halved = (length) => Math.floor(length / 2) + 1;

/**
 * The lengths of the last `rank` axes.
 * @param {string} operation
 * @param {readonly number[]} shape
 * @param {number} rank
 */
function checkLengths(operation, shape, rank) {
  const lengths = [...shape].slice(-rank);
  if (!lengths.includes(0)) return lengths;
  throw new RangeError(`${operation}: each transformed axis needs an element, got shape ${listed(shape)}`);
}

/**
 * The lengths of the axes to transform.
 * @param {string} operation
 * @param {unknown} given
 * @param {readonly number[]} shape
 * @param {boolean} isReal
 */
function checkTrailing(operation, given, shape, isReal) {
  const axes = checkAxes(operation, given, shape, 1);
  const rank = axes.length;
  const got = () => `got ${listed(axes)} for shape ${listed(shape)}`;
  if (rank < 1 || rank > 3 || Math.min(...axes) !== shape.length - rank) {
    throw new RangeError(`${operation}: axes needs the last one, two or three axes, ${got()}`);
  }
  // NumPy halves the axis that is listed last.
  if (isReal && axes[rank - 1] !== shape.length - 1) {
    throw new RangeError(`${operation}: axes needs to end with the last axis, ${got()}`);
  }
  return checkLengths(operation, shape, rank);
}

/**
 * @param {string} operation
 * @param {readonly number[]} lengths
 * @param {boolean} inverse
 * @param {unknown} norm
 */
function scaleOf(operation, lengths, inverse, norm = 'backward') {
  checkChoice(operation, 'norm', norm, ['backward', 'ortho', 'forward']);
  const points = lengths.reduce((product, length) => product * length);
  if (norm === 'ortho') return 1 / Math.sqrt(points);
  return (norm === 'backward') === inverse ? 1 / points : 1;
}

/**
 * Transforms an array of any dtype to a complex result. A conversion, where one is needed, scales too.
 * If a real one's result has half the columns, each two neighbours are taken as one complex number.
 * @param {DeviceArray} array
 * @param {DeviceArray} result
 * @param {{ rank: number, isReal: boolean, inverse: boolean, scale: number }} transform
 * @param {Queue} queue
 */
function toComplex(array, result, { rank, isReal, inverse, scale }, queue) {
  const dtype = isReal ? precisionOf(array).real : result.dtype;
  /** @param {DeviceArray} converted */
  const through = (converted) => {
    convert(array, converted, scale, queue);
    call(native.fft, [converted, result, rank, inverse, queue]);
  };
  if (array.dtype === dtype) {
    call(native.fft, [array, result, rank, inverse, queue]);
    if (scale !== 1) convert(result, result, scale, queue);
  } else if (isReal) {
    withScratch(array.device.alloc(array.shape, dtype), through);
  } else {
    through(result);
  }
}

/**
 * @param {string} operation
 * @param {DeviceArray} array
 * @param {TransformOptions | undefined} given
 * @param {{ isReal: boolean, inverse: boolean }} kind
 */
function transform(operation, array, given, { isReal, inverse }) {
  checkDeviceArray(operation, 'array', array);
  if (isReal && isComplex(array.dtype)) {
    throw new TypeError(`${operation}: array needs a real dtype, got ${array.dtype}; fft takes complex ones`);
  }
  const options = checkOptions(operation, given, OPTIONS);
  const lengths = checkTrailing(operation, options.axes, array.shape, isReal);
  const scale = scaleOf(operation, lengths, inverse, options.norm);
  const shape = isReal ? withLast(array.shape, halved(lengths[lengths.length - 1])) : array.shape;
  return intoResult(operation, array, shape, precisionOf(array).complex, options, (result, queue) => {
    toComplex(array, result, { rank: lengths.length, isReal, inverse, scale }, queue);
  });
}

/**
 * @param {DeviceArray} array
 * @param {TransformOptions} [options]
 */
const fft = (array, options) => transform('fft', array, options, { isReal: false, inverse: false });

/**
 * @param {DeviceArray} array
 * @param {TransformOptions} [options]
 */
const ifft = (array, options) => transform('ifft', array, options, { isReal: false, inverse: true });

/**
 * @param {DeviceArray} array
 * @param {TransformOptions} [options]
 */
const rfft = (array, options) => transform('rfft', array, options, { isReal: true, inverse: false });

/**
 * @param {DeviceArray} array
 * @param {DeviceArray} copy
 * @param {number[]} lengths
 * @param {number} scale
 * @param {Queue} queue
 */
function copyHermitian(array, copy, lengths, scale, queue) {
  if (array.dtype !== copy.dtype) {
    withScratch(array.astype(copy.dtype, queue), (complex) =>
      copyHermitian(complex, copy, lengths, scale, queue),
    );
    return;
  }
  const [depth, height, length] = [1, 1, ...lengths].slice(-3);
  const { grid, block, rows } = rowLaunch(array.length / halved(length), halved(length), PER_THREAD);
  const kernel = builtin(array.device, kernels, precisionOf(array).names.hermitian);
  const args = [array, copy, rows, depthArgument(depth), heightArgument(height), length, scale];
  kernel.launchKernel(grid, block, args, queue);
}

/**
 * @param {DeviceArray} array
 * @param {InverseRealOptions} given
 */
function irfft(array, given) {
  checkDeviceArray('irfft', 'array', array);
  const options = checkOptions('irfft', given, [...OPTIONS, 'length']);
  const stored = checkTrailing('irfft', options.axes, array.shape, true);
  const length = checkNumber('irfft', 'length', options.length, numbers.positiveCount);
  const columns = stored[stored.length - 1];
  if (halved(length) !== columns) {
    const fitting = [2 * columns - 2, 2 * columns - 1].filter(Boolean).join(' or ');
    throw new RangeError(`irfft: length needs ${fitting} for a last axis of ${columns}, got ${length}`);
  }
  const lengths = withLast(stored, length);
  const scale = scaleOf('irfft', lengths, true, options.norm);
  const { real, complex } = precisionOf(array);
  return intoResult('irfft', array, withLast(array.shape, length), real, options, (result, queue) => {
    withScratch(array.device.alloc(array.shape, complex), (copy) => {
      copyHermitian(array, copy, lengths, scale, queue);
      call(native.fft, [copy, result, lengths.length, true, queue]);
    });
  });
}

module.exports = { checkLengths, fft, halved, ifft, irfft, precisionOf, rfft, toComplex, withLast };
