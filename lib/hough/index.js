'use strict';

const { helperNamespace } = require('../namespace');
const { CudaError } = require('../realm').classes;
const { isCapturing } = require('../realm').forHelpers;

/**
 * Makes a helper that waits throw inside `capture`, as `read` does. A rejection would come too late to keep
 * the helper's first launches out of the graph. Every other error rejects its promise.
 * @template Input, Options, Result
 * @param {(input: Input, options: Options) => Promise<Result>} helper
 * @returns {(input: Input, options: Options) => Promise<Result>}
 */
function waiting(helper) {
  return (input, options) => {
    if (isCapturing()) {
      const message = `${helper.name}: not possible inside capture(), since it waits for its result`;
      throw new CudaError(message, 'CAPTURE_UNSUPPORTED');
    }
    try {
      return helper(input, options);
    } catch (error) {
      return Promise.reject(error);
    }
  };
}

module.exports = helperNamespace(
  {
    grey: () => require('./image/grey').grey,
    canny: () => require('./image/canny').canny,
    accumulator: () => require('./image/accumulator').accumulator,
    lines: () => waiting(require('./image/lines').lines),
    segments: () => waiting(require('./image/segments').segments),
    circles: () => waiting(require('./image/circles').circles),
    tracks: () => waiting(require('./tracks/find').tracks),
    riemannTransform: () => require('./tracks/stages').riemannTransform,
    intersect: () => require('./tracks/stages').intersect,
    cutoff: () => require('./tracks/stages').cutoff,
  },
  ['lines', 'segments', 'circles', 'tracks'],
);
