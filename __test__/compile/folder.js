'use strict';

const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');

const root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'napi-cuda é ')));
afterAll(() => fs.rmSync(root, { recursive: true, force: true }));

/** A new folder with a space and an accent in its path. `files` maps relative paths to their content. */
function folderWith(files = {}) {
  const folder = fs.mkdtempSync(path.join(root, 'test-'));
  const at = (name = '') => path.join(folder, name);
  at.write = (name, content) => {
    fs.mkdirSync(path.dirname(at(name)), { recursive: true });
    fs.writeFileSync(at(name), content);
  };
  for (const [name, content] of Object.entries(files)) at.write(name, content);
  return at;
}

module.exports = { folderWith };
