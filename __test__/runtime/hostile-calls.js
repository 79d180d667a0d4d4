'use strict';

// Spoils good calls at random. Runs in a child process, where a crash or a hang shows as such.

const { inspect, isDeepStrictEqual } = require('node:util');
const cuda = require('../..');
const { random } = require('../support/random');
const { calls, createFixture, gpuOnlyCalls, invoke, joinCommunicator, placesIn } = require('./calls');
const { PlantedError, hostileValue, sabotages } = require('./hostile-values');
const { freshOutcomeOf } = require('./outcomes');

const isCostly = ({ method }) => /^(compile|loadModule|pinned|createStream|setLimits|tracks)/.test(method);

/** These are made on the CPU device, whose refusal must be as clean as any other. */
const refusedCalls = gpuOnlyCalls.map((call) => ({ ...call, receiver: 'cpu' }));
const targets = [...calls, ...refusedCalls];

/** Whether an error is one that the package meant to throw, and not a slip inside it or its kernels. */
function isDeliberate(error) {
  if (error instanceof cuda.CudaError) return !error.fatal && !/INTERNAL|ADDRESS|LAUNCH/.test(error.code);
  // A string may be taken for the path of a module.
  if (error instanceof PlantedError || error.syscall || error.code === 'ERR_INVALID_ARG_VALUE') return true;
  const isSlip = /Cannot read prop|is not a function|is not iterable|call stack/.test(error.message);
  return (error instanceof TypeError || error instanceof RangeError) && !isSlip;
}

class Assault {
  counts = { accepted: 0, refused: 0 };
  findings = new Map();

  constructor(seed) {
    this.next = random(seed);
    this.fixture = createFixture(cuda.device());
  }

  renewFixture() {
    const { device, module, array, other, texture, stream, event, graph } = this.fixture;
    for (const handle of [array, other, texture, stream, event, graph]) handle.free();
    this.fixture = createFixture(device, { module });
    this.sabotaged = false;
  }

  pickCall() {
    const call = this.next.pick(targets);
    const isDull = isCostly(call) || call.args(this.fixture).length === 0;
    return isDull && this.next() > 0.05 ? this.pickCall() : call;
  }

  spoil(values) {
    const { next, fixture } = this;
    const [container, key] = next.pick([...placesIn(values), [values, values.length]]);
    if (container === values || next() < 0.85) {
      container[key] = hostileValue(next, fixture);
      return;
    }
    const [good, later, sabotage] = [container[key], hostileValue(next, fixture), next.pick(sabotages)];
    let reads = 0;
    const get = () => {
      if (reads++ > 0) return later;
      this.sabotaged = true;
      sabotage(fixture);
      return good;
    };
    Object.defineProperty(container, key, { get });
  }

  contents() {
    return [this.fixture.array, this.fixture.other].map((array) => array.readSync()).join();
  }

  note(call, problem, values) {
    const key = `${call.name}: ${problem}`.replace(/\d+/g, 'N').slice(0, 200);
    const shown = inspect(values, {
      showProxy: true,
      customInspect: false,
      maxArrayLength: 5,
      maxStringLength: 20,
    });
    if (!this.findings.has(key)) this.findings.set(key, `${key}, given ${shown.slice(0, 400)}`);
  }

  async strike() {
    const call = this.pickCall();
    const values = call.args(this.fixture);
    this.spoil(values);
    const before = this.next() < 0.1 ? this.contents() : undefined;
    try {
      const result = await invoke(call, this.fixture, values);
      this.counts.accepted++;
      if (result instanceof cuda.CudaStream || result instanceof cuda.CudaModule) result.free();
    } catch (error) {
      this.counts.refused++;
      if (!isDeliberate(error)) this.note(call, error, values);
      if (before && !this.sabotaged && before !== this.contents()) this.note(call, 'threw and wrote', values);
    }
    if (this.sabotaged) this.renewFixture();
  }
}

async function assault({ seed, count }) {
  const pattern = Uint32Array.from({ length: 64 }, (_, i) => 0xabcd0000 + i);
  const bystanders = [];
  const expected = [];
  await joinCommunicator();
  for (const call of calls) expected.push(await freshOutcomeOf(call));
  const run = new Assault(seed);
  for (let i = 0; i < count; i++) {
    await run.strike();
    if (i % 250 > 0) continue;
    // Made along the way, so that they lie among the arrays under attack.
    bystanders.push(cuda.toDevice(pattern));
    const index = (i / 250) % calls.length;
    const outcome = await freshOutcomeOf(calls[index]);
    if (!isDeepStrictEqual(outcome, expected[index]))
      run.note(calls[index], 'a good call went wrong', outcome);
  }
  await cuda.synchronize();
  const harmed = bystanders.filter((array) => array.readSync().join() !== pattern.join()).length;
  return { ...run.counts, harmed, findings: [...run.findings.values()] };
}

module.exports = { assault };
