'use strict';

const assert = require('node:assert/strict');

const SIDE = 96;

function image(isSet) {
  const data = Uint8Array.from({ length: SIDE * SIDE }, (_, i) =>
    isSet(i % SIDE, Math.floor(i / SIDE)) ? 255 : 0,
  );
  return { data, width: SIDE, height: SIDE };
}

async function kernel({ compile, toDevice }) {
  const kernels = await compile('__global__ void twice(int* values) { values[threadIdx.x] *= 2; }');
  const twice = kernels.getFunction('twice');
  const values = toDevice(new Int32Array([1, 2, 3]));
  twice.launchKernel([1, 1, 1], [3, 1, 1], twice.packArguments([values]));
  assert.deepEqual(await values.read(), new Int32Array([2, 4, 6]));
  assert.throws(() => twice.launchKernel(1, 3, [1.5]), TypeError);
}

async function spectra({ fft, toDevice }) {
  const values = toDevice(new Float32Array([1, 2, 3, 4]), { shape: [2, 2] });
  assert.deepEqual(await fft.swapQuadrants(values).read(), new Float32Array([4, 3, 2, 1]));
  assert.deepEqual(
    await fft.spectrum(values, { scale: 'magnitude' }).read(),
    new Float32Array([0, 4, 2, 10]),
  );
}

async function shapes({ hough }) {
  const halves = image((x) => x > 40);
  const edges = hough.canny(halves, { low: 50, high: 150 });
  assert.deepEqual(await hough.lines(edges, { threshold: 90 }), [{ rho: 40, theta: 0, votes: SIDE }]);

  const [segment] = await hough.segments(edges, { threshold: 50, minLength: 50, maxGap: 2 });
  assert.ok(Math.abs(segment.y2 - segment.y1) >= SIDE - 5);

  const disc = image((x, y) => Math.hypot(x - 48, y - 48) < 20);
  const options = { minRadius: 15, maxRadius: 25, minDistance: 20, threshold: 10, edgeThreshold: 100 };
  const [circle] = await hough.circles(hough.grey(disc, { blur: 1.5 }), options);
  assert.ok(Math.hypot(circle.x - 48, circle.y - 48, circle.radius - 20) < 2);
}

async function tracks({ hough }) {
  const radius = 100;
  const arcs = Float64Array.from({ length: 40 }, (_, i) => 16 + 0.6 * i);
  const hits = {
    x: arcs.map((arc) => radius * Math.sin(arc / radius)),
    y: arcs.map((arc) => radius * (1 - Math.cos(arc / radius))),
    z: arcs.map((arc) => 0.5 * arc),
  };
  const { curvature } = await hough.tracks(hits, { field: 2, sigmaXY: 0.03, sigmaZ: 0.03 });
  assert.equal(curvature.length, 1);
  assert.ok(Math.abs(curvature[0] * radius - 1) < 0.01);
}

/** Runs a kernel and each helper through `cuda`, however that was imported. */
module.exports = async function mainJob(label, cuda) {
  for (const part of [kernel, spectra, shapes, tracks]) await part(cuda);
  console.log(`${label}: a kernel and each helper are right on ${cuda.device().name}`);
};
