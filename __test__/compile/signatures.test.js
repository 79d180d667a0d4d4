'use strict';

const cuda = require('../..');
const { expectError } = require('../support');
const { resultOf } = require('./evaluate');

const typesOf = (module, name) => module.getFunction(name).params.map(({ type }) => type);

describe('kernels', () => {
  let module;
  beforeAll(() => {
    module = cuda.compileSync(
      `#include <cuda_fp16.h>
      enum class Op : unsigned char { add, negate };
      typedef short Count;
      struct Opaque;
      template <class T> struct Traits { typedef T* Pointer; };

      extern "C" __global__ void f(Count n, Op op, __half h, int4 v, float* __restrict__ out) {
        *out = n + (int)op + (float)h + v.w;
      }
      extern "C" __global__ void pointers(const float4*, Opaque*, Op*, float (*)[3], void**) {}
      namespace outer { namespace inner {
        __global__ void nested(double x, float* out) { *out = x; }
        extern "C" __global__ void unmangled(unsigned x, float* out) { *out = x; }
      } }
      namespace { __global__ void hidden(Op op, float* out) { *out = (int)op; } }
      __global__ void twice(int x, float* out) { *out = 2 * x; }
      __global__ void twice(Op x, float* out) { *out = -2 * (int)x; }
      template <class T, Op op> __global__ void apply(T x, typename Traits<float>::Pointer out) {
        *out = op == Op::negate ? -x : x;
      }
      template <class... T> __global__ void pack(T... values) {}`,
      { instantiate: ['apply<Count, Op::negate>', 'pack<bool, Op, dim3>'] },
    );
  });

  test('have their C++ names', () => {
    expect(module.functions).toEqual([
      'apply<Count, Op::negate>',
      'f',
      'hidden',
      'outer::inner::nested',
      'pack<bool, Op, dim3>',
      'pointers',
      'twice(Op, float*)',
      'twice(int, float*)',
      'unmangled',
    ]);
  });

  test('extern "C" hides no type, and typedefs and enums are seen through', () => {
    expect(module.getFunction('f').params).toEqual([
      { type: 'short', offset: 0, size: 2 },
      { type: 'Op', offset: 2, size: 1 },
      { type: '__half', offset: 4, size: 2 },
      { type: 'int4', offset: 16, size: 16 },
      { type: 'float*', offset: 32, size: 8 },
    ]);
    expect(resultOf(module, 'f', -7, 1, 0.5, [0, 0, 0, 100])).toBe(94.5);
    expectError(() => resultOf(module, 'f', 0, 256, 0, [0, 0, 0, 0]), RangeError, 'args[1] (Op)');
  });

  test('an instance that was not compiled points to instantiate', () => {
    expectError(() => module.getFunction('pack<int>'), 'CUDA_ERROR_NOT_FOUND', 'instantiate');
  });

  test('pointers know what they point to', () => {
    expect(typesOf(module, 'pointers')).toEqual([
      'const float4*',
      'Opaque*',
      'Op*',
      'float (*)[3]',
      'void**',
    ]);
    const [floats, bytes] = [cuda.zeros(8, 'float32'), cuda.zeros(8, 'uint8')];
    const pack = (...args) => module.getFunction('pointers').packArguments([...args, null]);
    expect(pack(floats, bytes, bytes, floats)).toHaveLength(40);
    expectError(() => pack(floats, null, floats, null), TypeError, 'args[2]', 'uint8');
    expectError(() => pack(floats, null, null, bytes), TypeError, 'args[3]', 'float32');
  });

  test('are found in namespaces, among overloads and as instances', () => {
    expect(resultOf(module, 'outer::inner::nested', 1.5)).toBe(1.5);
    expect(typesOf(module, 'unmangled')).toEqual(['unsigned int', 'float*']);
    expect(resultOf(module, 'hidden', 1)).toBe(1);
    expect(resultOf(module, 'twice(int, float*)', 4)).toBe(8);
    expect(resultOf(module, 'twice(Op, float*)', 1)).toBe(-2);
    expect(resultOf(module, 'apply<Count, Op::negate>', 3)).toBe(-3);
    expect(typesOf(module, 'pack<bool, Op, dim3>')).toEqual(['bool', 'Op', 'dim3']);
  });
});

describe('the types are those of the kernel itself', () => {
  const kernel = '__global__ void step(int n, float* out) { *out = n; }';
  const other = '__device__ void step(float, float*) {}';

  test.each([
    ['beside a function of its name', `${other} namespace own { extern "C" ${kernel} }`],
    ['among overloads', `__device__ float step(float x) { return x; } extern "C" ${kernel}`],
    [
      'when a macro makes it',
      `#define MAKE(x) extern "C" __global__ void x##ep(int n, float* out) { *out = n; }
      namespace own { MAKE(st) }`,
    ],
    ['when another is switched off', `#if 0\n__global__ void gone() {}\n#endif\nextern "C" ${kernel}`],
    [
      'when a macro removes another',
      `#define DROP(...)\nDROP(;__global__ void gone();) extern "C" ${kernel}`,
    ],
    ['when its name is a macro', `#define NAME step\nextern "C" ${kernel.replace('step', 'NAME')}`],
    ['in a namespace like an internal one', `namespace a_INTERNAL_b { ${kernel} }`],
  ])('%s', (_, source) => {
    const module = cuda.compileSync(source);
    const [name] = module.functions;
    expect(name).toMatch(/^(a_INTERNAL_b::)?step$/);
    expect(typesOf(module, name)).toEqual(['int', 'float*']);
    expect(resultOf(module, name, 3)).toBe(3);
  });
});

