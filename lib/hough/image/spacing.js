'use strict';

/** @import { Circle } from '../../../types/hough-images' */

const f = Math.fround;

/**
 * Drops each circle that is nearer than `minDistance` to an earlier one that was kept, in float32.
 * @param {Circle[]} circles
 * @param {number} minDistance
 * @param {{ width: number, height: number }} image
 */
function spaceOut(circles, minDistance, { width, height }) {
  // Kept circles are chained by the cell of a grid, in which a near one is at most one cell away.
  const side = Math.max(minDistance + 1, Math.sqrt((width * height) / (circles.length + 1)));
  const columns = Math.floor(width / side) + 3;
  const latest = new Int32Array(columns * (Math.floor(height / side) + 3)).fill(-1);
  const earlier = new Int32Array(circles.length);
  const limit = f(minDistance * minDistance);

  return circles.filter(({ x, y }, index) => {
    const cell =
      Math.floor(Math.min(y, height) / side + 1) * columns + Math.floor(Math.min(x, width) / side + 1);
    for (let row = cell - columns; row <= cell + columns; row += columns) {
      for (let near = row - 1; near <= row + 1; near++) {
        for (let other = latest[near]; other >= 0; other = earlier[other]) {
          const dx = f(x - circles[other].x);
          const dy = f(y - circles[other].y);
          if (f(f(dx * dx) + f(dy * dy)) < limit) return false;
        }
      }
    }
    earlier[index] = latest[cell];
    latest[cell] = index;
    return true;
  });
}

module.exports = { spaceOut };
