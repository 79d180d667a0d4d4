'use strict';

// The checks that the FFT helpers share. All of them run before anything is queued.

const { DeviceArray } = require('../core');
const { CudaError } = require('../errors');
const { argumentError, checkNumber } = require('../options');

/** @import { DeviceArray as Input, DType } from '../../index' */

const INTEGER = { wanted: 'an integer', accepts: Number.isInteger };

/** @param {readonly number[]} numbers */
const listed = (numbers) => `[${numbers.join(', ')}]`;

/**
 * @param {string} operation
 * @param {string} name
 * @param {unknown} value
 */
function checkArray(operation, name, value) {
  if (!(value instanceof DeviceArray)) {
    const wanted = ArrayBuffer.isView(value) ? 'a DeviceArray (toDevice makes one)' : 'a DeviceArray';
    throw argumentError(TypeError, operation, name, wanted, value);
  }
}

/**
 * @param {string} operation
 * @param {string} name
 * @param {Input} array
 */
function checkAlive(operation, name, array) {
  try {
    array.overlaps(array);
  } catch {
    throw new CudaError(`${operation}: ${name} has been freed`, 'USE_AFTER_FREE');
  }
}

/**
 * Refuses an array whose last two axes are not the rows and columns of an image.
 * @param {string} operation
 * @param {Input} array
 */
function checkImages(operation, array) {
  checkArray(operation, 'array', array);
  const { shape } = array;
  if (shape.length < 2) {
    throw new RangeError(`${operation}: array needs at least two dimensions, got shape ${listed(shape)}`);
  }
  if (array.dtype === 'uint8' && shape.length === 3 && (shape[2] === 3 || shape[2] === 4)) {
    throw new TypeError(
      `${operation}: array needs rows and columns as its last two axes, got what looks like a colour ` +
        `picture (uint8 of shape ${listed(shape)}); hough.grey makes it grey`,
    );
  }
}

/**
 * The axes, counted from 0.
 * @param {string} operation
 * @param {unknown} axes
 * @param {readonly number[]} shape
 * @param {number} mostByDefault the dimensions up to which no `axes` means all of them
 * @returns {number[]}
 */
function checkAxes(operation, axes, shape, mostByDefault) {
  const rank = shape.length;
  if (axes === undefined) {
    if (rank <= mostByDefault) return shape.map((_, axis) => axis);
    throw new TypeError(
      `${operation}: axes must be given for shape ${listed(shape)}, such as [-2, -1] for the last two`,
    );
  }
  const list = typeof axes === 'number' ? [axes] : axes;
  if (!Array.isArray(list)) {
    throw argumentError(TypeError, operation, 'axes', 'an integer or an array of them', axes);
  }
  /** @type {number[]} */
  const checked = [];
  for (const value of list) {
    const given = checkNumber(operation, 'each of axes', value, INTEGER);
    const axis = given < 0 ? given + rank : given;
    if (axis < 0 || axis >= rank) {
      throw new RangeError(
        `${operation}: axes has ${given}, which is out of range for shape ${listed(shape)}`,
      );
    }
    if (checked.includes(axis)) throw new RangeError(`${operation}: axes has axis ${axis} twice`);
    checked.push(axis);
  }
  return checked;
}

/**
 * @param {string} operation
 * @param {Input} out
 * @param {Input} input
 * @param {readonly number[]} shape
 * @param {DType} dtype
 * @returns {boolean} whether `out` is the input's own memory
 */
function checkOut(operation, out, input, shape, dtype) {
  if (out.device !== input.device) {
    const message = `${operation}: out needs to be on ${input.device.name}, but is on ${out.device.name}`;
    throw new CudaError(message, 'DEVICE_MISMATCH');
  }
  if (out.dtype !== dtype) throw new TypeError(`${operation}: out needs dtype ${dtype}, got ${out.dtype}`);
  if (out.shape.length !== shape.length || !shape.every((length, axis) => length === out.shape[axis])) {
    throw new RangeError(`${operation}: out needs shape ${listed(shape)}, got ${listed(out.shape)}`);
  }
  const inPlace = out.overlaps(input);
  if (inPlace && (out.byteOffset !== input.byteOffset || out.dtype !== input.dtype)) {
    throw new RangeError(`${operation}: out overlaps the input; it needs to be the input or apart from it`);
  }
  return inPlace;
}

module.exports = { checkAlive, checkArray, checkAxes, checkImages, checkOut, listed };
