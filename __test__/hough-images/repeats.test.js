'use strict';

// `lines` repeats its last search where it can. These calls differ from the one before in one thing.

const cuda = require('../..');
const { random } = require('../support');
const { expectShapes } = require('./compare');
const { edgeScene } = require('../../benches/hough-images/drawing');
const { loadOpenCv } = require('../../benches/peers/hough-opencv');

const { circles, grey, lines } = cuda.hough;
const [WIDTH, HEIGHT] = [96, 64];
const OPTIONS = { threshold: 25 };
let opencv;
beforeAll(async () => (opencv = await loadOpenCv()));

const frame = (seed, width = WIDTH, height = HEIGHT) => edgeScene(random(seed), width, height);

async function expectLines(image, options = OPTIONS) {
  const edges = grey(image);
  const found = await lines(edges, options);
  const { maxLines = Infinity, stream: _, ...forOpenCv } = options;
  expectShapes(found, opencv.lines(image, forOpenCv).slice(0, maxLines));
  edges.free();
  return found;
}

async function startRepeating(options = OPTIONS) {
  for (const seed of [1, 2, 3]) expect((await expectLines(frame(seed), options)).length).toBeGreaterThan(1);
}

test('each frame gets its own lines, and earlier results stay as they were', async () => {
  const first = await expectLines(frame(9));
  const copy = structuredClone(first);
  await startRepeating();
  expect(first).toEqual(copy);
});

test.each([
  [OPTIONS, { threshold: 35 }],
  [OPTIONS, { ...OPTIONS, maxLines: 1 }],
  [OPTIONS, { ...OPTIONS, rho: 2 }],
  [{ ...OPTIONS, maxLines: 2 }, OPTIONS],
  [
    { ...OPTIONS, maxLines: 2 },
    { ...OPTIONS, rho: undefined },
  ],
])('after %j, %j counts', async (before, after) => {
  await startRepeating(before);
  await expectLines(frame(3), after);
});

test('an object of options may change between calls', async () => {
  const options = { ...OPTIONS };
  await startRepeating(options);
  options.threshold = 40;
  await expectLines(frame(3), options);
  options.threshold = -1;
  await expect(lines(grey(frame(3)), options)).rejects.toThrow('threshold');
});

test.each([
  [HEIGHT, WIDTH],
  [WIDTH, HEIGHT - 1],
  [WIDTH - 1, HEIGHT],
])('a frame of %i×%i counts', async (width, height) => {
  await startRepeating();
  await expectLines(frame(4, width, height));
});

test('an array of the same size with colours or another dtype is not taken for grey', async () => {
  await startRepeating();
  const image = frame(5);
  const colour = Uint8Array.from({ length: 3 * WIDTH * HEIGHT }, (_, i) => image.data[Math.floor(i / 3)]);
  const found = await lines(cuda.toDevice(colour).reshape([HEIGHT, WIDTH, 3]), OPTIONS);
  expectShapes(found, opencv.lines(image, OPTIONS));
  await expect(lines(cuda.zeros([HEIGHT, WIDTH], 'uint16'), OPTIONS)).rejects.toThrow('need a range');
});

test('a frame with too many lines for one launch, and another helper, may come between', async () => {
  await startRepeating();
  const r = random(6);
  const data = Uint8Array.from({ length: WIDTH * HEIGHT }, () => (r() < 0.5 ? 255 : 0));
  expect((await expectLines({ data, width: WIDTH, height: HEIGHT })).length).toBeGreaterThan(512);
  await startRepeating();
  await circles(frame(7), { threshold: 20 });
  await startRepeating();
});

test('searches that overlap get their own lines', async () => {
  await startRepeating();
  await Promise.all([4, 5, 6, 7, 8].map((seed) => expectLines(frame(seed))));
  await startRepeating();
});

test('a freed image or stream is named, and the next frame works', async () => {
  const stream = cuda.createStream();
  const options = { ...OPTIONS, stream };
  await startRepeating(options);
  const freed = grey(frame(4));
  freed.free();
  await expect(lines(freed, options)).rejects.toThrow(/^lines: image .*freed/);
  await startRepeating(options);
  stream.free();
  await expect(lines(grey(frame(4)), options)).rejects.toThrow(/stream.*freed/i);
  await startRepeating();
});
