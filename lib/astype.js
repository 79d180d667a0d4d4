'use strict';

const kernels = require('../kernels/generated/convert');
const { builtin } = require('./builtin');
const { checkChoice, checkOptions } = require('./options');
const { intoResult } = require('./result');

/** @import { DeviceArray, DType, StreamOptions } from '../index' */

// As in kernels/convert.cu.
const BLOCK = 256;
const PER_THREAD = 8;
const [SIGNED, UNSIGNED, FLOAT, COMPLEX] = [0, 1, 2, 3];

/** @type {Record<DType, Buffer>} */
const FORMATS = {
  int8: Buffer.of(SIGNED, 1),
  uint8: Buffer.of(UNSIGNED, 1),
  int16: Buffer.of(SIGNED, 2),
  uint16: Buffer.of(UNSIGNED, 2),
  int32: Buffer.of(SIGNED, 4),
  uint32: Buffer.of(UNSIGNED, 4),
  int64: Buffer.of(SIGNED, 8),
  uint64: Buffer.of(UNSIGNED, 8),
  float16: Buffer.of(FLOAT, 2),
  float32: Buffer.of(FLOAT, 4),
  float64: Buffer.of(FLOAT, 8),
  complex64: Buffer.of(COMPLEX, 4),
  complex128: Buffer.of(COMPLEX, 8),
};
const DTYPES = Object.keys(FORMATS);

/** @param {DType} dtype */
const isComplex = (dtype) => FORMATS[dtype][0] === COMPLEX;

/** @param {DType} dtype */
const partsOf = (dtype) => FORMATS[dtype === 'complex64' ? 'float32' : 'float64'];

/**
 * Writes `array` times `scale` to `out`, which has the same length and may be `array`.
 * @param {DeviceArray} array
 * @param {DeviceArray} out
 * @param {number} scale
 * @param {StreamOptions | undefined} queue
 */
function convert(array, out, scale, queue) {
  const [from, to, count] =
    isComplex(array.dtype) && isComplex(out.dtype)
      ? [partsOf(array.dtype), partsOf(out.dtype), 2 * array.length]
      : [FORMATS[array.dtype], FORMATS[out.dtype], array.length];
  const grid = Math.ceil(count / (BLOCK * PER_THREAD));
  builtin(array.device, kernels, 'convert').launchKernel(
    grid,
    BLOCK,
    [array, from, out, to, count, scale],
    queue,
  );
}

/**
 * @param {DeviceArray} array
 * @param {DType} dtype
 * @param {StreamOptions} [given]
 */
function astype(array, dtype, given) {
  checkChoice('astype', 'dtype', dtype, DTYPES);
  const options = checkOptions('astype', given, ['stream']);
  return intoResult('astype', array, array.shape, dtype, options, (result, queue) => {
    if (dtype === array.dtype) result.copyFrom(array, queue);
    else convert(array, result, 1, queue);
  });
}

module.exports = { astype, convert, isComplex };
