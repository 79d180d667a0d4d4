'use strict';

// Writes JavaScript values into an ArrayBuffer, for the addon to read without Node-API. Any value can be
// written; whether it is the right one is for the addon to say.
//
// A value is two doubles, its head and its payload, and then its body, padded to a whole number of doubles. The
// head is the tag plus 16 times the body's bytes. crates/model/src/value.rs has each tag's payload and body.
// The arguments `(7, [x])` are:
//
//   at   numbers[at]      numbers[at + 1]
//   0    LIST + 16 * 48   2 items
//   2    NUMBER           7
//   4    LIST + 16 * 16   1 item
//   6    HANDLE           the id of x
//
// Every call comes through here, also before V8 has optimised anything. Until then a property costs many times
// what a variable does, which is why the state is in variables and not in an object.

const { Buffer, kMaxLength } = require('node:buffer');
const { TextEncoder, types } = require('node:util');
const { idOf } = require('./handle');
const native = require('./native');
const { describe } = require('./options');

const {
  UNDEFINED,
  NULL,
  BOOLEAN,
  NUMBER,
  BIGINT,
  NEGATIVE_BIGINT,
  HUGE_BIGINT,
  TEXT,
  HANDLE,
  DATA,
  LIST,
  OBJECT,
  BUFFER,
  OTHER,
} = Object.fromEntries(
  native
    .frameTags()
    .split(' ')
    .map((name, number) => [name, number]),
);

/** A head counts each byte of the body as this much, which leaves room for the tag below it. */
const PER_BYTE = 16;
const PER_DOUBLE = 8 * PER_BYTE;
const USUAL_BYTES = 1 << 16;
const MAX_BYTES = 1 << 27;
const MAX_DEPTH = 16;
/** No kernel's parameters have more bytes. */
const MAX_DATA_BYTES = 1 << 15;
/** A longer array is only described, so that it is refused at once. */
const MAX_ITEMS = 1 << 17;
/** So many doubles lie past `limit`. A few values without bodies therefore need no check for room. */
const SPARE_DOUBLES = 32;

/**
 * The bodies of short ASCII texts, such as dtypes and the names of options, as doubles. None of them is a NaN,
 * whose bits might not survive.
 * @type {Map<string, { first: number, second: number }>}
 */
const names = new Map();
const NAME_BYTES = 16;
const MOST_NAMES = 1024;

const NO_BYTES = new Uint8Array(0);
const encoder = new TextEncoder();
const { isArray } = Array;
const { isView } = ArrayBuffer;
const typedArrayName = /** @type {(this: unknown) => string | undefined} */ (
  Object.getOwnPropertyDescriptor(Object.getPrototypeOf(Uint8Array.prototype), Symbol.toStringTag)?.get
);

const usual = viewsOf(USUAL_BYTES);
let { buffer, numbers, bytes, limit } = usual;
let lastWritten = numbers;
let isWriting = false;
let hasGrown = false;
/** Whether binary data comes with its bytes. A copy's data is passed beside the frame instead. */
let holdsData = true;
/** @type {object[] | undefined} where to list the handles that are written */
let handles;

/** @param {number} byteLength */
function viewsOf(byteLength) {
  const numbers = new Float64Array(byteLength / 8);
  const { buffer } = numbers;
  return { buffer, numbers, bytes: new Uint8Array(buffer), limit: numbers.length - SPARE_DOUBLES };
}

/** @param {number} doubles */
function grow(doubles) {
  if (8 * (doubles + SPARE_DOUBLES) > MAX_BYTES)
    throw new RangeError(`arguments are past the limit of ${MAX_BYTES} bytes`);
  const written = bytes;
  ({ buffer, numbers, bytes, limit } = viewsOf(8 * 2 ** Math.ceil(Math.log2(doubles + SPARE_DOUBLES))));
  bytes.set(written);
  hasGrown = true;
}

