'use strict';

const { fromAddon } = require('./errors');
const { frameOf, reply } = require('./frame');
const { assignId } = require('./handle');
const native = require('./native');

/** @import { Handle } from './handle' */
/** @import { Creator, Native } from './native' */

const { launchKernel } = native;

/**
 * Calls the addon with `values` in a frame.
 * @template {unknown[]} Values
 * @template Result
 * @template {unknown[]} Beside
 * @param {Native<Values, Result, Beside>} nativeFunction
 * @param {Readonly<NoInfer<Values>>} values
 * @param {NoInfer<Beside[0]>} [first] the object that a new handle is for, or else the bytes of a copy
 * @param {NoInfer<Beside[1]>} [second] the bytes, where there are both
 * @param {object[]} [handles] is filled with the handles among the values
 * @returns {Result}
 */
function call(nativeFunction, values, first, second, handles) {
  const frame = frameOf(values, first === undefined, handles);
  try {
    return /** @type {Function} */ (nativeFunction)(frame, first, second);
  } catch (thrown) {
    throw fromAddon(/** @type {Error} */ (thrown));
  }
}

/**
 * Calls an export that takes a handle's number and no frame.
 * @template Result, Other
 * @param {(id: number, other: Other) => Result} nativeFunction
 * @param {number} id
 * @param {Other} [other]
 */
function callUnframed(nativeFunction, id, other) {
  try {
    return nativeFunction(id, /** @type {Other} */ (other));
  } catch (thrown) {
    throw fromAddon(/** @type {Error} */ (thrown));
  }
}

/**
 * Has the addon make what a new object stands for, and gives the object.
 * @template {Handle} Owner
 * @template {unknown[]} Values
 * @template {unknown[]} Beside
 * @param {Owner} owner
 * @param {Creator<Values, Beside>} creator
 * @param {Readonly<NoInfer<Values>>} values
 * @param {NoInfer<Beside[0]>} [bytes]
 */
function create(owner, creator, values, bytes) {
  assignId(owner, call(/** @type {Creator<Values, any>} */ (creator), values, owner, bytes));
  return owner;
}

/**
 * As `call`, a quarter quicker: V8 enters the addon directly only from a site with one constant target.
 * @param {ArrayBuffer} frame
 */
function launch(frame) {
  try {
    launchKernel(frame);
  } catch (thrown) {
    throw fromAddon(/** @type {Error} */ (thrown));
  }
}

module.exports = { call, callUnframed, create, launch, reply };
