'use strict';

// Arrays of structs. The addon packs them, with the checks of a kernel's arguments. Unpacking needs no
// checks, and is done here, where objects are cheap to make.

const { Buffer } = require('node:buffer');
const { types } = require('node:util');
const { refuseExtraArguments } = require('./arity');
const { call } = require('./call');
const native = require('./native');
const { describe } = require('./options');

/**
 * The JSON of the types in crates/model/src/signature.rs.
 * @typedef {{ name: string, param: Param }} Field
 * @typedef {{ typeName: string, offset: number, size: number, kind: Kind }} Param
 * @typedef {'any' | 'addresses' | { struct: { size: number } }
 *   | { elements: { scalar: string, lanes: number } }} Pointee
 * @typedef {'bytes' | 'unknown' | 'integer' | { scalar: string } | { pointer: { pointee: Pointee } }
 *   | { array: { element: Kind, count: number } } | { struct: Field[] }} Kind
 */
/** @typedef {(view: DataView, at: number) => any} Reader */

/** One call of the addon packs this much, which is also the most binary data that one of its values holds. */
const BATCH_BYTES = 1 << 15;

/** @type {Record<string, Reader>} */
const scalarReaders = {
  bool: (view, at) => view.getUint8(at) !== 0,
  char: (view, at) => view.getInt8(at),
  i8: (view, at) => view.getInt8(at),
  u8: (view, at) => view.getUint8(at),
  i16: (view, at) => view.getInt16(at, true),
  u16: (view, at) => view.getUint16(at, true),
  i32: (view, at) => view.getInt32(at, true),
  u32: (view, at) => view.getUint32(at, true),
  i64: (view, at) => view.getBigInt64(at, true),
  u64: (view, at) => view.getBigUint64(at, true),
  e4m3: (view, at) => e4m3(view.getUint8(at)),
  e5m2: (view, at) => smallFloat(view.getUint8(at), 5, 2),
  f16: (view, at) => smallFloat(view.getUint16(at, true), 5, 10),
  bf16: (view, at) => smallFloat(view.getUint16(at, true), 8, 7),
  f32: (view, at) => view.getFloat32(at, true),
  f64: (view, at) => view.getFloat64(at, true),
};

/**
 * Decodes a binary float that DataView does not know.
 * @param {number} bits
 * @param {number} exponentBits
 * @param {number} fractionBits
 */
function smallFloat(bits, exponentBits, fractionBits, hasInfinity = true) {
  const top = 2 ** exponentBits - 1;
  const sign = bits >> (exponentBits + fractionBits) ? -1 : 1;
  const exponent = (bits >> fractionBits) & top;
  const fraction = (bits / 2 ** fractionBits) % 1;
  if (exponent === top && hasInfinity) return fraction === 0 ? sign * Infinity : NaN;
  return sign * (exponent === 0 ? 2 * fraction : 1 + fraction) * 2 ** (exponent - (top >> 1));
}

/**
 * This format uses its greatest exponent for numbers, but for one NaN of each sign.
 * @param {number} bits
 */
const e4m3 = (bits) => ((bits & 0x7f) === 0x7f ? NaN : smallFloat(bits, 4, 3, false));

/**
 * @param {Kind} kind
 * @param {number} size
 * @returns {Reader}
 */
function readerOf(kind, size) {
  if (typeof kind === 'string') {
    return (view, at) => Buffer.from(new Uint8Array(view.buffer, view.byteOffset + at, size));
  }
  if ('scalar' in kind) return scalarReaders[kind.scalar];
  if ('pointer' in kind) return scalarReaders.u64;
  if ('array' in kind) {
    const { element, count } = kind.array;
    const read = readerOf(element, size / count);
    return (view, at) => readArray(read, view, at, size / count, count);
  }
  const fields = kind.struct.map(({ name, param }) => ({
    name,
    offset: param.offset,
    read: readerOf(param.kind, param.size),
  }));
  return (view, at) => {
    /** @type {Record<string, unknown>} */
    const object = {};
    for (const { name, offset, read } of fields) object[name] = read(view, at + offset);
    return object;
  };
}

/**
 * @param {Reader} read
 * @param {DataView} view
 * @param {number} at
 * @param {number} stride
 * @param {number} count
 */
function readArray(read, view, at, stride, count) {
  const items = [];
  for (let index = 0; index < count; index++) items.push(read(view, at + index * stride));
  return items;
}

/**
 * @param {import('./module').CudaModule} module
 * @param {string} name
 * @returns {import('../index').StructLayout}
 */
function structOf(module, name) {
  const { size, kind } = /** @type {Param} */ (JSON.parse(call(native.describeStruct, [module, name])));
  const read = readerOf(kind, size);
  const batch = Math.floor(BATCH_BYTES / size);
  /** @type {import('../index').StructLayout} */
  const layout = {
    size,

    pack(objects) {
      if (batch === 0) {
        throw new RangeError(`pack: needs a struct of at most ${BATCH_BYTES} bytes, and ${name} has ${size}`);
      }
      if (!Array.isArray(objects) || objects.length <= batch) {
        return call(native.packStructs, [module, name, 0, objects]);
      }
      const bytes = Buffer.alloc(objects.length * size);
      for (let first = 0; first < objects.length; first += batch) {
        const part = objects.slice(first, first + batch);
        bytes.set(call(native.packStructs, [module, name, first, part]), first * size);
      }
      return bytes;
    },

    unpack(bytes) {
      if (!ArrayBuffer.isView(bytes) && !types.isAnyArrayBuffer(bytes)) {
        throw new TypeError(`unpack: bytes needs a typed array or an ArrayBuffer, got ${describe(bytes)}`);
      }
      if (bytes.byteLength % size !== 0) {
        throw new RangeError(`unpack: bytes needs whole structs of ${size} bytes, got ${bytes.byteLength}`);
      }
      const view = ArrayBuffer.isView(bytes)
        ? new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength)
        : new DataView(bytes);
      return readArray(read, view, 0, size, bytes.byteLength / size);
    },
  };
  return refuseExtraArguments(layout);
}

module.exports = { structOf };