/**
 * A view of a typed array's, DataView's or ArrayBuffer's bytes. Nothing if it is detached or anything else.
 * @param {unknown} value
 * @returns {Uint8Array | undefined}
 */
function viewOf(value) {
  try {
    if (isView(value)) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
    return types.isAnyArrayBuffer(value) ? new Uint8Array(value) : undefined;
  } catch {
    return undefined;
  }
}

/**
 * The bytes to pass beside a frame that describes `value`.
 * @param {unknown} value
 * @returns {ArrayBufferView}
 */
function bytesOf(value) {
  // A typed array goes as it is: in Node 20 it can have more bytes than a Uint8Array can.
  return types.isTypedArray(value) && value.byteLength > kMaxLength ? value : (viewOf(value) ?? NO_BYTES);
}

/**
 * Each writer takes the index of the first free double, and returns the next.
 * @param {unknown} value
 * @param {number} at
 * @param {number} depth
 * @returns {number}
 */
function put(value, at, depth) {
  if (typeof value === 'number') return putPlain(NUMBER, value, at);
  if (value === undefined) return putPlain(UNDEFINED, 0, at);
  if (typeof value === 'string') return putText(TEXT, value, at);
  if (isArray(value)) return putList(value, at, depth + 1);
  const id = idOf(value);
  if (id === undefined) return putOther(value, at, depth + 1);
  if (handles !== undefined) handles.push(/** @type {object} */ (value));
  return putPlain(HANDLE, id, at);
}

/**
 * @param {number} head
 * @param {number} payload
 * @param {number} at
 */
function putPlain(head, payload, at) {
  numbers[at++] = head;
  numbers[at++] = payload;
  return at;
}

/**
 * Makes all that lies between the value at `start` and `end` its body.
 * @param {number} tag
 * @param {number} payload
 * @param {number} start
 * @param {number} end
 */
function enclose(tag, payload, start, end) {
  numbers[start] = tag + (end - start - 2) * PER_DOUBLE;
  numbers[start + 1] = payload;
  return end;
}

/**
 * @param {readonly unknown[]} list
 * @param {number} start
 * @param {number} depth
 */
function putList(list, start, depth) {
  const count = list.length;
  if (count !== count >>> 0 || count > MAX_ITEMS) return putText(OTHER, describe(list), start);
  if (depth > MAX_DEPTH) throw tooDeep();
  let at = start + 2;
  for (let i = 0; i < count; i++) {
    if (at > limit) grow(at);
    const value = list[i];
    // This is `put`, with fewer calls for what lists mostly hold.
    if (typeof value === 'number') {
      numbers[at++] = NUMBER;
      numbers[at++] = value;
    } else if (typeof value === 'string') {
      at = putText(TEXT, value, at);
    } else if (isArray(value)) {
      at = putList(value, at, depth + 1);
    } else {
      const id = idOf(value);
      if (id === undefined || handles !== undefined) {
        at = isView(value) ? putData(value, at) : put(value, at, depth);
      } else {
        numbers[at++] = HANDLE;
        numbers[at++] = id;
      }
    }
  }
  numbers[start] = LIST + (at - start - 2) * PER_DOUBLE;
  numbers[start + 1] = count;
  return at;
}

function tooDeep() {
  return new RangeError(`arguments are nested more than ${MAX_DEPTH} deep`);
}

/**
 * @param {unknown} value
 * @param {number} at
 * @param {number} depth
 * @returns {number}
 */
function putOther(value, at, depth) {
  if (isView(value)) return putData(value, at);
  if (typeof value === 'object' && value !== null) return putObject(value, at, depth);
  if (typeof value === 'boolean') return putPlain(BOOLEAN, value ? 1 : 0, at);
  if (typeof value === 'bigint') return putBigInt(value, at);
  return value === null ? putPlain(NULL, 0, at) : putText(OTHER, describe(value), at);
}

