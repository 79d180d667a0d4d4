'use strict';

const ALL_ONES = 2n ** 64n - 1n;

/**
 * A `Divisor` (kernels/divisor.cuh).
 * @param {number} value at least 1
 */
function divisor(value) {
  const big = BigInt(value);
  return BigUint64Array.of(big, ALL_ONES / big);
}

module.exports = { divisor };
