'use strict';

// Outside jest, a helper's first search starts only after its code has loaded, some turns of the event loop later.

const cuda = require('../..');
const { runNodeCleanly } = require('../support');

test.each([
  ['lines', { threshold: 30 }],
  ['segments', { threshold: 20 }],
  ['circles', { threshold: 15, edgeThreshold: 60 }],
  ['circles', { method: 'fitted' }],
])('the first %s with %j takes its arguments as they were at the call', async (...input) => {
  const script = async (cuda, [name, settings]) => {
    const grey = cuda.hough.grey(require('./examples/hough/scene').scene({ width: 160, height: 120 }), {
      blur: 1,
    });
    const image = name === 'circles' ? grey : cuda.hough.canny(grey, { low: 30, high: 60 });
    const [copy, stream] = [image.astype('uint8'), cuda.createStream()];
    const options = { ...settings, stream };
    const first = Promise.all([cuda.hough[name](copy, options), cuda.hough[name](copy, options)]);
    options.threshold = 1e6;
    copy.fill(0).free();
    stream.free();
    return { first: await first, later: await cuda.hough[name](image, settings) };
  };
  const { first, later } = (await runNodeCleanly(script, { input })).result;
  expect(later.length).toBeGreaterThan(0);
  expect(first).toEqual([later, later]);
});

test('first searches are refused as later ones are, and hold up no other', async () => {
  const script = async ({ createStream, hough, zeros }) => {
    const [edges, stream, x] = [zeros([8, 8], 'uint8'), createStream(), Float32Array.of(1, 2)];
    stream.free();
    const outcomes = await Promise.allSettled([
      hough.lines(edges, { threshold: 1, stream }),
      hough.lines(edges, { threshold: 1, rho: 0 }),
      hough.tracks({ x, y: x, z: x }, { field: 2, sigmaXY: 0.03, sigmaZ: 0.03, stream }),
      hough.lines(edges, { threshold: 1 }),
    ]);
    return outcomes.map(({ value, reason }) => value ?? reason.code ?? reason.name);
  };
  expect((await runNodeCleanly(script)).result).toEqual([
    'USE_AFTER_FREE',
    'RangeError',
    'USE_AFTER_FREE',
    [],
  ]);
});

test('the first search for tracks takes its hits as they were at the call', async () => {
  const script = async ({ hough }) => {
    const turns = Array.from({ length: 40 }, (_, i) => 0.3 + 0.02 * i);
    const column = (at) => Float32Array.from(turns, at);
    const helix = () => ({
      x: column((t) => 100 * Math.sin(t)),
      y: column((t) => 100 - 100 * Math.cos(t)),
      z: column((t) => 30 * t),
    });
    const [hits, detector] = [helix(), { field: 2, sigmaXY: 0.03, sigmaZ: 0.03 }];
    const first = hough.tracks(hits, detector);
    hits.x.fill(0);
    return [await first, await hough.tracks(helix(), detector)].map(({ pt }) => [...pt]);
  };
  const [first, later] = (await runNodeCleanly(script)).result;
  expect(later).toHaveLength(1);
  expect(first).toEqual(later);
});

// Jest fails the whole run if this loads a file later.
test('under jest, a first search need not be awaited', () => {
  expect(cuda.hough.lines(cuda.zeros([8, 8], 'uint8'), { threshold: 1 })).toBeInstanceOf(Promise);
});