/**
 * @param {object} value
 * @param {number} start
 * @param {number} depth
 */
function putObject(value, start, depth) {
  if (value.constructor !== Object && describe(value) !== 'an object') {
    return types.isAnyArrayBuffer(value) ? putData(value, start) : putText(OTHER, describe(value), start);
  }
  if (depth > MAX_DEPTH) throw tooDeep();
  let at = start + 2;
  let count = 0;
  for (const name in value) {
    at = put(/** @type {Record<string, unknown>} */ (value)[name], putText(TEXT, name, at), depth);
    count++;
  }
  return enclose(OBJECT, count, start, at);
}

/**
 * @param {ArrayBufferView | ArrayBufferLike} data
 * @param {number} start
 */
function putData(data, start) {
  // A packed Buffer is on the launch path, where a view or a name would cost as much as the rest.
  if (data instanceof Buffer) {
    const { length } = data;
    if (length > 0) return enclose(BUFFER, length, start, putBytes(data, length, start + 2));
  }
  const name = typedArrayName.call(data) ?? (isView(data) ? 'DataView' : 'ArrayBuffer');
  const length = data.byteLength;
  const view = holdsData || length === 0 ? viewOf(data) : NO_BYTES;
  if (view === undefined) return putText(OTHER, `a detached ${name}`, start);
  const at = putText(TEXT, data instanceof Buffer ? 'Buffer' : name, start + 2);
  return enclose(DATA, holdsData ? view.length : length, start, putBytes(view, view.length, at));
}

/**
 * @param {Uint8Array} source
 * @param {number} length
 * @param {number} at
 */
function putBytes(source, length, at) {
  if (!holdsData || length > MAX_DATA_BYTES) return at;
  const end = at + ((length + 7) >> 3);
  if (end > limit) grow(end);
  bytes.set(source, 8 * at);
  return end;
}

const bigint = new BigUint64Array(1);
const bigintBytes = new Uint8Array(bigint.buffer);

/**
 * @param {bigint} value
 * @param {number} at
 */
function putBigInt(value, at) {
  const fits = value < 0n ? BigInt.asIntN(64, value) === value : BigInt.asUintN(64, value) === value;
  if (!fits) return putText(HUGE_BIGINT, describe(value), at);
  numbers[at] = value < 0n ? NEGATIVE_BIGINT : BIGINT;
  bigint[0] = value;
  bytes.set(bigintBytes, 8 * (at + 1));
  return at + 2;
}

/**
 * @param {number} tag
 * @param {string} text
 * @param {number} at
 */
function putText(tag, text, at) {
  let { length } = text;
  const known = length <= NAME_BYTES ? names.get(text) : undefined;
  if (known !== undefined) {
    if (at > limit) grow(at);
    numbers[at] = tag + length * PER_BYTE;
    numbers[at + 2] = known.first;
    if (length <= 8) return at + 3;
    numbers[at + 3] = known.second;
    return at + 4;
  }
  // A character takes at most 3 bytes.
  const most = at + 2 + ((3 * length + 7) >>> 3);
  if (most > limit) grow(most);
  const start = 8 * (at + 2);
  // Names are short and ASCII, and a loop takes those several times faster than the encoder.
  let seen = length > 64 ? 0x80 : 0;
  if (seen === 0) for (let i = 0, to = start; i < length; i++) seen |= bytes[to++] = text.charCodeAt(i);
  if (seen >= 0x80) {
    length = encoder.encodeInto(text, bytes.subarray(start)).written;
  } else if (length > 0 && length <= NAME_BYTES && names.size < MOST_NAMES) {
    bytes.fill(0, start + length, start + NAME_BYTES);
    names.set(text, { first: numbers[at + 2], second: numbers[at + 3] });
  }
  numbers[at] = tag + length * PER_BYTE;
  return at + 2 + ((length + 7) >> 3);
}

