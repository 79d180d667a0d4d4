'use strict';

const { callUnframed } = require('./call');
const { Handle, checkInternal, idOf } = require('./handle');
const native = require('./native');

/** The base of the classes that hold something on a device. */
class Resource extends Handle {
  /** @param {symbol} key */
  constructor(key) {
    super();
    checkInternal(key, new.target);
  }

  free() {
    const id = idOf(this);
    if (id !== undefined) callUnframed(native.free, id);
  }

  [Symbol.dispose]() {
    this.free();
  }
}

module.exports = { Resource };
