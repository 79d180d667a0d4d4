'use strict';

class CudaError extends Error {
  /**
   * @param {string} message
   * @param {string} code
   * @param {boolean} [fatal] whether the GPU is lost to this process for good
   */
  constructor(message, code, fatal = false) {
    super(message);
    this.code = code;
    this.fatal = fatal;
  }
}
CudaError.prototype.name = 'CudaError';

class CompileError extends CudaError {
  /**
   * @param {string} message
   * @param {string} log
   */
  constructor(message, log) {
    super(message, 'NVRTC_ERROR_COMPILATION');
    this.log = log;
  }
}
CompileError.prototype.name = 'CompileError';

/**
 * Builds the error that the addon described. One that it made itself would fail `instanceof` under jest.
 * @param {Error} thrown
 * @returns {Error}
 */
function fromAddon(thrown) {
  if (!thrown.message.startsWith('{')) return new CudaError(thrown.message, 'INTERNAL_ERROR');
  const { kind, message, code, fatal, log } = JSON.parse(thrown.message);
  if (kind === 'type') return new TypeError(message);
  if (kind === 'range') return new RangeError(message);
  return kind === 'compile' ? new CompileError(message, log) : new CudaError(message, code, fatal);
}

module.exports = { CompileError, CudaError, fromAddon };