/**
 * Gives the frame that holds `values`.
 * @param {readonly unknown[]} values
 * @param {boolean} withData whether binary data is written with its bytes
 * @param {object[]} [found] is filled with the handles among the values
 * @returns {ArrayBuffer}
 */
function frameOf(values, withData, found) {
  if (isWriting) return inAnotherFrame(frameOf, [values, withData, found]);
  isWriting = true;
  holdsData = withData;
  handles = found;
  try {
    putList(values, 0, 0);
    lastWritten = numbers;
    return buffer;
  } finally {
    handles = undefined;
    isWriting = false;
    if (hasGrown) shrink();
  }
}

/**
 * Gives what `frameOf` would for these six, without the cost of a list.
 * @param {number} id
 * @param {unknown} grid
 * @param {unknown} block
 * @param {unknown} options
 * @param {unknown} args
 * @param {readonly unknown[] | undefined} held the handles in a packed Buffer
 * @returns {ArrayBuffer}
 */
function frameOfLaunch(id, grid, block, options, args, held) {
  if (isWriting) return inAnotherFrame(frameOfLaunch, [id, grid, block, options, args, held]);
  isWriting = holdsData = true;
  try {
    let at = 8;
    numbers[1] = 6;
    numbers[2] = NUMBER;
    numbers[3] = id;
    if (typeof grid === 'number' && typeof block === 'number') {
      numbers[4] = numbers[6] = NUMBER;
      numbers[5] = grid;
      numbers[7] = block;
    } else {
      at = isArray(grid) ? putList(grid, 4, 1) : put(grid, 4, 0);
      at = isArray(block) ? putList(block, at, 1) : put(block, at, 0);
    }
    if (options === undefined) {
      numbers[at] = UNDEFINED;
      at += 2;
    } else {
      at = put(options, at, 0);
    }
    if (held === undefined) {
      at = isArray(args) ? putList(args, at, 1) : put(args, at, 0);
      numbers[at] = UNDEFINED;
      at += 2;
    } else {
      at = putList(held, putData(/** @type {Buffer} */ (args), at), 1);
    }
    numbers[0] = LIST + (at - 2) * PER_DOUBLE;
    return buffer;
  } finally {
    isWriting = false;
    if (hasGrown) shrink();
  }
}

/**
 * A launch in a frame of its own. While the arguments have no bodies, `payloads[2 * i]` is that of argument `i`.
 * @param {number} id
 * @param {unknown} grid
 * @param {unknown} block
 * @param {unknown} options
 * @param {readonly unknown[]} args
 */
function keptFrameOfLaunch(id, grid, block, options, args) {
  const written = new Float64Array(frameOfLaunch(id, grid, block, options, args, undefined));
  const after = (/** @type {number} */ at) => at + 2 + Math.floor(written[at] / PER_DOUBLE);
  const argsAt = [id, grid, block, options].reduce(after, 2);
  const kept = written.slice(0, after(0));
  return { frame: kept.buffer, payloads: kept.subarray(argsAt + 3) };
}

function shrink() {
  ({ buffer, numbers, bytes, limit } = usual);
  hasGrown = false;
}

/**
 * A getter among the arguments may call the package, while the frame is half written.
 * @template {unknown[]} Args
 * @param {(...args: Args) => ArrayBuffer} write
 * @param {Args} args
 */
function inAnotherFrame(write, args) {
  const outer = { buffer, numbers, bytes, limit, hasGrown, holdsData, handles };
  ({ buffer, numbers, bytes, limit } = viewsOf(USUAL_BYTES));
  [isWriting, handles] = [false, undefined];
  try {
    return write(...args);
  } finally {
    ({ buffer, numbers, bytes, limit, hasGrown, holdsData, handles } = outer);
    isWriting = true;
  }
}

/** The numbers that the last call wrote into its frame. */
function reply() {
  return lastWritten;
}

module.exports = { bytesOf, frameOf, frameOfLaunch, keptFrameOfLaunch, reply };
