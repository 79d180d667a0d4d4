'use strict';

const { fromAddon } = require('./errors');
const { Frame } = require('./frame');

/** @typedef {(frame: ArrayBuffer, first: any, second: any) => any} NativeFunction */

/** The last frame used. A getter among the arguments that calls the package finds it taken. */
let spare = new Frame();
let isTaken = false;
let lastReply = spare.numbers;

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
  const wasTaken = isTaken;
  const frame = wasTaken ? new Frame() : spare;
  frame.holdsData = first === undefined;
  frame.handles = handles;
  isTaken = true;
  try {
    frame.putAll(values, 0, values.length, 0, 0);
  } finally {
    isTaken = wasTaken;
    frame.handles = undefined;
    if (frame.isOversized && !wasTaken) spare = new Frame();
  }
  lastReply = frame.numbers;
  try {
    return nativeFunction(frame.buffer, first, second);
  } catch (thrown) {
    throw fromAddon(/** @type {Error} */ (thrown));
  }
}

/** The numbers that the last call wrote into its frame. */
function reply() {
  return lastReply;
}

module.exports = { call, reply };
