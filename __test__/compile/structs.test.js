'use strict';

const cuda = require('../..');

const kernels = cuda.compileSync(
  `#include <cuda_fp16.h>
   struct Tag { short a, b; };
   struct Hidden { char c[3]; };
   enum Phase : unsigned char { GAS, SOLID };
   struct Body { bool alive; double mass; float2 at; __half glow; Tag tags[2]; long long id; Phase phase;
                 Hidden hidden; float* out; };
   struct Huge { int words[10000]; };
   __global__ void step(Body* bodies) {
     Body& body = bodies[threadIdx.x];
     body.mass += body.at.y + body.tags[1].b + __half2float(body.glow) + body.phase + body.hidden.c[2];
     body.id--;
     if (body.out) *body.out = sizeof(Body);
   }`,
  {
    structs: {
      Body: ['alive', 'mass', 'at', 'glow', 'tags', 'id', 'phase', 'hidden', 'out'],
      Tag: ['a', 'b'],
      Huge: ['words'],
    },
  },
);
const [Body, Tag] = ['Body', 'Tag'].map((name) => kernels.getStruct(name));
const body = {
  alive: true,
  mass: 0.125,
  at: [1, 20],
  glow: -1.5,
  tags: [
    { a: -1, b: 2 },
    { a: 3, b: 400 },
  ],
  id: -(2n ** 62n),
  phase: 1,
  hidden: Buffer.of(1, 2, 3),
  out: 0n,
};

test('a kernel reads what pack wrote, and unpack what the kernel wrote', () => {
  const out = cuda.zeros(1, 'float32');
  const bodies = cuda.toDevice(Body.pack([body, { ...body, alive: false, out }]));
  kernels.getFunction('step').launchKernel(1, 2, [bodies]);
  const after = { ...body, mass: 422.625, id: body.id - 1n };
  expect(Body.unpack(bodies.readSync())).toEqual([after, { ...after, alive: false, out: out.address }]);
  expect(out.readSync()[0]).toBe(Body.size);
  out.free();
});

test.each([0, 2 ** -24, -65504, Infinity, NaN])('the half %d comes back', (glow) => {
  expect(Body.unpack(Body.pack([{ ...body, glow }]))[0].glow).toBe(glow);
});

test('any number of structs go through, and an error gives the index', () => {
  const tags = Array.from({ length: 20000 }, (_, a) => ({ a, b: 1 - a }));
  const bytes = Tag.pack(tags);
  expect(Tag.unpack(bytes)).toEqual(tags);
  expect(Tag.unpack(bytes.subarray(4, 8))).toEqual([tags[1]]);
  expect(Tag.unpack(Int16Array.of(5, 6).buffer)).toEqual([{ a: 5, b: 6 }]);
  expect(Tag.unpack(Tag.pack([]))).toEqual([]);
  expect(() => Tag.pack([...tags, { a: 1, b: 40000 }])).toThrow('objects[20000].b (short)');
});

test("pack and unpack can be an array's callback", () => {
  const lists = [[{ a: 1, b: 2 }], [{ a: 3, b: 4 }]];
  expect(lists.map(Tag.pack).map(Tag.unpack)).toEqual(lists);
});

test.each([
  [() => kernels.getStruct('Hidden'), cuda.CudaError, /no struct 'Hidden'.*Body, Tag.*`structs`/],
  [() => Tag.pack({ a: 1, b: 2 }), TypeError, 'objects needs an array'],
  [() => Tag.pack([{ a: 1 }]), TypeError, "needs the field 'b'"],
  [() => Body.pack([{ ...body, out: cuda.zeros(1, 'int32') }]), TypeError, 'float32'],
  [() => kernels.getStruct('Huge').pack([]), RangeError, '32768 bytes'],
  [() => Tag.pack([], Buffer.alloc(4)), TypeError, 'pack: takes at most 1 argument'],
  [() => Tag.unpack(Buffer.alloc(8), 4), TypeError, 'unpack: takes at most 1 argument, got 4'],
  [() => Tag.unpack([1, 2]), TypeError, 'typed array'],
  [() => Tag.unpack(new Uint8Array(6)), RangeError, 'whole structs of 4 bytes, got 6'],
])('bad input %# is refused by name', (run, kind, message) => {
  expect(run).toThrow(kind);
  expect(run).toThrow(message);
});
