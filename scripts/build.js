'use strict';

// Builds the addon and puts it where lib/native.js looks for it.

const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');

const root = path.join(__dirname, '..');
const addon = path.join(root, `napi-cuda.${process.platform}-${process.arch}.node`);

function fail(message) {
  console.error(`napi-cuda: ${message}`);
  process.exit(1);
}

const cargo = spawnSync(
  'cargo',
  ['build', '--release', '--lib', '--message-format=json-render-diagnostics'],
  {
    cwd: root,
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'inherit'],
    maxBuffer: Infinity,
  },
);

if (cargo.error?.code === 'ENOENT') {
  if (!fs.existsSync(addon)) fail('building needs Rust, and cargo is not on the PATH: see https://rustup.rs');
  console.error(`napi-cuda: cargo is not on the PATH, so ${path.basename(addon)} is used as it is`);
} else if (cargo.status !== 0) {
  fail('cargo could not build the addon');
} else {
  const library = cargo.stdout
    .trim()
    .split('\n')
    .flatMap((line) => JSON.parse(line).filenames ?? [])
    .findLast((file) => /napi_cuda\.(so|dylib|dll)$/.test(file));
  // Writing over the file would crash each process that has it loaded.
  fs.rmSync(addon, { force: true });
  fs.copyFileSync(library, addon);
}
