'use strict';

const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { runNodeCleanly } = require('../support');

const binary = `napi-cuda.${process.platform}-${process.arch}.node`;

test.each([
  ['missing', () => {}, 'MODULE_NOT_FOUND'],
  ['for another system', (file) => fs.writeFileSync(file, 'not a library'), 'ERR_DLOPEN_FAILED'],
])('a binary that is %s gives an error with the causes and remedies', async (_, prepare, cause) => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'napi-cuda-load-'));
  const loader = path.join(folder, 'lib/native.js');
  fs.cpSync(path.join(__dirname, '../../lib/native.js'), loader);
  prepare(path.join(folder, binary));

  const { result } = await runNodeCleanly(
    (_cuda, file) => {
      try {
        require(file);
      } catch (error) {
        return { code: error.code, message: error.message, cause: error.cause.code };
      }
    },
    { input: loader },
  );
  fs.rmSync(folder, { recursive: true });

  expect(result).toMatchObject({ code: 'ADDON_NOT_LOADED', cause });
  for (const fact of [binary, 'npm run build', 'musl', 'asarUnpack']) expect(result.message).toContain(fact);
});
