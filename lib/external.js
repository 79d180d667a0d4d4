'use strict';

const { call, callUnframed, reply } = require('./call');
const { checkCallback, checkResult } = require('./callback');
const native = require('./native');

const notSynchronous = () =>
  new TypeError('external: fn needs to be synchronous: work queued after a promise would not be ordered');

/**
 * @template Result
 * @param {number} device
 * @param {import('../index').ExternalOptions} options
 * @param {(handles: import('../index').ExternalHandles) => Result} fn
 */
function external(device, options, fn) {
  checkCallback('external', fn, notSynchronous);
  const [stream, ...writes] = call(native.lendStream, [device, options]);
  const [loan, readCount] = reply();
  try {
    return checkResult(fn({ stream, reads: writes.splice(0, readCount), writes }), notSynchronous);
  } finally {
    callUnframed(native.free, loan);
  }
}

module.exports = { external };
