'use strict';

// Makes a fresh clone ready to run: packages, the addon, and the NVIDIA libraries that are missing.

const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');

const root = path.join(__dirname, '..');

function runNode(...args) {
  const { status } = spawnSync(process.execPath, args, { cwd: root, stdio: 'inherit' });
  if (status !== 0) process.exit(status ?? 1);
}

function failsWith(code, action) {
  try {
    action();
    return false;
  } catch (error) {
    if (error.code === code) return true;
    throw error;
  }
}

if (!fs.existsSync(path.join(root, 'node_modules', 'jest'))) {
  runNode(process.env.npm_execpath, 'ci', '--include=dev', '--ignore-scripts');
}
runNode('scripts/build.js');

// The program that runs next gives the warning about a missing GPU.
process.removeAllListeners('warning');
const cuda = require('..');

if (failsWith('NVRTC_NOT_FOUND', () => cuda.compileSync('__global__ void probe() {}'))) {
  runNode('lib/cli/main.js', 'setup');
}
if (failsWith('CUFFT_NOT_FOUND', () => cuda.fft.fft(cuda.zeros(2, 'complex64')))) {
  runNode('lib/cli/main.js', 'setup', '--fft');
}
