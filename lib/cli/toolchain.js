'use strict';

/**
 * @typedef {object} Toolchain
 * @property {string} cudaMajor the newest release that serves the default device
 * @property {string | null} home where `setup` installs
 * @property {string | null} cache
 * @property {number | null} driverVersion 13000 is 13.0
 */

/**
 * @typedef {object} Library
 * @property {string} path
 * @property {[major: number, minor: number]} [version] of NVRTC
 * @property {string[]} [headers] NVRTC's folders of headers
 */

// The addon loads on first use, so that `--help` works without it, and its absence is reported as any error.
const native = () => require('../native');

/** @returns {Toolchain} */
function describeToolchain() {
  return JSON.parse(native().describeToolchain());
}

/**
 * Loads the copy that the default device would use, or throws the error that it would get.
 * @param {'NVRTC' | 'cuFFT'} name
 * @returns {Library}
 */
function loadLibrary(name) {
  return JSON.parse(native().loadLibrary(name));
}

/**
 * @param {string} source
 * @param {import('../../index').CompileOptions} options
 * @param {number} architecture
 * @returns {import('./declarations').Stored}
 */
function compileToStore(source, options, architecture) {
  return JSON.parse(native().compileToStore(source, options, architecture));
}

module.exports = { compileToStore, describeToolchain, loadLibrary };
