'use strict';

const path = require('node:path');

const root = path.join(__dirname, '..');
const platform = `${process.platform}-${process.arch}`;
const file = path.join(root, `napi-cuda.${platform}.node`);

/** @param {Error} cause */
function loadFailure(cause) {
  const lines = [
    `napi-cuda: cannot load ${file}`,
    `  ${cause.message.split('\n')[0]}`,
    'Possible causes, and what to do:',
    '- A checkout has not been built: run `npm run build` in it (it needs Rust, from https://rustup.rs).',
    '- An install from git ran no scripts: allow them, or install a tarball made by `npm pack`.',
    `- The package was made for another platform than ${platform}: build it on this one.`,
    '- The C library is musl, or older than the one it was built against: build it on this system.',
    '- A bundler moved the code away from the binary: mark napi-cuda as external.',
    '- An Electron archive holds the binary: unpack `*.node` (`asarUnpack`, or `asar pack --unpack`).',
  ];
  return Object.assign(new Error(lines.join('\n'), { cause }), { code: 'ADDON_NOT_LOADED' });
}

/** @returns {any} */
function load() {
  try {
    return require(file);
  } catch (error) {
    throw loadFailure(/** @type {Error} */ (error));
  }
}

module.exports = load();
