'use strict';

const f = Math.fround;

/** Points that keep their distance, by float32 arithmetic. */
class Spacing {
  #limit;
  #cellsPerPixel;
  #columns;
  #rows;
  /** Points are chained by the cell of a grid, in which a near one is at most one cell away. */
  #latest;
  /** The x, y and link of each point. Links are offsets in here, and 0 ends a chain. */
  #points = [NaN];

  /**
   * @param {{ width: number, height: number }} image
   * @param {number} minDistance
   * @param {number} most how many points may come
   */
  constructor({ width, height }, minDistance, most) {
    const side = Math.max(minDistance + 1, Math.sqrt((width * height) / (most + 1)));
    this.#limit = f(minDistance * minDistance);
    this.#cellsPerPixel = 1 / side;
    this.#columns = Math.ceil(width / side) + 2;
    this.#rows = Math.ceil(height / side) + 2;
    this.#latest = new Array(this.#columns * this.#rows).fill(0);
  }

  /**
   * Adds a point unless it is too near to an earlier one.
   * @param {number} x
   * @param {number} y
   * @param {boolean} inDoubt false for a point that is known to be clear, which saves the search
   */
  tryAdd(x, y, inDoubt) {
    const columns = this.#columns;
    const latest = this.#latest;
    const points = this.#points;
    const column = Math.min((x * this.#cellsPerPixel + 1) | 0, columns - 2);
    const cell = Math.min((y * this.#cellsPerPixel + 1) | 0, this.#rows - 2) * columns + column;
    for (let middle = cell - columns; inDoubt && middle <= cell + columns; middle += columns) {
      for (let near = middle - 1; near <= middle + 1; near++) {
        for (let other = latest[near]; other > 0; other = points[other + 2] | 0) {
          const dx = f(x - points[other]);
          const dy = f(y - points[other + 1]);
          if (f(f(dx * dx) + f(dy * dy)) < this.#limit) return false;
        }
      }
    }
    latest[cell] = points.push(x, y, latest[cell]) - 3;
    return true;
  }
}

module.exports = { Spacing };
