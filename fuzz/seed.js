'use strict';

// Writes small PTX programs for the parser and the decoder to start from: the instructions of the differential
// tests, one a file, and the kernels of their CUDA sources. Usage: node fuzz/seed.js FOLDER

const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const execute = require('../__test__/differential/execute');
const { expand } = require('../__test__/differential/expand');
const instructions = require('../__test__/differential/instructions');
const matrices = require('../__test__/differential/matrices');

const root = path.join(__dirname, '..');
const SOURCES = ['differential/ampere.cu', 'differential/kernels.cu'];
/** The fuzzer spends little time on a longer seed. */
const MAX_BYTES = 12_000;

/** The decoder's target has less memory than the tests' operands take. */
const withNearOperands = (ptx) => ptx.replace(/\[input\+(\d+)\]/g, (_, offset) => `[input+${offset % 4088}]`);

/** The parameters are those that the decoder's target passes. */
function textureProgram(code) {
  const rank = /\.(\d)d/.exec(code)[1];
  const coordinates = { 1: '{x}', 2: '{x, y}', 3: '{x, y, x, x}' }[rank];
  const parameters = 'a b c d tex1 su1 tex2 su2 tex3 su3'.split(' ').map((name) => `.param .u64 ${name}`);
  return `.version 8.0
.target sm_80
.address_size 64
.entry run(${parameters.join(', ')}) {
  .reg .b64 object, out; .reg .b32 x, y, v<4>;
  ld.param.u64 object, [${code.startsWith('su') ? 'su' : 'tex'}${rank}]; ld.param.u64 out, [a];
  mov.u32 y, %tid.x; mad.wide.u32 out, y, 16, out; ld.v4.b32 {v0, v1, v2, v3}, [out]; shl.b32 x, y, 4;
  ${code.replace('AT', `[object, ${coordinates}]`).replace('ALL', '{v0, v1, v2, v3}')};
  st.v4.b32 [out], {v0, v1, v2, v3};
}\n`;
}

const TEXTURE_INSTRUCTIONS = [
  'tex.{1d,2d,3d}.v4.{f32,u32,s32}.{f32,s32} ALL, AT',
  'tex.level.2d.v4.f32.f32 ALL, AT, x',
  'tld4.{r,a}.2d.v4.f32.f32 ALL, AT',
  'suld.b.{1d,2d,3d}.v4.b32.{trap,clamp,zero} ALL, AT',
  'suld.b.{1d,2d,3d}.b32.{clamp,zero} v0, AT',
  'sust.b.{1d,2d,3d}.v4.b32.{trap,clamp,zero} AT, ALL',
  'sust.b.{1d,2d,3d}.b32.{clamp,zero} AT, v0',
].flatMap(expand);

/** A program for each kernel of a source, with the declarations that come before the first. */
function kernelsOf(source) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'napi-cuda-seeds-'));
  const command = ['compile', path.join(root, '__test__', source), '--arch', '80', '--out', folder];
  execFileSync(process.execPath, [path.join(root, 'lib/cli/main.js'), ...command]);
  const generated = require(path.join(folder, `${path.basename(source, '.cu')}.js`));
  const { ptx } = generated.load({ loadModuleSync: JSON.parse });
  fs.rmSync(folder, { recursive: true });
  const [preamble, ...kernels] = ptx.replace(/^\s*\/\/.*\n/gm, '').split(/^(?=\.visible \.entry)/m);
  return kernels.map((kernel) => preamble + kernel);
}

const folder = process.argv[2];
if (folder === undefined) {
  console.error('Usage: node fuzz/seed.js FOLDER');
  process.exit(2);
}
const all = (groups) => Object.values(groups).flat();
const seeds = [
  fs.readFileSync(path.join(root, 'crates/cpu/tests/cpu/sample.ptx'), 'utf8'),
  ...all(instructions).map((one) => withNearOperands(execute.ptxOf([one]))),
  ...all(matrices.groups).map((one) => matrices.ptxOf([one])),
  ...TEXTURE_INSTRUCTIONS.map(textureProgram),
  ...SOURCES.flatMap(kernelsOf),
].filter((ptx) => ptx.length <= MAX_BYTES);
fs.mkdirSync(folder, { recursive: true });
seeds.forEach((ptx, index) => fs.writeFileSync(path.join(folder, `seed-${index}.ptx`), ptx));
console.log(`Wrote ${seeds.length} seeds to ${folder}`);
