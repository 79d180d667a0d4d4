import assert from 'node:assert/strict';
import { CudaError, type DeviceArray, capture, device, fft, hough, pinned, toDevice, zeros } from 'napi-cuda';
import { load } from './scale.js';

const scale = load().getFunction('scale');
using values: DeviceArray<'float32'> = toDevice(new Float32Array([1, 2, 3, 4]));
capture(() => scale.launchKernel(1, 4, [values, 10])).launch();
const shifted: Float32Array = await fft.fftshift(values).read();
assert.deepEqual(shifted, new Float32Array([30, 40, 10, 20]));

const edges = pinned([8, 8], 'uint8');
edges.host.fill(0).fill(255, 16, 24);
const horizontal = { threshold: 7, minTheta: Math.PI / 2, maxTheta: Math.PI / 2 };
const offsets: number[] = (await hough.lines(edges, horizontal)).map((line) => line.rho);
assert.deepEqual(offsets, [2]);

// What the runtime refuses, the types refuse too.
// @ts-expect-error
assert.throws(() => scale.launchKernel(1, 4, [zeros(4, 'float64'), 10]), TypeError);
// @ts-expect-error
assert.throws(() => scale.launchKernel(1, 4, [values]));
// @ts-expect-error
assert.throws(() => scale.setArg(1, values), TypeError);
// @ts-expect-error
assert.throws(() => values.write(new Int32Array(4)), TypeError);
// @ts-expect-error
assert.throws(() => load().getFunction('scael'), CudaError);

console.log(`TypeScript: a compiled kernel and the helpers are right on ${device().name}`);
