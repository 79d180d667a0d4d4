'use strict';

const { random } = require('../support/random');

// `Host` is a typed array that the dtype takes, and `cType` the pointee that it matches.
const dtypes = [
  { dtype: 'int8', Host: Int8Array, size: 1, cType: 'signed char' },
  { dtype: 'uint8', Host: Uint8Array, size: 1, cType: 'unsigned char' },
  { dtype: 'int16', Host: Int16Array, size: 2, cType: 'short' },
  { dtype: 'uint16', Host: Uint16Array, size: 2, cType: 'unsigned short' },
  { dtype: 'int32', Host: Int32Array, size: 4, cType: 'int' },
  { dtype: 'uint32', Host: Uint32Array, size: 4, cType: 'unsigned' },
  { dtype: 'int64', Host: BigInt64Array, size: 8, cType: 'long long' },
  { dtype: 'uint64', Host: BigUint64Array, size: 8, cType: 'unsigned long long' },
  { dtype: 'float16', Host: Uint16Array, size: 2, cType: '__half' },
  { dtype: 'float32', Host: Float32Array, size: 4, cType: 'float' },
  { dtype: 'float64', Host: Float64Array, size: 8, cType: 'double' },
  { dtype: 'complex64', Host: Float32Array, size: 8, cType: 'float2' },
  { dtype: 'complex128', Host: Float64Array, size: 16, cType: 'double2' },
];

const bytesOf = (view) => Buffer.from(view.buffer, view.byteOffset, view.byteLength);

function randomBytes(length, seed) {
  const next = random(seed);
  const words = new Uint32Array(Math.ceil(length / 4));
  let word = next.int(1, 2 ** 32 - 1);
  for (let i = 0; i < words.length; i++) words[i] = word = (word * 69069 + 1) >>> 0;
  return Buffer.from(words.buffer, 0, length);
}

const valuesOf = (array) => [...array.readSync()];

module.exports = { bytesOf, dtypes, randomBytes, valuesOf };
