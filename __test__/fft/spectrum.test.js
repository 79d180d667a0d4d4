'use strict';

const cuda = require('../..');
const { expectError, random } = require('../support');
const { dft, expectClose, randomArray, shifted } = require('./reference');

const { spectrum } = cuda.fft;

const SCALES = { log: Math.log1p, magnitude: (magnitude) => magnitude, power: (magnitude) => magnitude ** 2 };

function reference(values, shape, scale) {
  const axes = [shape.length - 2, shape.length - 1];
  const z = dft(values, shape, axes, -1);
  const plain = Float64Array.from({ length: z.length / 2 }, (_, i) =>
    SCALES[scale](Math.hypot(z[2 * i], z[2 * i + 1])),
  );
  return new Float64Array(shifted(Buffer.from(plain.buffer), shape, axes, false).buffer);
}

describe.each([
  ['uint8', 'float32'],
  ['float32', 'float32'],
  ['float64', 'float64'],
  ['complex64', 'float32'],
  ['complex128', 'float64'],
])('%s gives %s', (dtype, resultType) => {
  const shapes = [
    [16, 32],
    [7, 9],
    [6, 5],
    [5, 6],
    [1, 8],
    [9, 1],
    [2, 2],
    [3, 2],
    [1, 1],
    [3, 2, 5, 70],
    [2, 1100],
  ];
  test.each(shapes.map((shape) => [shape]))('%j', (shape) => {
    const { array, values } = randomArray(random(1), shape, dtype);
    const result = spectrum(array);
    expect([result.dtype, result.shape]).toEqual([resultType, shape]);
    expectClose(result, reference(values, shape, 'log'));
  });
});

test.each(Object.keys(SCALES))('scale %s, in place', (scale) => {
  const { array, values } = randomArray(random(2), [2, 7, 12], 'float32');
  expect(spectrum(array, { scale, out: array, stream: cuda.createStream() })).toBe(array);
  expectClose(array, reference(values, [2, 7, 12], scale));
});

test.each([1e-30, 1e30])('a magnitude of %d, whose square no float holds', (value) => {
  const impulse = cuda.toDevice(Float32Array.of(value, 0, 0, 0), { shape: [2, 2] });
  expectClose(spectrum(impulse, { scale: 'magnitude' }), Array(4).fill(value));
  expectClose(spectrum(impulse), Array(4).fill(Math.log1p(value)));
});

test('a graph follows its input, and scratch memory is given back', () => {
  const array = cuda.zeros([3, 5], 'uint8');
  const graph = cuda.capture(() => spectrum(array, { scale: 'magnitude' }));
  array.fill(2);
  graph.launch();
  expectClose(graph.result, [0, 0, 0, 0, 0, 0, 0, 30, 0, 0, 0, 0, 0, 0, 0]);

  const { live } = array.device.memoryInfo();
  spectrum(array, { out: graph.result }).synchronizeSync();
  expect(array.device.memoryInfo().live).toBeLessThanOrEqual(live);
});

test.each([[[270, 1920]], [[255, 2101]]])('a real %j image gives what it gives as complex', (shape) => {
  const { array } = randomArray(random(4), shape, 'float32');
  expectClose(spectrum(array), spectrum(array.astype('complex128')).readSync());
});

test('an image may start at an odd element', () => {
  const { array, values } = randomArray(random(3), [25], 'float32');
  expectClose(spectrum(array.subarray(1).reshape([4, 6])), reference(values.subarray(2), [4, 6], 'log'));
});

test('an empty batch gives an empty result', () => {
  expect(spectrum(cuda.alloc([0, 4, 4], 'float32')).shape).toEqual([0, 4, 4]);
});

test('bad input', () => {
  const array = cuda.zeros([4, 4], 'complex64');
  expectError(() => spectrum(array, { scale: 'db' }), TypeError, 'spectrum: scale needs', '"db"');
  expectError(() => spectrum(array, { out: array }), TypeError, 'dtype float32, got complex64');
  expectError(() => spectrum(array.reshape(16)), RangeError, 'two dimensions');
  expectError(() => spectrum(cuda.alloc([4, 0], 'float32')), RangeError, 'needs an element');
  expectError(() => spectrum(cuda.zeros([8, 8, 4], 'uint8')), TypeError, 'hough.grey');
});
