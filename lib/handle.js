'use strict';

/** @type {(value: unknown) => number | undefined} nothing for any other value */
let idOf;
/** @type {(handle: Handle, id: number) => void} */
let assignId;

/** Stands for something in the addon, which knows it by a number and notices when it is collected. */
class Handle {
  #id = 0;

  // Not static methods, which users would inherit.
  static {
    idOf = (value) => {
      // Twice as fast as `#id in value`. Only an imitation gets as far as the catch.
      try {
        return value instanceof Handle ? value.#id : undefined;
      } catch {
        return undefined;
      }
    };
    assignId = (handle, id) => {
      handle.#id = id;
    };
  }
}

/** @param {number} id */
function handleOf(id) {
  const handle = new Handle();
  assignId(handle, id);
  return handle;
}

/** The first argument of each public class's constructor. */
const INTERNAL = Symbol('internal');

/**
 * @param {unknown} key
 * @param {Function} Class
 */
function checkInternal(key, Class) {
  if (key !== INTERNAL)
    throw new TypeError(`${Class.name} cannot be constructed: napi-cuda's calls return it`);
}

module.exports = { Handle, INTERNAL, assignId, checkInternal, handleOf, idOf };
