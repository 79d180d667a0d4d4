'use strict';

// A generated picture with known lines and circles.

/** Blends a colour into the pixels of a box, where `distance(x, y)` to the shape's outline is negative. */
function paint({ data, width, height }, colour, distance, box = [0, 0, width, height]) {
  const [left, top, right, bottom] = box.map(Math.round);
  for (let y = Math.max(top, 0); y < Math.min(bottom, height); y++) {
    for (let x = Math.max(left, 0); x < Math.min(right, width); x++) {
      const cover = Math.min(0.5 - distance(x, y), 1);
      const at = 4 * (y * width + x);
      if (cover > 0) for (let c = 0; c < 3; c++) data[at + c] += cover * (colour[c] - data[at + c]);
    }
  }
}

const around = (x, y, reach) => [x - reach - 2, y - reach - 2, x + reach + 2, y + reach + 2];

/** An RGBA image, with the `slopes` and `discs` that are in it. `time`, in seconds, moves them. */
function scene({ width = 960, height = 540, time = 0 } = {}) {
  const image = { data: new Uint8ClampedArray(4 * width * height).fill(255), width, height };
  const degrees = (angle) => (angle * Math.PI) / 180;
  const sway = (phase) => Math.sin(time + phase) - Math.sin(phase);
  paint(image, [20, 26, 54], () => -1);

  const slopes = [
    { y: 0.5, angle: 79, colour: [58, 74, 124] },
    { y: 0.66, angle: 104, colour: [98, 124, 172] },
    { y: 0.87, angle: 86, colour: [156, 180, 212] },
  ].map(({ y, angle, colour }, i) => {
    const theta = degrees(angle + 3 * sway(2 * i));
    const [cos, sin] = [Math.cos(theta), Math.sin(theta)];
    const rho = 0.5 * width * cos + y * height * sin;
    paint(image, colour, (px, py) => rho - px * cos - py * sin);
    return { rho, theta };
  });

  for (const [x, y, size, sides, colour] of [
    [0.37, 0.22, 0.085, 3, [92, 200, 170]],
    [0.86, 0.58, 0.075, 4, [70, 190, 150]],
  ]) {
    const [cx, cy, inner] = [x * width, y * height, size * height];
    const normals = Array.from({ length: sides }, (_, k) => 0.4 + time / 3 + (2 * Math.PI * k) / sides);
    const distance = (px, py) =>
      Math.max(...normals.map((a) => (px - cx) * Math.cos(a) + (py - cy) * Math.sin(a))) - inner;
    paint(image, colour, distance, around(cx, cy, 2 * inner));
  }

  const discs = [
    [0.14, 0.22, 0.13, [250, 204, 120]],
    [0.57, 0.17, 0.07, [236, 130, 120]],
    [0.75, 0.2, 0.1, [226, 230, 244]],
    [0.92, 0.13, 0.05, [170, 150, 240]],
    [0.2, 0.74, 0.08, [30, 38, 74]],
    [0.53, 0.68, 0.1, [244, 236, 220]],
  ].map(([across, down, size, colour], i) => {
    const [x, y, radius] = [across * width, (down + 0.03 * sway(i)) * height, size * height];
    paint(image, colour, (px, py) => Math.hypot(px - x, py - y) - radius, around(x, y, radius));
    return { x, y, radius };
  });

  return { ...image, slopes, discs };
}

module.exports = { scene };
