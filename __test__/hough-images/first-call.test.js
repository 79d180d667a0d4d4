'use strict';

// A helper's first search starts only after its code has loaded, some turns of the event loop later.

const { scene } = require('../../examples/hough/scene');

const SEARCHES = [
  ['lines', { threshold: 30 }],
  ['segments', { threshold: 20 }],
  ['circles', { threshold: 15, edgeThreshold: 60 }],
  ['circles', { method: 'fitted' }],
];

beforeEach(() => jest.resetModules().useFakeTimers());
afterEach(() => jest.useRealTimers());

test.each(SEARCHES)(
  'the first %s with %j takes its arguments as they were at the call',
  async (name, settings) => {
    const cuda = require('napi-cuda');
    const grey = cuda.hough.grey(scene({ width: 160, height: 120 }), { blur: 1 });
    const image = name === 'circles' ? grey : cuda.hough.canny(grey, { low: 30, high: 60 });
    const [copy, stream] = [image.astype('uint8'), cuda.createStream()];
    const options = { ...settings, stream };
    const first = Promise.all([cuda.hough[name](copy, options), cuda.hough[name](copy, options)]);
    options.threshold = 1e6;
    copy.fill(0).free();
    stream.free();
    const found = await first;
    const expected = await cuda.hough[name](image, settings);
    expect(expected.length).toBeGreaterThan(0);
    expect(found).toEqual([expected, expected]);
  },
);

test('a first search that is refused after its wait holds up no other', async () => {
  const { hough, zeros } = require('napi-cuda');
  const edges = zeros([8, 8], 'uint8');
  const [refused, found] = await Promise.allSettled([
    hough.lines(edges, { threshold: 1, rho: 0 }),
    hough.lines(edges, { threshold: 1 }),
  ]);
  expect(refused.reason.message).toMatch(/^lines: rho needs/);
  expect(found.value).toEqual([]);
});