test("libcu++'s complex numbers are complex", () => {
  const module = cuda.compileSync(`#include <cuda/std/complex>
    using Complex = cuda::std::complex<float>;
    __global__ void k(Complex z, const Complex* all, float* out) { *out = z.imag() + all->real(); }`);
  const all = cuda.toDevice(Float32Array.of(10, 20), { dtype: 'complex64' });
  expect(resultOf(module, 'k', [1, 2], all)).toBe(12);
  expectError(() => resultOf(module, 'k', [1, 2], cuda.zeros(1, 'complex128')), TypeError, 'args[1]');
});

test('deeply nested templates keep their names and types', () => {
  const type = `${'lib::Box<Int<-1>, '.repeat(12)}int${'>'.repeat(12)}`;
  const module = cuda.compileSync(
    `template <int> struct Int; namespace lib { template <class...> struct Box; }
    template <class T> __global__ void k(short n, T*, float* out) { *out = n; }`,
    { instantiate: [`k<${type}>`] },
  );
  expect(module.functions[0].replaceAll(' ', '')).toBe(`k<${type}>`.replaceAll(' ', ''));
  expect(typesOf(module, module.functions[0])[0]).toBe('short');
});

describe('structs', () => {
  const source = `
    namespace model { struct Cell { char tag; short grid[2][3]; }; }
    struct Body { float mass; const double* extra; model::Cell cells[2]; float3 position; };
    __global__ void weigh(Body b, float* out) { *out = b.mass + b.extra[1] + b.cells[1].grid[1][0] + b.position.z; }`;
  const structs = { Body: ['mass', 'extra', 'cells', 'position'], 'model::Cell': ['grid', 'tag'] };

  test.each([[[]], [['-std=c++14']], [['-std=c++20']]])(
    'nest, with arrays and pointers, under %j',
    (flags) => {
      const cell = (value) => ({
        tag: 1,
        grid: [
          [0, 0, 0],
          [value, 0, 0],
        ],
      });
      const extra = cuda.toDevice(Float64Array.of(0, 20));
      const body = { mass: 1, extra, cells: [cell(0), cell(300)], position: [0, 0, 4000] };
      expect(resultOf(cuda.compileSync(source, { structs, flags }), 'weigh', body)).toBe(4321);
    },
  );

  test.each([
    ['a field left out', { Body: ['mass', 'extra', 'cells'] }, 'structs.Body'],
    ['a misspelt field', { Body: ['mas', 'extra', 'cells', 'position'] }, '"mas"'],
    ['an unknown struct', { Bodies: ['mass'] }, 'Bodies'],
    ['no fields', { Body: [] }, 'structs.Body'],
  ])('the compiler refuses %s', (_, structs, fact) => {
    expectError(() => cuda.compileSync(source, { structs }), cuda.CompileError, fact);
  });

  test('may be in an anonymous namespace, and hold an enum without a name', () => {
    const module = cuda.compileSync(
      `namespace { struct Mode { enum { off, on } state; wchar_t letter; }; }
      __global__ void k(Mode mode, float* out) { *out = mode.state + mode.letter; }`,
      { structs: { 'const Mode': ['state', 'letter'] } },
    );
    expect(resultOf(module, 'k', { state: 1, letter: 65 })).toBe(66);
  });

  test.each([
    'union S { int a; float b; };',
    'struct S { int a : 3, b : 5; };',
    'struct Base { int a; }; struct S : Base { int b; };',
  ])('%s takes only bytes, and the error says so', (source) => {
    const compile = () => cuda.compileSync(source, { structs: { S: ['a', 'b'] } });
    expectError(compile, cuda.CompileError, 'structs.S', 'only bytes');
  });

  test('a field given twice cannot stand in for another', () => {
    const twice = { 'model::Cell': ['tag', 'tag'] };
    expectError(() => cuda.compileSync(source, { structs: twice }), TypeError, 'once', '"tag"');
  });

  test('a parameter aligned past 16 bytes arrives whole', () => {
    const module = cuda.compileSync(
      `struct alignas(64) Wide { float x; };
      __global__ void k(char c, Wide wide, short s, float* out) { *out = c + wide.x + s; }`,
      { structs: { Wide: ['x'] } },
    );
    expect(resultOf(module, 'k', 1, { x: 20 }, 300)).toBe(321);
  });
});

test('variables have their C++ names and types', () => {
  const module = cuda.compileSync(`
    namespace tables { __constant__ short rows[2][3] = {{1, 2, 3}, {4, 5, -6}}; }
    namespace tables { extern "C" { __device__ int unmangled = -7; } }
    __managed__ short managed = -8;
    __device__ double2 pair = {1.5, 2.5};
    __global__ void k(int i, float* out) { *out = tables::rows[1][i] + pair.x; }`);
  expect(module.getGlobal('tables::rows').readSync()).toEqual(Int16Array.of(1, 2, 3, 4, 5, -6));
  expect(module.getGlobal('unmangled').readSync()).toEqual(Int32Array.of(-7));
  expect(module.getGlobal('managed').readSync()).toEqual(Int16Array.of(-8));
  expect(module.getGlobal('pair').readSync()).toEqual(Float64Array.of(1.5, 2.5));
});

test("the source's macros cannot disturb the reading of signatures", () => {
  const source = '#define T 1\n#define type 2\n#define size 3\nextern "C" __global__ void k(int) {} // \\';
  expect(typesOf(cuda.compileSync(`${source}\n`), 'k')).toEqual(['int']);
});
