'use strict';

const cuda = require('../..');
const { expectError } = require('../support');
const { valuesOf } = require('./dtypes');

const kernels = cuda.compileSync(
  `struct Opaque { short a; double b; };
  struct Body { bool alive; double mass; float3 position; short tags[2]; };
  struct Span { const float* data; int length; };
  struct Job { Span input; float* output; };

  __global__ void opaque(char, Opaque value, double* out) { out[0] = value.a, out[1] = value.b; }

  __global__ void body(Body b, double* out) {
    out[0] = b.alive, out[1] = b.mass;
    out[2] = b.position.x, out[3] = b.position.y, out[4] = b.position.z;
    out[5] = b.tags[0], out[6] = b.tags[1];
  }

  __global__ void sum(Job job) {
    for (int i = 0; i < job.input.length; i++) *job.output += job.input.data[i];
  }`,
  {
    structs: {
      Body: ['alive', 'mass', 'position', 'tags'],
      Span: ['data', 'length'],
      Job: ['input', 'output'],
    },
  },
);
const [opaque, body, sum] = ['opaque', 'body', 'sum'].map((name) => kernels.getFunction(name));

describe('a struct without named fields', () => {
  const bytes = Buffer.alloc(16);
  bytes.writeInt16LE(-7, 0);
  bytes.writeDoubleLE(0.1, 8);
  const { buffer } = Uint8Array.from(bytes);

  test.each([[bytes], [buffer], [new DataView(buffer)], [new Uint32Array(buffer)]])(
    'takes bytes: %#',
    (value) => {
      const out = cuda.zeros(2, 'float64');
      opaque.launchKernel(1, 1, [0, value, out]);
      expect(valuesOf(out)).toEqual([-7, 0.1]);
    },
  );

  test.each([15, 17, 100_000])('refuses %i bytes', (size) => {
    expectError(() => opaque.launchKernel(1, 1, [0, Buffer.alloc(size), null]), RangeError, '16', `${size}`);
  });

  test('refuses an object, with a pointer to the structs option', () => {
    expectError(() => opaque.launchKernel(1, 1, [0, { a: 1, b: 2 }, null]), TypeError, 'Opaque', 'structs');
  });
});

describe('a struct with named fields', () => {
  const fields = { tags: [-5, 6], position: [2, 3, 4], mass: 0.1, alive: true };

  test('takes an object with its fields in any order, or its bytes', () => {
    const packed = body.packArguments([fields, null]);
    expect(body.params[0]).toEqual({ type: 'Body', offset: 0, size: 32 });
    for (const value of [fields, packed.subarray(0, 32)]) {
      const out = cuda.zeros(7, 'float64');
      body.launchKernel(1, 1, [value, out]);
      expect(valuesOf(out)).toEqual([1, 0.1, 2, 3, 4, -5, 6]);
    }
  });

  test('names the field that is missing or wrong', () => {
    const pack = (changes) => () => body.packArguments([{ ...fields, ...changes }, null]);
    expectError(pack({ mass: undefined }), TypeError, 'body', 'mass');
    expectError(pack({ position: [1, 2] }), TypeError, 'position');
    expectError(pack({ tags: [0, 2 ** 15] }), RangeError, 'tags', '32768');
    for (const value of [null, 1, [true, 1, [1, 2, 3], [1, 2]]]) {
      expectError(() => body.packArguments([value, null]), TypeError, 'Body');
    }
  });

  test('holds arrays and other structs, by each of the three ways to pass it', () => {
    const output = cuda.zeros(1, 'float32');
    const job = { input: { data: cuda.toDevice(Float32Array.of(1, 2, 4)), length: 3 }, output };
    const packed = sum.packArguments([job]);
    sum.setArg(0, job);
    sum.launchKernel(1, 1, [job]);
    job.input.length = 0;
    sum.launchKernel(1, 1, packed);
    sum.launchKernel(1, 1);
    expect(valuesOf(output)).toEqual([21]);
  });

  test('has its arrays checked like any other', () => {
    const jobWith = (data) => [{ input: { data, length: 0 }, output: null }];
    expectError(() => sum.launchKernel(1, 1, jobWith(cuda.zeros(1, 'int32'))), TypeError, 'data', 'float32');
    const data = cuda.zeros(1, 'float32');
    const packed = sum.packArguments(jobWith(data));
    data.free();
    expectError(() => sum.launchKernel(1, 1, jobWith(data)), 'USE_AFTER_FREE');
    expectError(() => sum.launchKernel(1, 1, packed), 'USE_AFTER_FREE');
  });

  test('may have a getter that itself launches', () => {
    const [inner, output] = [cuda.zeros(7, 'float64'), cuda.zeros(1, 'float32')];
    const input = {
      data: cuda.toDevice(Float32Array.of(1, 2)),
      get length() {
        body.launchKernel(1, 1, [fields, inner]);
        return 2;
      },
    };
    sum.launchKernel(1, 1, [{ input, output }]);
    expect([valuesOf(output), inner.readSync()[1]]).toEqual([[3], 0.1]);
  });

  test('may have a getter that frees an earlier field', () => {
    const data = cuda.zeros(1, 'float32');
    const input = {
      data,
      get length() {
        data.free();
        return 0;
      },
    };
    expectError(() => sum.launchKernel(1, 1, [{ input, output: null }]), 'USE_AFTER_FREE');
  });
});
