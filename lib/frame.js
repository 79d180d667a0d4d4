'use strict';

// Writes JavaScript values into an ArrayBuffer, in the format that src/model/value.rs describes and reads.
// Any value can be written. Whether it is the right one is for the addon to say.

const { types } = require('node:util');
const { idOf } = require('./handle');
const { describe } = require('./options');

const UNDEFINED = 0;
const NULL = 1;
const BOOLEAN = 2;
const NUMBER = 3;
const BIGINT = 4;
const NEGATIVE_BIGINT = 5;
const HUGE_BIGINT = 6;
const TEXT = 7;
const HANDLE = 8;
const DATA = 9;
const LIST = 10;
const OBJECT = 11;
const OTHER = 12;

const SLOT_BYTES = 16;
const USUAL_BYTES = 1 << 16;
const MAX_BYTES = 1 << 27;
const MAX_DEPTH = 16;
/** No kernel's parameters have more bytes. */
const MAX_DATA_BYTES = 1 << 15;
/** A longer array is only described, so that it is refused at once. */
const MAX_ITEMS = 1 << 17;

const NO_BYTES = new Uint8Array(0);
const encoder = new TextEncoder();
const typedArrayName = /** @type {(this: unknown) => string | undefined} */ (
  Object.getOwnPropertyDescriptor(Object.getPrototypeOf(Uint8Array.prototype), Symbol.toStringTag)?.get
);

/**
 * A view of a typed array's, DataView's or ArrayBuffer's bytes. Nothing if it is detached or anything else.
 * @param {unknown} value
 * @returns {Uint8Array | undefined}
 */
function viewOf(value) {
  try {
    if (ArrayBuffer.isView(value)) {
      const { buffer } = value;
      return types.isAnyArrayBuffer(buffer)
        ? new Uint8Array(buffer, value.byteOffset, value.byteLength)
        : undefined;
    }
    return types.isAnyArrayBuffer(value) ? new Uint8Array(value) : undefined;
  } catch {
    return undefined;
  }
}

/**
 * The bytes to pass beside a frame that describes `value`.
 * @param {unknown} value
 */
function bytesOf(value) {
  return viewOf(value) ?? NO_BYTES;
}

class Frame {
  buffer = new ArrayBuffer(USUAL_BYTES);
  bytes = new Uint8Array(this.buffer);
  words = new Int32Array(this.buffer);
  numbers = new Float64Array(this.buffer);
  bigints = new BigUint64Array(this.buffer);
  /** Whether binary data comes with its bytes. A copy's data is passed beside the frame instead. */
  holdsData = true;
  /** @type {object[] | undefined} where to list the handles that are written */
  handles = undefined;

  get isOversized() {
    return this.bytes.length > USUAL_BYTES;
  }

  /**
   * Each writer takes the index of the first free slot, and returns the next.
   * @param {readonly unknown[]} values
   * @param {number} count
   * @param {number} slot
   * @param {number} depth
   * @returns {number}
   */
  putAll(values, count, slot, depth) {
    for (let i = 0; i < count; i++) {
      const value = values[i];
      if (typeof value === 'number') slot = this.header(slot, NUMBER, value);
      else if (value === undefined) slot = this.header(slot, UNDEFINED, 0);
      else slot = this.put(value, slot, depth);
    }
    return slot;
  }

  /**
   * @param {unknown} value
   * @param {number} slot
   * @param {number} depth
   * @returns {number}
   */
  put(value, slot, depth) {
    if (typeof value === 'object') {
      if (value === null) return this.header(slot, NULL, 0);
      const id = Array.isArray(value) || ArrayBuffer.isView(value) ? undefined : idOf(value);
      if (id === undefined) return this.putContainer(value, slot, depth + 1);
      this.handles?.push(value);
      return this.header(slot, HANDLE, id);
    }
    if (typeof value === 'number') return this.header(slot, NUMBER, value);
    if (typeof value === 'string') return this.putText(TEXT, value, slot);
    if (typeof value === 'boolean') return this.header(slot, BOOLEAN, Number(value));
    if (typeof value === 'bigint') return this.putBigInt(value, slot);
    return value === undefined ? this.header(slot, UNDEFINED, 0) : this.putText(OTHER, describe(value), slot);
  }

