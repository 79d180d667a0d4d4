'use strict';

// Writes the centred spectrum of a picture as a PNG. Without a picture, it takes slanted stripes.
// Usage: node examples/10-spectrum.js [output.png] [picture]

const assert = require('node:assert');
const os = require('node:os');
const path = require('node:path');
const cuda = require('napi-cuda');
const sharp = require('sharp');

const [output = path.join(os.tmpdir(), 'spectrum.png'), picture] = process.argv.slice(2);
const WAVES = { x: 40, y: 15 };

function stripes(width, height) {
  const pixels = Uint8Array.from({ length: width * height }, (_, i) => {
    const [x, y] = [(i % width) / width, Math.floor(i / width) / height];
    const inDisc = Math.hypot(x - 0.5, y - 0.5) < 0.1;
    return (inDisc ? 170 : 90) + 60 * Math.cos(2 * Math.PI * (WAVES.x * x + WAVES.y * y));
  });
  return sharp(pixels, { raw: { width, height, channels: 1 } });
}

async function main() {
  const source = picture ? sharp(picture).autoOrient() : stripes(511, 384);
  const { data, info } = await source.flatten().greyscale().raw().toBuffer({ resolveWithObject: true });
  const { width, height } = info;

  const image = cuda.toDevice(data, { shape: [height, width], dtype: 'uint8' });
  const spectrum = await cuda.fft.spectrum(image).read();

  // Frequency 0 is the sum of the pixels, and nothing is brighter.
  const at = (x, y) => spectrum[((height >> 1) + y) * width + (width >> 1) + x];
  assert(Math.abs(at(0, 0) - Math.log1p(data.reduce((sum, pixel) => sum + pixel, 0))) < 1e-3);
  if (!picture) assert(Math.min(at(WAVES.x, WAVES.y), at(-WAVES.x, -WAVES.y)) > at(WAVES.x, -WAVES.y) + 5);

  const pixels = Uint8ClampedArray.from(spectrum, (value) => (255 * value) / at(0, 0));
  await sharp(pixels, { raw: { width, height, channels: 1 } })
    .png()
    .toFile(output);
  console.log(`Wrote the ${width} × ${height} spectrum to ${output}`);
}

main();
