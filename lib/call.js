'use strict';

const { fromAddon } = require('./errors');
const { Frame } = require('./frame');
const native = require('./native');

/** @typedef {(frame: ArrayBuffer, first: any, second: any) => any} NativeFunction */

const { launchKernel } = native;

/** The last frame used. A getter among the arguments that calls the package finds it taken. */
let spare = new Frame();
let isTaken = false;
let lastReply = spare.numbers;

/** @param {boolean} holdsData */
function takeFrame(holdsData) {
  const frame = isTaken ? new Frame() : spare;
  frame.holdsData = holdsData;
  isTaken = true;
  return frame;
}

/** @param {Frame} frame */
function returnFrame(frame) {
  if (frame !== spare) return;
  isTaken = false;
  if (frame.isOversized) spare = new Frame();
}

/**
 * Calls the addon with `values` in a frame.
 * @param {NativeFunction} nativeFunction
 * @param {readonly unknown[]} values
 * @param {object | number} [first] the object that a new handle is for, or else the bytes of a copy
 * @param {ArrayBufferView} [second] the bytes, where there are both
 * @param {object[]} [handles] filled with the handles among the values
 * @returns {any}
 */
function call(nativeFunction, values, first, second, handles) {
  const frame = takeFrame(first === undefined);
  frame.handles = handles;
  try {
    frame.putAll(values, 0, values.length, 0, 0);
  } finally {
    frame.handles = undefined;
    returnFrame(frame);
  }
  lastReply = frame.numbers;
  try {
    return nativeFunction(frame.buffer, first, second);
  } catch (thrown) {
    throw fromAddon(/** @type {Error} */ (thrown));
  }
}

/**
 * As `call`, a quarter quicker: V8 enters the addon directly only from a site with one constant target.
 * @param {number} id the function's handle
 * @param {unknown} grid
 * @param {unknown} block
 * @param {unknown} options
 * @param {unknown} args
 * @param {readonly unknown[] | undefined} held the handles in a packed Buffer
 */
function launch(id, grid, block, options, args, held) {
  const frame = takeFrame(true);
  try {
    frame.putLaunch(id, grid, block, options, args, held);
  } finally {
    returnFrame(frame);
  }
  try {
    launchKernel(frame.buffer);
  } catch (thrown) {
    throw fromAddon(/** @type {Error} */ (thrown));
  }
}

/** The numbers that the last call wrote into its frame. */
function reply() {
  return lastReply;
}

module.exports = { call, launch, reply };