  /**
   * @param {object} value
   * @param {number} slot
   * @param {number} depth
   */
  putContainer(value, slot, depth) {
    if (depth > MAX_DEPTH) throw new RangeError(`arguments are nested more than ${MAX_DEPTH} deep`);
    if (Array.isArray(value)) {
      const count = value.length | 0;
      if (count === value.length && count >= 0 && count <= MAX_ITEMS) {
        return this.close(slot, this.putAll(value, count, this.header(slot, LIST, count), depth));
      }
    } else if (ArrayBuffer.isView(value)) {
      return this.putData(value, slot);
    } else if (value.constructor === Object || describe(value) === 'an object') {
      return this.putObject(/** @type {Record<string, unknown>} */ (value), slot, depth);
    } else if (types.isAnyArrayBuffer(value)) {
      return this.putData(value, slot);
    }
    return this.putText(OTHER, describe(value), slot);
  }

  /**
   * @param {Record<string, unknown>} object
   * @param {number} slot
   * @param {number} depth
   */
  putObject(object, slot, depth) {
    let next = this.header(slot, OBJECT, 0);
    let count = 0;
    for (const name in object) {
      next = this.put(object[name], this.putText(TEXT, name, next), depth);
      count++;
    }
    this.numbers[2 * slot + 1] = count;
    return this.close(slot, next);
  }

  /**
   * @param {ArrayBufferView | ArrayBufferLike} data
   * @param {number} slot
   */
  putData(data, slot) {
    // A packed Buffer is on the launch path, where making a view would cost as much as the rest.
    const isBuffer = Buffer.isBuffer(data);
    const name = isBuffer ? 'Buffer' : (typedArrayName.call(data) ?? describe(data).split(' ')[1] ?? '');
    const view = isBuffer && data.length > 0 ? data : viewOf(data);
    if (view === undefined) return this.putText(OTHER, `a detached ${name}`, slot);
    const { length } = view;
    const body = this.putText(TEXT, name, this.header(slot, DATA, length));
    if (!this.holdsData || !(length <= MAX_DATA_BYTES)) return this.close(slot, body);
    this.reserve(body * SLOT_BYTES + length);
    this.bytes.set(view, body * SLOT_BYTES);
    return this.close(slot, body + Math.ceil(length / SLOT_BYTES));
  }

  /**
   * @param {bigint} value
   * @param {number} slot
   */
  putBigInt(value, slot) {
    const fits = value < 0n ? BigInt.asIntN(64, value) === value : BigInt.asUintN(64, value) === value;
    if (!fits) return this.putText(HUGE_BIGINT, describe(value), slot);
    const next = this.header(slot, value < 0n ? NEGATIVE_BIGINT : BIGINT, 0);
    this.bigints[2 * slot + 1] = value;
    return next;
  }

  /**
   * @param {number} tag
   * @param {string} text
   * @param {number} slot
   */
  putText(tag, text, slot) {
    const start = this.header(slot, tag, 0) * SLOT_BYTES;
    this.reserve(start + 3 * text.length);
    const { bytes } = this;
    let { length } = text;
    // Names are short and ASCII, and a loop takes those several times faster than the encoder.
    let seen = length > 64 ? 0x80 : 0;
    for (let i = 0; i < length && seen < 0x80; i++) {
      const code = text.charCodeAt(i);
      bytes[start + i] = code;
      seen |= code;
    }
    if (seen >= 0x80) length = encoder.encodeInto(text, bytes.subarray(start)).written;
    this.words[4 * slot + 1] = length;
    return slot + 1 + ((length + SLOT_BYTES - 1) >> 4);
  }

  /**
   * @param {number} slot
   * @param {number} tag
   * @param {number} payload
   */
  header(slot, tag, payload) {
    if (4 * slot >= this.words.length) this.reserve((slot + 1) * SLOT_BYTES);
    const { words } = this;
    words[4 * slot] = tag;
    words[4 * slot + 1] = 0;
    this.numbers[2 * slot + 1] = payload;
    return slot + 1;
  }

  /**
   * Gives the value at `slot` all that was written after it as its body.
   * @param {number} slot
   * @param {number} next
   */
  close(slot, next) {
    this.words[4 * slot + 1] = (next - slot - 1) * SLOT_BYTES;
    return next;
  }

  /** @param {number} byteLength */
  reserve(byteLength) {
    if (byteLength <= this.bytes.length) return;
    if (byteLength > MAX_BYTES) throw new RangeError(`arguments are past the limit of ${MAX_BYTES} bytes`);
    const written = this.bytes;
    this.buffer = new ArrayBuffer(2 ** Math.ceil(Math.log2(byteLength)));
    this.bytes = new Uint8Array(this.buffer);
    this.words = new Int32Array(this.buffer);
    this.numbers = new Float64Array(this.buffer);
    this.bigints = new BigUint64Array(this.buffer);
    this.bytes.set(written);
  }
}

module.exports = { Frame, bytesOf };
