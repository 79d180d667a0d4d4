'use strict';

// The utility process: it answers each request from the page with one analysed frame.

const cuda = require('napi-cuda');
const paint = require('./generated/paint').load();

const SCENE = { width: 810, height: 540 };
const PANEL_SIDE = 320;
const TILE = [32, 8];
const MAX_LINES = 100;

const drawScene = paint.getFunction('drawScene');
const drawHeatMap = paint.getFunction('drawHeatMap');
const scene = cuda.alloc([SCENE.height, SCENE.width, 4], 'uint8');
let picture;

const tilesOver = ({ width, height }) => [Math.ceil(width / TILE[0]), Math.ceil(height / TILE[1])];

async function download(image) {
  const [height, width] = image.shape;
  return { width, height, data: await image.read() };
}

function heatMap(array, low, high, [height, width] = [PANEL_SIDE, PANEL_SIDE]) {
  const [rows, columns] = array.shape;
  const values = array.astype('float32');
  const panel = cuda.alloc([height, width, 4], 'uint8');
  const args = [values, [columns, rows], low, high, panel, [width, height]];
  drawHeatMap.launchKernel(tilesOver({ width, height }), TILE, args);
  const view = download(panel);
  // Memory outlives the work that is queued on it, so there is no need to wait.
  values.free();
  panel.free();
  return view;
}

/** One edge can make several peaks side by side. The lines come strongest first. */
function withoutEchoes(lines) {
  const isEcho = (line, other) => {
    // Past half a turn, a line comes round again with its distance negated.
    const alignment = Math.cos(line.theta - other.theta);
    return Math.abs(alignment) > 0.999 && Math.abs(line.rho - Math.sign(alignment) * other.rho) < 15;
  };
  return lines.filter((line, index) => !lines.slice(0, index).some((other) => isEcho(line, other)));
}

async function analyse(image, { blur, edgeThreshold, lineVotes, circleVotes }) {
  const side = Math.min(image.shape[0], image.shape[1]);
  const grey = cuda.hough.grey(image, { blur });
  const edgeMap = cuda.hough.canny(grey, { low: edgeThreshold / 2, high: edgeThreshold });
  const votes = cuda.hough.accumulator(edgeMap);
  const magnitudes = cuda.fft.spectrum(grey);
  // Noise of one grey level has a magnitude of about the root of the pixel count.
  const noiseFloor = Math.log(grey.length) / 2;
  const thumbnail = grey.shape.map((length) => Math.ceil((length * PANEL_SIDE) / Math.max(...grey.shape)));

  const pending = [
    cuda.hough.lines(edgeMap, { threshold: lineVotes, maxLines: MAX_LINES }),
    cuda.hough.circles(grey, {
      minRadius: Math.ceil(side / 25),
      maxRadius: Math.ceil(side / 7),
      minDistance: side / 12,
      threshold: circleVotes,
      edgeThreshold,
    }),
    download(image),
    heatMap(edgeMap, 0, 255, thumbnail),
    heatMap(votes, 0, side / 16),
    heatMap(magnitudes, noiseFloor - 1, noiseFloor + 6),
  ];
  const [lines, circles, source, edges, accumulator, spectrum] = await Promise.all(pending);
  for (const array of [grey, edgeMap, votes, magnitudes]) array.free();
  return { lines: withoutEchoes(lines), circles, views: { source, edges, accumulator, spectrum } };
}

/** `opened` is a new picture, or null to go back to the scene. */
async function answer({ opened, seconds, settings }) {
  const start = performance.now();
  if (opened !== undefined) {
    picture?.free();
    picture = opened && cuda.toDevice(opened.data, { shape: [opened.height, opened.width, 4] });
  }
  if (!picture) drawScene.launchKernel(tilesOver(SCENE), TILE, [scene, [SCENE.width, SCENE.height], seconds]);
  const frame = await analyse(picture ?? scene, settings);
  return { ...frame, device: cuda.device().name, milliseconds: performance.now() - start };
}

process.parentPort.once('message', ({ ports: [page] }) => {
  page.on('message', async ({ data }) => {
    page.postMessage(await answer(data).catch((error) => ({ error: error.message })));
  });
  page.start();
});
