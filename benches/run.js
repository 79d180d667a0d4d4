'use strict';

// Usage: npm run bench [NAME…]. Each benchmark gets a process of its own, so that none warms up another.

const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const cuda = require('..');

const available = fs
  .readdirSync(__dirname)
  .filter((file) => file.endsWith('.js') && !['harness.js', 'run.js'].includes(file))
  .map((file) => path.basename(file, '.js'));

// The soak takes minutes, so it runs only when named.
const names = process.argv.length > 2 ? process.argv.slice(2) : available.filter((name) => name !== 'soak');
const unknown = names.find((name) => !available.includes(name));
if (unknown !== undefined) {
  console.error(`There is no benchmark '${unknown}'; the benchmarks are ${available.join(', ')}`);
  process.exit(2);
}

console.log(`${cuda.device().name}, ${os.availableParallelism()} CPU cores, Node ${process.versions.node}\n`);
for (const name of names) {
  console.log(`## ${name}\n`);
  const { status } = spawnSync(process.execPath, [path.join(__dirname, `${name}.js`)], { stdio: 'inherit' });
  if (status !== 0) process.exitCode = 1;
}
