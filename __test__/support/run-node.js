'use strict';

const { spawn } = require('node:child_process');
const { once } = require('node:events');
const path = require('node:path');

const root = path.resolve(__dirname, '../..');

// The result has a pipe of its own, so that tests can assert on all of standard output.
const callOf = (fn, input) => `
  Promise.resolve((${fn})(require('./'), ${JSON.stringify(input)})).then((result) => {
    require('node:fs').writeSync(3, JSON.stringify(result) ?? '');
  });`;

// `stream/consumers` would close the pipe while Node still flushes it, which can crash Wine's server.
async function textOf(pipe) {
  let text = '';
  pipe.setEncoding('utf8').on('data', (chunk) => (text += chunk));
  await once(pipe, 'close');
  return text;
}

/**
 * Runs a script in a fresh Node in the package's folder, and resolves to
 * `{ code, signal, stdout, stderr, result }`. A child that hangs is killed after `timeout` milliseconds.
 *
 * `script` is source text, or a function of `(cuda, input)` that uses nothing from its surroundings and
 * whose return value becomes `result`. An `env` entry of `undefined` unsets the variable.
 */
async function runNode(script, { input, env, nodeArgs = [], timeout = 25_000 } = {}) {
  const source = typeof script === 'function' ? callOf(script, input) : script;
  const child = spawn(process.execPath, [...nodeArgs, '-e', source], {
    cwd: root,
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
    timeout,
    killSignal: 'SIGKILL',
  });
  const [[code, signal], stdout, stderr, json] = await Promise.all([
    once(child, 'close'),
    ...child.stdio.slice(1).map(textOf),
  ]);
  return { code, signal, stdout, stderr, result: json ? JSON.parse(json) : undefined };
}

/** As `runNode`, for a child that must end well: any other end fails the test and shows its output. */
async function runNodeCleanly(script, options) {
  const outcome = await runNode(script, options);
  if (outcome.code === 0) return outcome;
  throw new Error(
    `The child ended with ${outcome.signal ?? outcome.code}\n${outcome.stdout}${outcome.stderr}`,
  );
}

module.exports = { runNode, runNodeCleanly };
