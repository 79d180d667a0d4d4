'use strict';

// Seeded programs over several streams, arrays, views and graphs, against the same steps done in order on
// the host.

const cuda = require('../..');
const { random } = require('../support');

const [ROWS, WIDTH] = [4, 16];

const kernels = cuda.compileSync(
  `__constant__ unsigned bias;
  struct Operands { unsigned* to; const unsigned* from; };

  // Dawdles between its load and its store, so that a missing wait shows.
  __device__ void mixOne(unsigned* to, const unsigned* from, unsigned salt, int delay) {
    unsigned mixed = to[threadIdx.x] * 31 + salt;
    for (volatile int i = 0; i < delay; i = i + 1) {}
    to[threadIdx.x] = mixed + ((const volatile unsigned*)from)[threadIdx.x] + bias;
  }

  __global__ void mix(unsigned* to, const unsigned* from, unsigned salt, int delay) {
    mixOne(to, from, salt, delay);
  }

  __global__ void mixStruct(Operands o, unsigned salt, int delay) { mixOne(o.to, o.from, salt, delay); }`,
  { structs: { Operands: ['to', 'from'] } },
);
const [mix, mixStruct] = [kernels.getFunction('mix'), kernels.getFunction('mixStruct')];
const bias = { device: kernels.getGlobal('bias', 'uint32'), host: new Uint32Array(1) };

const launchForms = [
  (args, options) => mix.launchKernel(1, WIDTH, args, options),
  (args, options) => mix.launchKernel(1, WIDTH, mix.packArguments(args), options),
  (args, options) => mix.launchKernel(1, WIDTH, Buffer.from(mix.packArguments(args)), options),
  ([to, from, ...rest], options) => mixStruct.launchKernel(1, WIDTH, [{ to, from }, ...rest], options),
  (args, options) => {
    args.forEach((value, index) => mix.setArg(index, value));
    mix.launchKernel(1, WIDTH, undefined, options);
  },
];

class Program {
  constructor(seed) {
    this.next = random(seed);
    this.streams = [undefined, cuda.createStream(), cuda.createStream(), cuda.createStream()];
    this.arrays = Array.from({ length: 5 }, () => this.allocate());
    this.graphs = [];
    this.reads = [];
  }

  options() {
    return { stream: this.next.pick(this.streams) };
  }

  allocate() {
    return {
      device: cuda.zeros(ROWS * WIDTH, 'uint32', this.options()),
      host: new Uint32Array(ROWS * WIDTH),
    };
  }

  row() {
    const { device, host } = this.next.pick(this.arrays);
    const begin = this.next.int(0, ROWS - 1) * WIDTH;
    return { device: device.subarray(begin, begin + WIDTH), host: host.subarray(begin, begin + WIDTH) };
  }

  /** Queues a step that a graph can hold, and returns its twin for the host. */
  queueStep() {
    const [to, from, salt] = [this.row(), this.row(), this.next.int(0, 2 ** 32 - 1)];
    const choice = this.next();
    if (choice < 0.1) {
      const target = this.next.pick([to, bias]);
      target.device.fill(salt, this.options());
      return () => target.host.fill(salt);
    }
    if (choice < 0.25) {
      to.device.copyFrom(from.device, this.options());
      return () => to.host.set(from.host);
    }
    const delay = this.next.pick([0, 0, 2000]);
    this.next.pick(launchForms)([to.device, from.device, salt, delay], this.options());
    return () => to.host.set(to.host.map((value, i) => value * 31 + salt + from.host[i] + bias.host[0]));
  }

  write() {
    const { device, host } = this.next.pick([this.row(), bias]);
    host.fill(this.next.int(0, 2 ** 32 - 1));
    device.write(host, this.options());
  }

  read({ device, host } = this.next.pick(this.arrays)) {
    this.reads.push({ actual: device.read(this.options()), expected: host.slice() });
  }

  capture() {
    this.graphs.push(cuda.capture(() => Array.from({ length: this.next.int(1, 4) }, () => this.queueStep())));
  }

  replay() {
    if (this.graphs.length === 0) this.capture();
    const graph = this.next.pick(this.graphs);
    graph.launch(this.options());
    for (const twin of graph.result) twin();
  }

  replaceArray() {
    for (const graph of this.graphs.splice(0)) graph.free();
    const old = this.arrays.shift();
    this.read(old);
    old.device.free();
    this.arrays.push(this.allocate());
  }

  replaceStream() {
    this.streams.splice(1, 1)[0].free();
    this.streams.push(cuda.createStream());
  }

  run(steps) {
    const rare = ['write', 'read', 'read', 'capture', 'replay', 'replay', 'replaceArray', 'replaceStream'];
    for (let i = 0; i < steps; i++) {
      if (this.next() < 0.3) this[this.next.pick(rare)]();
      else this.queueStep()();
    }
    for (const array of this.arrays) this.read(array);
  }
}

test.each([1, 2, 3, 4, 5, 6, 7, 8])('program %i gives what one stream gives', async (seed) => {
  const program = new Program(seed);
  program.run(300);
  for (const { actual, expected } of program.reads) expect(await actual).toEqual(expected);
  for (const stream of program.streams) stream?.free();
});
