'use strict';

const { call, callUnframed } = require('./call');
const { idOf } = require('./handle');
const native = require('./native');
const { argumentError } = require('./options');
const { Resource } = require('./resource');
const { synchronize, synchronizeSync } = require('./wait');

/** @import { StreamOptions } from '../index' */

class CudaStream extends Resource {
  /** @param {CudaEvent} event */
  waitFor(event) {
    call(native.waitFor, [this, event]);
  }

  synchronize() {
    return synchronize(this);
  }

  synchronizeSync() {
    synchronizeSync(this);
  }
}

/**
 * The addon refuses the handles of other classes.
 * @param {string} name
 * @param {unknown} event
 */
function idOfEvent(name, event) {
  const id = idOf(event);
  if (id === undefined) throw argumentError(TypeError, 'elapsedSince', name, 'a CudaEvent', event);
  return id;
}

class CudaEvent extends Resource {
  /** @param {StreamOptions} [options] */
  record(options) {
    call(native.record, [this, options]);
  }

  /**
   * @param {CudaEvent} start
   * @returns {number}
   */
  elapsedSince(start) {
    return callUnframed(native.elapsedSince, idOfEvent('this', this), idOfEvent('start', start));
  }

  synchronize() {
    return synchronize(this);
  }

  synchronizeSync() {
    synchronizeSync(this);
  }
}

module.exports = { CudaEvent, CudaStream };
