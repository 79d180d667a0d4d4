'use strict';

const { execFile } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { promisify } = require('node:util');

const folder = path.join(__dirname, '../../examples');
const examples = fs.readdirSync(folder).filter((name) => /^\d\d-[\w-]+\.js$/.test(name));

// Each example checks its own result, and exits with an error where that is wrong.
test.each(examples)('%s runs and reports its result', async (name) => {
  const { stdout } = await promisify(execFile)(process.execPath, [path.join(folder, name)]);
  expect(stdout).toMatch(/\S/);
});
