'use strict';

const cuda = require('../..');
const { expectError } = require('../support');
const { valuesOf } = require('./dtypes');

const entry = (symbol) => `
.visible .entry ${symbol}(.param .u64 out, .param .u32 count, .param .f32 scale)
{
  .reg .b64 %rd<2>;
  .reg .b32 %r<2>;
  .reg .f32 %f<3>;
  ld.param.u64 %rd1, [out];
  ld.param.u32 %r1, [count];
  ld.param.f32 %f1, [scale];
  cvt.rn.f32.s32 %f2, %r1;
  mul.f32 %f2, %f2, %f1;
  st.f32 [%rd1], %f2;
  ret;
}`;
const kernels = cuda.loadModuleSync(
  Buffer.from(
    `.version 8.0\n.target sm_52\n.address_size 64\n${entry('plain')}\n${entry('_Z7mangledPfif')}\n`,
  ),
);

function product(name, count, scale, out = cuda.zeros(1, 'float32')) {
  kernels.getFunction(name).launchKernel(1, 1, [out, count, scale]);
  return valuesOf(out)[0];
}

test('a mangled name gives every check', () => {
  expect(product('mangled', -3, 2)).toBe(-6);
  expectError(() => product('mangled', 2 ** 31, 2), RangeError);
  expectError(() => product('mangled', 1, 2, cuda.zeros(1, 'float64')), TypeError, 'float32');
});

test('PTX alone gives sizes and floatness', () => {
  expect(product('plain', -3, 2)).toBe(-6);
  expect(product('plain', Int32Array.of(5), 0.5)).toBe(2.5);
  expectError(() => product('plain', 1.5, 2), RangeError);
  expectError(() => product('plain', 2 ** 32, 2), RangeError);
  expectError(() => product('plain', cuda.zeros(1, 'int32'), 2), TypeError);
  expectError(() => kernels.getFunction('plain').launchKernel(1, 1, [null, 1]), TypeError);
  expectError(() => kernels.getFunction('plain').launchKernel(1, 1, Buffer.alloc(15)), RangeError);
});

test('a freed array is refused where PTX shows only an integer', () => {
  const out = cuda.zeros(1, 'float32');
  const packed = kernels.getFunction('plain').packArguments([out, 1, 1]);
  out.free();
  expectError(() => product('plain', 1, 1, out), 'USE_AFTER_FREE');
  expectError(() => kernels.getFunction('plain').launchKernel(1, 1, packed), 'USE_AFTER_FREE');
});
