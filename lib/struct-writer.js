'use strict';

// Packs the values that need no rounding of ours and no check but their range, several times faster than a call
// of the addon. A writer returns false for any other value, which the addon then packs or refuses.

/** @import { Kind } from './struct' */
/** @typedef {(view: DataView, at: number, value: any) => boolean} Writer */

const decline = () => false;

/** @type {Record<string, Writer | undefined>} */
const scalarWriters = {
  bool: (view, at, x) => typeof x === 'boolean' && (view.setUint8(at, Number(x)), true),
  i8: (view, at, x) => typeof x === 'number' && (view.setInt8(at, x), view.getInt8(at) === x),
  u8: (view, at, x) => typeof x === 'number' && (view.setUint8(at, x), view.getUint8(at) === x),
  i16: (view, at, x) => typeof x === 'number' && (view.setInt16(at, x, true), view.getInt16(at, true) === x),
  u16: (view, at, x) =>
    typeof x === 'number' && (view.setUint16(at, x, true), view.getUint16(at, true) === x),
  i32: (view, at, x) => typeof x === 'number' && (view.setInt32(at, x, true), (x | 0) === x),
  u32: (view, at, x) => typeof x === 'number' && (view.setUint32(at, x, true), x >>> 0 === x),
  i64: (view, at, x) => typeof x === 'bigint' && (view.setBigInt64(at, x, true), BigInt.asIntN(64, x) === x),
  f32: (view, at, x) => typeof x === 'number' && (view.setFloat32(at, x, true), true),
  f64: (view, at, x) => typeof x === 'number' && (view.setFloat64(at, x, true), true),
};

/**
 * @param {Kind} kind
 * @param {number} size
 * @returns {Writer}
 */
function writerOf(kind, size) {
  if (typeof kind === 'string' || 'pointer' in kind) return decline;
  if ('scalar' in kind) return scalarWriters[kind.scalar] ?? decline;
  if ('array' in kind) {
    const { element, count } = kind.array;
    const [write, stride] = [writerOf(element, size / count), size / count];
    return (view, at, items) => {
      if (!Array.isArray(items) || items.length !== count) return false;
      for (let i = 0; i < count; i++) if (!write(view, at + i * stride, items[i])) return false;
      return true;
    };
  }
  const fields = kind.struct.map(({ name, param }) => ({
    name,
    offset: param.offset,
    write: writerOf(param.kind, param.size),
  }));
  return (view, at, object) => {
    if (typeof object !== 'object' || object === null) return false;
    let count = 0;
    for (const name in object) {
      // Objects are mostly written in the order of the struct.
      const field = fields[count]?.name === name ? fields[count] : fields.find((each) => each.name === name);
      if (!field?.write(view, at + field.offset, object[name])) return false;
      count++;
    }
    return count > 0 && count === fields.length;
  };
}

module.exports = { writerOf };
