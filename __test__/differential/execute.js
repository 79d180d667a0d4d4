'use strict';

// Runs a list of instructions, a thread for each case.

const { CASES, kinds, operands, start } = require('./operands');

const BLOCK = 64;

function declare(register, kind) {
  return `.reg ${kind === 'pred' ? '.pred' : `.b${kinds[kind].bits}`} ${register};`;
}

function load(kind, column) {
  const [register, address] = ['abce'[column], `[input+${8 * start(kind, column)}]`];
  const read = kind === 'pred' ? `ld.global.b32 word, ${address}; setp.ne.b32 ${register}, word, 0;` : '';
  return declare(register, kind) + (read || `ld.global.b${kinds[kind].bits} ${register}, ${address};`);
}

function step({ code, result, operands }) {
  const { bits } = kinds[result];
  const widen = result === 'pred' ? 'selp.b64 wide, 1, 0, d' : `cvt.u64.u${bits} wide, d`;
  return `  { ${declare('d', result)} ${operands.map(load).join(' ')}
    ${code};
    ${widen}; st.global.b64 [global], wide; add.u64 global, global, ${8 * CASES}; }\n`;
}

/** The oldest GPU that has all the instructions. */
const architectureOf = (instructions) => Math.max(...instructions.map(({ since }) => since ?? 75));

/** `global` is the address of the thread's result, and `shared` that of a cell of its own. */
function ptxOf(instructions) {
  return `.version 8.1
.target sm_${architectureOf(instructions)}
.address_size 64
.visible .entry run(.param .u64 inputs, .param .u64 outputs) {
  .shared .align 8 .b8 cells[${8 * BLOCK}];
  .reg .b64 input, global, wide;
  .reg .b32 shared, thread, word;
  mov.u32 thread, %tid.x; mov.u32 shared, cells; mad.lo.u32 shared, thread, 8, shared;
  mov.u32 word, %ctaid.x; mad.lo.u32 thread, word, ${BLOCK}, thread;
  ld.param.u64 input, [inputs]; cvta.to.global.u64 input, input; mad.wide.u32 input, thread, 8, input;
  ld.param.u64 global, [outputs]; cvta.to.global.u64 global, global; mad.wide.u32 global, thread, 8, global;
${instructions.map(step).join('')}  ret;
}
`;
}

/** The bits of each instruction's results. */
function execute(device, instructions) {
  const kernel = device.loadModuleSync(Buffer.from(ptxOf(instructions))).getFunction('run');
  const outputs = device.zeros(instructions.length * CASES, 'uint64');
  kernel.launchKernel(CASES / BLOCK, BLOCK, [device.toDevice(operands), outputs]);
  const results = outputs.readSync();
  return instructions.map((_, index) => results.subarray(index * CASES, (index + 1) * CASES));
}

module.exports = { architectureOf, execute, ptxOf };
