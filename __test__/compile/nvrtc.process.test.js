'use strict';

const { runNode, runNodeCleanly } = require('../support');
const { folderWith } = require('./folder');

/** In a child: what compiling throws, and whether a module compiled ahead of time still loads. */
function tryToCompile(cuda) {
  try {
    cuda.compileSync('__global__ void k() {}');
  } catch ({ code, message }) {
    const { functions } = cuda.loadModuleSync('__test__/compile/fixtures/format-1.json');
    return { code, message, functions };
  }
}

test.each([
  ['an empty folder', '', 'was not found'],
  ['a file that is no library', 'notes.txt', 'cannot be loaded'],
])('NAPI_CUDA_NVRTC at %s gives the place and the remedy', async (_, name, problem) => {
  const place = folderWith({ 'notes.txt': 'not a library' })(name);
  const { result } = await runNodeCleanly(tryToCompile, { env: { NAPI_CUDA_NVRTC: place } });
  expect(result).toMatchObject({ code: 'NVRTC_NOT_FOUND', functions: ['plain', 'shapes::width'] });
  for (const fact of [problem, place, 'napi-cuda setup']) expect(result.message).toContain(fact);
});

test('the process can exit in the middle of a compile', async () => {
  const script = (cuda) => {
    cuda.compile('#include <cooperative_groups.h>\n__global__ void k() {}');
    setTimeout(() => process.exit(0), 100);
  };
  const { code } = await runNode(script, { env: { NAPI_CUDA_CACHE: folderWith()() } });
  expect(code).toBe(0);
});
