'use strict';

const fs = require('node:fs');
const path = require('node:path');
const cuda = require('../..');
const { random } = require('../support');

let kernels;
let r;
beforeAll(async () => {
  const filename = path.join(__dirname, 'kernels.cu');
  kernels = await cuda.compile(fs.readFileSync(filename, 'utf8'), { filename });
});
beforeEach(() => {
  r = random(3);
});

/** Launches with each typed array copied to the device, and afterwards back into itself. */
function run(name, grid, block, args, options) {
  const values = args.map((arg) => (ArrayBuffer.isView(arg) ? cuda.toDevice(arg) : arg));
  kernels.getFunction(name).launchKernel(grid, block, values, options);
  args.forEach((arg, index) => ArrayBuffer.isView(arg) && values[index].readSync({ into: arg }));
}

const make = (Type, length, value) => Type.from({ length }, (_, index) => value(index));
const integers = (length) => make(Int32Array, length, () => r.int(-(2 ** 31), 2 ** 31 - 1));
const sum = (values) => values.reduce((total, value) => total + value, 0);
const sumOver = (length, term) => sum(make(Array, length, term));

function expectClose(actual, expected, tolerance) {
  const isClose = (value, index) => Math.abs(actual[index] - value) <= tolerance * Math.abs(value);
  expect(expected.filter((value, index) => !isClose(value, index))).toEqual([]);
}

test('a tree reduction in dynamic shared memory', () => {
  const [data, sums] = [integers(1000), new BigInt64Array(8)];
  run('treeSum', 8, 128, [1000, data, sums], { sharedMemory: 8 * 128 });
  expect(sums).toEqual(make(BigInt64Array, 8, (i) => BigInt(sum(data.subarray(128 * i, 128 * i + 128)))));
});

test('a reduction by shuffles', () => {
  const [data, greatest] = [integers(5001), Int32Array.of(-(2 ** 31))];
  run('shuffleMax', 3, 96, [data.length, data, greatest]);
  expect(greatest[0]).toBe(Math.max(...data));
});

test('a scan', () => {
  const data = new Uint32Array(integers(512).buffer);
  const expected = make(Uint32Array, 512, (i) => sum(data.subarray(0, i)));
  run('scan', 1, 256, [data]);
  expect(data).toEqual(expected);
});

test('a bitonic sort', () => {
  const data = make(Float32Array, 1024, r.normal);
  const expected = data.toSorted();
  run('bitonicSort', 1, 1024, [data]);
  expect(data).toEqual(expected);
});

test("CUB's radix sort", () => {
  const data = integers(512);
  const expected = data.toSorted();
  run('radixSort', 1, 128, [data]);
  expect(data).toEqual(expected);
});

test('a histogram', () => {
  const [data, counts] = [make(Uint8Array, 20_001, () => 128 + 30 * r.normal()), new Uint32Array(256)];
  run('histogram', 7, 100, [data.length, data, counts]);
  expect(counts).toEqual(make(Uint32Array, 256, (bin) => data.filter((value) => value === bin).length));
});

test('a stencil with weights in constant memory', () => {
  const [width, height] = [37, 21];
  const weights = make(Int16Array, 9, () => r.int(-500, 500));
  const [image, out] = [
    make(Int8Array, width * height, () => r.int(-128, 127)),
    new Int32Array(width * height),
  ];
  kernels.getGlobal('weights').write(weights);
  run('stencil', [3, 3], [16, 8], [width, height, image, out]);
  const clamp = (value, length) => Math.min(Math.max(value, 0), length - 1);
  const pixel = (x, y) => image[clamp(y, height) * width + clamp(x, width)];
  const term = (i, k) =>
    weights[k] * pixel((i % width) + (k % 3) - 1, Math.floor(i / width) + Math.floor(k / 3) - 1);
  expect(out).toEqual(make(Int32Array, out.length, (i) => sumOver(9, (k) => term(i, k))));
});

test('a tiled matrix product', () => {
  const [rows, inner, columns] = [19, 45, 35];
  const [a, b] = [rows, columns].map((side) => make(Float32Array, side * inner, () => r.int(-99, 99)));
  const c = new Float32Array(rows * columns);
  run('matrixProduct', [3, 2], [16, 16], [rows, inner, columns, a, b, c]);
  const term = (i, k) => a[Math.floor(i / columns) * inner + k] * b[k * columns + (i % columns)];
  expect(c).toEqual(make(Float32Array, c.length, (i) => sumOver(inner, (k) => term(i, k))));
});

