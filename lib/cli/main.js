#!/usr/bin/env node
'use strict';

const { parseArgs } = require('node:util');
const { UsageError } = require('./usage-error');

/**
 * @typedef {object} Command
 * @property {string} help
 * @property {import('node:util').ParseArgsConfig['options']} options
 * @property {boolean} [takesFiles]
 * @property {(values: any, files: string[]) => void} run sets `process.exitCode` or throws on failure
 */

/** @type {Map<string, Command>} */
const commands = new Map(
  Object.entries({ setup: require('./setup'), compile: require('./compile'), doctor: require('./doctor') }),
);

const help = `Usage: napi-cuda <command> [options]

  setup      install NVRTC, the compiler, and with --fft, --nvcc or --nccl also those
  compile    turn .cu files into typed modules that need only the driver
  doctor     check the driver, the devices, the compilers, cuFFT and the cache

  --help     describe a command, when it follows one
  --version  print the version`;

/** @param {string[]} words */
function main([name, ...args]) {
  if (name === '--help' || name === '-h') return console.log(help);
  if (name === '--version') return console.log(require('../../package.json').version);
  const command = commands.get(name);
  if (!command) throw new UsageError(name ? `unknown command '${name}'` : 'a command is needed');
  const { values, positionals } = parseArgs({
    args,
    options: { ...command.options, help: { type: 'boolean', short: 'h' } },
    allowPositionals: command.takesFiles,
  });
  if (values.help) console.log(command.help);
  else command.run(values, positionals);
}

const words = process.argv.slice(2);
try {
  main(words);
} catch (thrown) {
  const error = /** @type {NodeJS.ErrnoException} */ (thrown);
  const isUsage = error instanceof UsageError || error.code?.startsWith('ERR_PARSE_ARGS');
  console.error(`napi-cuda: ${error.message}`);
  if (isUsage) console.error(`\n${commands.get(words[0])?.help ?? help}`);
  process.exitCode = isUsage ? 2 : 1;
}
