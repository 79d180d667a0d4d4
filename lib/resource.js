'use strict';

const { call } = require('./call');
const { Handle, assignId, checkInternal } = require('./handle');
const native = require('./native');

/** The base of the classes that hold something on a device. */
class Resource extends Handle {
  /**
   * @param {symbol} key
   * @param {import('./call').NativeFunction} create gives the handle
   * @param {readonly unknown[]} values its arguments
   * @param {ArrayBufferView} [bytes]
   */
  constructor(key, create, values, bytes) {
    super();
    checkInternal(key, new.target);
    assignId(this, call(create, values, this, bytes));
  }

  free() {
    call(native.free, [this]);
  }

  [Symbol.dispose]() {
    this.free();
  }
}

module.exports = { Resource };