test('softmax', () => {
  const data = make(Float32Array, 8 * 77, () => 200 + 3 * r.normal());
  const rows = make(Array, 8, (row) => Array.from(data.subarray(77 * row, 77 * row + 77), Math.exp));
  run('softmax', 2, 128, [77, data]);
  expectClose(
    data,
    rows.flatMap((row) => row.map((value) => value / sum(row))),
    2e-6,
  );
});

test('a spin lock between lanes, warps and blocks', () => {
  const [lock, total] = [new Int32Array(1), new Int32Array(1)];
  run('spinLock', 5, 70, [lock, total]);
  expect([lock[0], total[0]]).toEqual([0, (349 * 350) / 2]);
});

test('loops of divergent lengths', () => {
  const steps = new Int32Array(1000);
  run('collatz', 10, 100, [steps]);
  const count = (n) => (n === 1 ? 0 : 1 + count(n % 2 ? 3 * n + 1 : n / 2));
  expect(steps).toEqual(make(Int32Array, 1000, (i) => count(i + 1)));
});

test('compaction by ballot', () => {
  const [data, out, count] = [integers(999), new Int32Array(999), new Int32Array(1)];
  run('keepPositive', 8, 128, [999, data, out, count]);
  expect(out.slice(0, count[0]).sort()).toEqual(data.filter((value) => value > 0).sort());
});

test('a hash set', () => {
  const keys = make(BigUint64Array, 1024, () => BigInt(r.int(1, 700)) << 40n);
  const table = new BigUint64Array(769);
  run('hashSet', 8, 128, [keys, table.length, table]);
  expect(table.filter(Boolean).sort()).toEqual(BigUint64Array.from(new Set(keys)).sort());
});

test('a sparse product', () => {
  const rows = make(Array, 96, () => make(Array, r.int(0, 12), () => [r.int(0, 49), r.int(1, 99) / 8]));
  const starts = make(Int32Array, 97, (i) => rows.slice(0, i).flat().length);
  const columns = Int16Array.from(rows.flat(), ([column]) => column);
  const values = Float64Array.from(rows.flat(), ([, value]) => value);
  const [x, y] = [make(Float64Array, 50, () => r.int(-1e6, 1e6)), new Float64Array(96)];
  run('sparseProduct', 2, 48, [starts, columns, values, x, y]);
  expect([...y]).toEqual(rows.map((row) => sum(row.map(([column, value]) => value * x[column]))));
});

test('rounds between grid-wide barriers', () => {
  const row = make(Uint32Array, 80, (i) => Number(i === 0));
  run('pascalRow', 2, 40, [78, row, new Uint32Array(80)], { cooperative: true });
  const choose = (k) => (k === 0 ? 1n : (choose(k - 1) * BigInt(79 - k)) / BigInt(k));
  expect(row).toEqual(make(Uint32Array, 80, (k) => Number(choose(k) % 2n ** 32n)));
});

test('double-precision maths, with huge angles', () => {
  const [data, out] = [make(Float64Array, 128, () => 10 ** r.uniform(-1, 25)), new Float64Array(8 * 128)];
  run('doubleMaths', 2, 64, [data, out]);
  const { sin, cos, log, atan2, cbrt, exp } = Math;
  const reference = (x) => [sin(x), cos(x), x ** 0.37, log(x), atan2(x, 3), cbrt(x), exp(1 / x), x % 7];
  expectClose(out, [...data].flatMap(reference), 1e-15);
});

test('pairs of halves', () => {
  const data = make(Float32Array, 128, () => r.int(2, 40));
  const out = cuda.zeros([64, 2], 'float32');
  run('halfPairs', 1, 64, [cuda.toDevice(data, { shape: [64, 2] }), out]);
  expect(out.readSync()).toEqual(data.map((x, i) => x * data[i ^ 1] - x));
});

test('recursion through function pointers', () => {
  const out = new Int32Array(100);
  run('indirectCalls', 2, 50, [out]);
  const fibonacci = [0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55];
  expect(out).toEqual(make(Int32Array, 100, (i) => (i % 2 ? (i % 11) ** 2 : fibonacci[i % 11])));
});

test('a median filter in local memory', () => {
  const [data, out] = [make(Uint16Array, 208, () => r.int(0, 65535)), new Uint16Array(200)];
  run('medianOfNine', 4, 50, [data, out]);
  expect(out).toEqual(make(Uint16Array, 200, (i) => data.slice(i, i + 9).sort()[4]));
});
