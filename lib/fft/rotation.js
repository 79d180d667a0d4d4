'use strict';

// Works out what the kernels of kernels/shift.cu need to know about a shift.

const { areEqual } = require('../operands');
const { Struct } = require('./struct');

/** @import { DeviceArray } from '../../index' */

// As in kernels/shift.cu.
const MAX_AXES = 8;

const MOST_KEPT = 16;

/**
 * The axes that move, innermost first. Each takes in the unmoved ones after it, and the first the
 * element's bytes too, since shifting by whole rows is shifting the flattened rows.
 * @param {DeviceArray} array
 * @param {readonly number[]} axes
 * @param {boolean} inverse
 */
function movingAxes({ shape, length, byteLength }, axes, inverse) {
  /** @type {{ length: number, offset: number }[]} */
  const moving = [];
  if (length === 0) return moving;
  let inner = byteLength / length;
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    const size = shape[axis];
    if (size > 1 && axes.includes(axis)) {
      moving.push({ length: size * inner, offset: (inverse ? Math.floor : Math.ceil)(size / 2) * inner });
      inner = 1;
    } else {
      inner *= size;
    }
  }
  return moving;
}

/** A shift of the arrays that have one shape and dtype. */
class Rotation {
  /** The first array's own shape. It is frozen, and so slow to read but quick to recognise. */
  #firstShape;
  #axes;
  #inverse;

  /**
   * @param {string} operation
   * @param {DeviceArray} array
   * @param {readonly number[]} axes
   * @param {boolean} inverse
   */
  constructor(operation, array, axes, inverse) {
    const moving = movingAxes(array, axes, inverse);
    if (moving.length > MAX_AXES) {
      throw new RangeError(
        `${operation}: axes needs at most ${MAX_AXES} longer than 1, got ${moving.length}`,
      );
    }
    this.#firstShape = array.shape;
    this.#axes = axes;
    this.#inverse = inverse;
    this.shape = [...array.shape];
    this.dtype = array.dtype;
    this.moving = moving;
    this.isOwnInverse = moving.every(({ length, offset }) => 2 * offset === length);

    const struct = new Struct(1 + 3 * MAX_AXES).setInteger(0, moving.length);
    for (const [i, { length, offset }] of moving.entries()) {
      struct.setDivisor(1 + 3 * i, length).setInteger(3 + 3 * i, offset);
    }
    /** The kernels' `Rotation`. */
    this.bytes = struct.bytes;
  }

  /**
   * @param {DeviceArray} array
   * @param {readonly number[]} axes
   * @param {boolean} inverse
   */
  isFor({ shape, dtype }, axes, inverse) {
    if (dtype !== this.dtype || inverse !== this.#inverse || !areEqual(axes, this.#axes)) return false;
    return shape === this.#firstShape || areEqual(shape, this.shape);
  }
}

/** @type {Rotation[]} newest first */
const kept = [];

/**
 * Programs repeat their shapes, and a small array's shift takes no longer than the host's work for it.
 * @param {string} operation
 * @param {DeviceArray} array
 * @param {readonly number[]} axes
 * @param {boolean} inverse
 */
function rotationOf(operation, array, axes, inverse) {
  for (const rotation of kept) if (rotation.isFor(array, axes, inverse)) return rotation;
  if (kept.unshift(new Rotation(operation, array, axes, inverse)) > MOST_KEPT) kept.pop();
  return kept[0];
}

module.exports = { Rotation, rotationOf };
