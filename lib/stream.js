'use strict';

const { call } = require('./call');
const native = require('./native');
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
    return call(native.elapsedSince, [this, start]);
  }

  synchronize() {
    return synchronize(this);
  }

  synchronizeSync() {
    synchronizeSync(this);
  }
}

module.exports = { CudaEvent, CudaStream };
