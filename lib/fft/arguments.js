'use strict';

// The checks that the FFT helpers share. All of them run before anything is queued.

const { checkDeviceArray, listed } = require('../operands');
const { argumentError, checkNumber } = require('../options');

/** @import { DeviceArray } from '../../index' */

const INTEGER = { wanted: 'an integer', accepts: Number.isInteger };

/**
 * Refuses an array whose last two axes are not the rows and columns of an image.
 * @param {string} operation
 * @param {DeviceArray} array
 */
function checkImages(operation, array) {
  checkDeviceArray(operation, 'array', array);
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

module.exports = { checkAxes, checkImages };
