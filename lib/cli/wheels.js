'use strict';

// Installs NVIDIA's libraries from its wheels, into the folders that src/toolkit.rs searches.

const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { describeFolders } = require('./toolchain');
const { UsageError } = require('./usage-error');

/**
 * Each release's wheels. NVRTC's come with the headers of `__half`, cooperative groups and CUB.
 * @type {Record<string, { folder: string, NVRTC: string[], cuFFT?: string[] }>}
 */
const releases = {
  13: {
    folder: 'cu13',
    NVRTC: ['cuda-nvrtc==13.0.88', 'cuda-runtime==13.0.96', 'cuda-cccl==13.0.85', 'cuda-crt==13.0.88'],
    cuFFT: ['cufft==12.0.0.61', 'nvjitlink==13.0.88'],
  },
  12: {
    folder: 'cuda_nvrtc',
    NVRTC: [
      'cuda-nvrtc-cu12==12.9.86',
      'cuda-runtime-cu12==12.9.79',
      'cuda-cccl-cu12==12.9.27',
      'cuda-nvcc-cu12==12.9.86',
    ],
    cuFFT: ['cufft-cu12==11.4.1.4', 'nvjitlink-cu12==12.9.86'],
  },
  // Every supported driver loads its PTX.
  '12.0': {
    folder: 'cuda_nvrtc',
    NVRTC: ['cuda-nvrtc-cu12==12.0.76', 'cuda-runtime-cu12==12.0.107', 'cuda-cccl-cu12==12.0.90'],
  },
};

/**
 * @param {'NVRTC' | 'cuFFT'} library
 * @param {string} release
 * @param {{ force?: boolean }} [options]
 * @returns {string} its folder
 */
function install(library, release, { force = false } = {}) {
  const known = Object.keys(releases).filter((name) => releases[name][library]);
  if (!known.includes(release)) {
    throw new UsageError(`--cuda needs one of ${known.sort().join(', ')}, got '${release}'`);
  }
  const { home } = describeFolders();
  if (!home) throw new Error('this user has no home folder: set NAPI_CUDA_HOME to where to install');
  const folder = path.join(home, `cuda${release}`, library.toLowerCase());
  if (fs.existsSync(folder) && !force) return folder;

  if (process.platform === 'darwin') throw new Error(`NVIDIA makes no ${library} for macOS`);
  const python = findPython();
  console.log(`Installing ${library} for CUDA ${release} into ${folder}`);
  fs.mkdirSync(path.dirname(folder), { recursive: true });
  // It takes its name only once whole. Ctrl+C reaches pip too, whose failure then clears it away.
  const partial = fs.mkdtempSync(`${folder}-partial-`);
  process.once('SIGINT', () => {});
  try {
    const wheels = (releases[release][library] ?? []).map((wheel) => `nvidia-${wheel}`);
    runPip(python, wheels, path.join(partial, 'new'));
    if (force && fs.existsSync(folder)) fs.renameSync(folder, path.join(partial, 'old'));
    // Another process may have finished first.
    if (!fs.existsSync(folder)) fs.renameSync(path.join(partial, 'new'), folder);
  } finally {
    fs.rmSync(partial, { recursive: true, force: true });
  }
  return folder;
}

/**
 * Makes this process compile with a release's NVRTC, which is installed if need be.
 * @param {string} release
 */
function useNvrtc(release) {
  process.env.NAPI_CUDA_NVRTC = path.join(install('NVRTC', release), 'nvidia', releases[release].folder);
}

function findPython() {
  const names = ['python3', 'python', 'py'];
  const python = names.find((name) => spawnSync(name, ['-m', 'pip', '--version']).status === 0);
  if (python) return python;
  throw new Error(
    `NVIDIA's libraries are installed with pip, and none of ${names.join(', ')} has it. ` +
      'Install Python with pip, or the CUDA toolkit.',
  );
}

/**
 * @param {string} python
 * @param {string[]} wheels
 * @param {string} target
 */
function runPip(python, wheels, target) {
  const flags = [
    '--no-deps',
    '--no-compile',
    '--no-user',
    '--only-binary=:all:',
    '--disable-pip-version-check',
  ];
  // Nothing goes into Python's own folders, so pip's cautions about those do not apply.
  const env = { ...process.env, PIP_ROOT_USER_ACTION: 'ignore', PIP_REQUIRE_VIRTUALENV: 'false' };
  const args = ['-m', 'pip', 'install', ...flags, '--target', target, ...wheels];
  if (spawnSync(python, args, { stdio: 'inherit', env }).status !== 0) {
    throw new Error(`pip could not install ${wheels.join(', ')}; its messages are above`);
  }
}

module.exports = { install, useNvrtc };
