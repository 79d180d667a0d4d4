'use strict';

const ALL_ONES = 2n ** 64n - 1n;

/**
 * A kernel argument made of 64-bit words. A launch copies its arguments, so one serves every call: making
 * a new Buffer would cost more than the rest of a small helper.
 */
class Struct {
  #words;
  /** What each word was last set from. Programs repeat their shapes, and BigInts are slow. */
  #given;

  /** @param {number} words */
  constructor(words) {
    this.#words = new BigUint64Array(words);
    this.#given = new Float64Array(words);
    this.bytes = Buffer.from(this.#words.buffer);
  }

  /**
   * @param {number} word
   * @param {number} value
   */
  setInteger(word, value) {
    if (this.#given[word] === value) return this;
    this.#given[word] = value;
    this.#words[word] = BigInt(value);
    return this;
  }

  /**
   * Writes the two words of a `Divisor` (kernels/divisor.cuh).
   * @param {number} word
   * @param {number} value at least 1
   */
  setDivisor(word, value) {
    if (this.#given[word] === value) return this;
    this.#words[word + 1] = ALL_ONES / BigInt(value);
    return this.setInteger(word, value);
  }
}

/** Makes a function that gives a `Divisor` argument, good until its next call. */
function divisorArgument() {
  const struct = new Struct(2);
  return (/** @type {number} */ value) => struct.setDivisor(0, value).bytes;
}

module.exports = { Struct, divisorArgument };
