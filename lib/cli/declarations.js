'use strict';

// The TypeScript types of what each kernel takes. The typedefs mirror src/model/signature.rs.

/**
 * @typedef {{ formatVersion: number, kernels: Kernel[], globals: object[], ptx: string }} Stored
 * @typedef {{ name: string, aliases: string[], params: Param[] }} Kernel
 * @typedef {{ typeName: string, kind: Kind }} Param
 * @typedef {'any' | { elements: { scalar: string, lanes: number } }} Pointee
 * @typedef {'bytes' | 'unknown' | 'integer' | { scalar: string } | { pointer: { pointee: Pointee } }
 *   | { array: { element: Kind, count: number } } | { struct: { name: string, param: Param }[] }} Kind
 */

/** Past this, a tuple's type is harder to read than its mistakes are to find. */
const LONGEST_TUPLE = 16;

/** @type {Record<string, string>} */
const DTYPE_STEMS = { i: 'int', u: 'uint', f: 'float', bf: 'uint' };

/** @param {Stored} stored */
function declarations({ kernels }) {
  const members = kernels.flatMap(({ name, aliases, params }) => {
    const args = params.map(({ typeName, kind }) => `    ${typeOf(kind)}, // ${typeName}\n`).join('');
    const key = JSON.stringify(name);
    const others = [...new Set(aliases)].map((alias) => `  ${JSON.stringify(alias)}: Kernels[${key}];\n`);
    return [`  ${key}: [\n${args}  ];\n`, ...others];
  });
  return `import type { CudaModule, Device, DeviceArray, DType } from 'napi-cuda';

export type Pointer<T extends DType = DType> = DeviceArray<T> | bigint | null;
export type Bytes = ArrayBufferView | ArrayBufferLike;

/** The arguments of each kernel. */
export interface Kernels {
${members.join('')}}

/** Loads the kernels on a device, or on the default one. */
export function load(device?: Device): CudaModule<Kernels>;
`;
}

/**
 * @param {Kind} kind
 * @returns {string}
 */
function typeOf(kind) {
  if (kind === 'integer') return 'number | Pointer | Bytes';
  if (kind === 'unknown') return 'Pointer | Bytes';
  if (kind === 'bytes') return 'Bytes';
  if ('scalar' in kind) {
    if (kind.scalar === 'bool') return 'boolean | 0 | 1';
    return kind.scalar.includes('f') ? 'number' : 'number | bigint';
  }
  if ('pointer' in kind) {
    const { pointee } = kind.pointer;
    return pointee === 'any' ? 'Pointer' : `Pointer<'${dtypes(pointee.elements).join("' | '")}'>`;
  }
  if ('array' in kind) {
    const { element, count } = kind.array;
    const type = typeOf(element);
    return count > LONGEST_TUPLE
      ? `ReadonlyArray<${type}>`
      : `readonly [${Array(count).fill(type).join(', ')}]`;
  }
  return `{ ${kind.struct.map(({ name, param }) => `${name}: ${typeOf(param.kind)}`).join('; ')} } | Bytes`;
}

/** @param {{ scalar: string, lanes: number }} elements */
function dtypes({ scalar, lanes }) {
  if (scalar === 'bool' || scalar === 'char') return ['int8', 'uint8'];
  const real = scalar.replace(/\D+/, (stem) => DTYPE_STEMS[stem]);
  const complex = { f32: 'complex64', f64: 'complex128' }[scalar];
  return complex && lanes === 2 ? [real, complex] : [real];
}

module.exports = { declarations };
