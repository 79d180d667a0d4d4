'use strict';

const { decode, operands, start } = require('./operands');

const EXAMPLES = 3;

function isClose({ result, tolerance }, gpuBits, cpuBits) {
  const [gpu, cpu] = [decode(result, gpuBits), decode(result, cpuBits)];
  if (!Number.isFinite(gpu)) return Object.is(gpu, cpu);
  return Math.abs(gpu - cpu) <= tolerance.relative * Math.abs(gpu) + tolerance.absolute;
}

/** One line on where the devices' results for an instruction differ, or none. */
function differences(instruction, gpu, cpu) {
  const cases = [];
  for (let index = 0; index < gpu.length; index++) {
    if (gpu[index] === cpu[index]) continue;
    if (!instruction.tolerance || !isClose(instruction, gpu[index], cpu[index])) cases.push(index);
  }
  const examples = cases.slice(0, EXAMPLES).map((index) => {
    const inputs = instruction.operands.map((kind, column) =>
      operands[start(kind, column) + index].toString(16),
    );
    return `(${inputs.join(', ')}) gave ${cpu[index].toString(16)}, not ${gpu[index].toString(16)}`;
  });
  return cases.length > 0 ? [`${instruction.name}: ${cases.length} cases: ${examples.join('; ')}`] : [];
}

module.exports = { differences };
