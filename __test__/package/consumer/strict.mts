// This file is only type-checked, with the strictest settings and a browser's types.
import {
  type CudaTexture,
  type DeviceArray,
  compile,
  createTexture,
  fft,
  hough,
  loadModuleSync,
  pinned,
  toDevice,
  zeros,
} from 'napi-cuda';

const values = zeros(4, 'float32', { stream: undefined });
const pixels = zeros([2, 2], 'uint8');

// Results go wherever an ArrayBuffer's view does.
const result = await values.read();
new Blob([result, values.readSync(), await values.read({ stream: undefined }), pinned(4, 'uint8').host]);
new Blob([values.readSync({ into: undefined })]);
new ImageData(new Uint8ClampedArray(pixels.readSync().buffer), 1);
new ImageData(pixels.readSync({ into: new Uint8ClampedArray(4) }), 1);
new MessageChannel().port1.postMessage(result, [result.buffer]);
const found = await hough.tracks({ x: values, y: values, z: values }, { field: 2, sigmaXY: 1, sigmaZ: 1 });
new Blob([found.pt, found.labels]);
values.write(values.readSync({ into: new Float32Array(new SharedArrayBuffer(16)) }));
declare const reused: Buffer | undefined;
values.readSync({ into: reused }) satisfies Buffer | Float32Array;
// @ts-expect-error
values.readSync({ into: reused }) satisfies Float32Array;
// @ts-expect-error
values.readSync() satisfies Buffer;
// @ts-expect-error
values.readSync({ into: new Int32Array(4) });

// Raw bytes are uint8, unless a dtype is given.
toDevice(new ArrayBuffer(4)) satisfies DeviceArray<'uint8'>;
toDevice(new SharedArrayBuffer(4), { shape: [2, 2] }) satisfies DeviceArray<'uint8'>;
toDevice(new ArrayBuffer(4), { dtype: 'float32' }) satisfies DeviceArray<'float32'>;
// @ts-expect-error
toDevice(result) satisfies DeviceArray<'uint8'>;

// A function can be an array's callback, but an index alone is no options.
[result, result.buffer].map(toDevice) satisfies DeviceArray[];
[values].map(fft.fftshift).map(fft.rfft).map(fft.spectrum) satisfies DeviceArray<'float32'>[];
[pixels].map(hough.grey) satisfies DeviceArray<'uint8'>[];
[pixels].map(hough.accumulator) satisfies DeviceArray<'int32'>[];
[{ x: values, y: values, z: values }].map(hough.riemannTransform) satisfies DeviceArray<'float32'>[];
[values].map(createTexture) satisfies CudaTexture<'float32'>[];
await Promise.all(['', ''].map(compile));
// @ts-expect-error
[result].map(toDevice) satisfies DeviceArray<'uint8'>[];
// @ts-expect-error
toDevice(result, 4);
// @ts-expect-error
fft.fftshift(values, 0);
// @ts-expect-error
fft.fftshift(values, { axis: 0 });

// An option may be undefined.
toDevice(result, { shape: undefined, dtype: undefined }).write(result, { offset: undefined });
fft.fft(values, { axes: undefined, norm: undefined, out: undefined });
hough.grey({ data: pixels, width: 2, height: 2, format: undefined }, { blur: undefined, device: undefined });

// Interfaces describe structs, defines and kernels.
interface Settings {
  count: number;
  weights: DeviceArray<'float32'>;
}
interface Tuning {
  TILE: number;
}
interface Kernels {
  scale: [values: DeviceArray<'float32'>, settings: Settings];
}
declare const settings: Settings;
declare const defines: Tuning;

const untyped = (await compile('', { defines, flags: undefined })).getFunction('any');
untyped.launchKernel(1, 1, [settings, { nested: [settings] }], { sharedMemory: undefined });
// @ts-expect-error
untyped.launchKernel(1, 1, [{ count: 'three' }]);
// @ts-expect-error
untyped.launchKernel(1, 1, [values.read()]);
// @ts-expect-error
await compile('', { headers: { 'a.h': 1 } });

// A suggestion is a number or an array, and a launch takes both.
const { grid, block } = untyped.suggestLaunch(1000);
untyped.launchKernel(grid, block, []);
// @ts-expect-error
block satisfies number;

const typed = await compile<Kernels>('');
typed.getFunction('scale').launchKernel(1, 1, [values, settings]);
// @ts-expect-error
typed.getFunction('scale').launchKernel(1, 1, [pixels, settings]);
// @ts-expect-error
loadModuleSync<Kernels>('scale.ptx').getFunction('scael');
