'use strict';

// Functions that load when they are first read. Loading all the helpers at once would hold the event loop for
// tens of milliseconds.

const { withArity } = require('./arity');

/**
 * @template {Record<string, () => unknown>} Loaders
 * @param {Loaders} loaders
 * @returns {{ [Name in keyof Loaders]: ReturnType<Loaders[Name]> }}
 */
function onFirstUse(loaders) {
  /** @type {any} */
  const namespace = {};
  for (const [name, load] of Object.entries(loaders)) {
    /** @param {unknown} value */
    const set = (value) => {
      // A frozen namespace keeps its getters, which go on working.
      Reflect.defineProperty(namespace, name, { value, writable: true });
    };
    const get = () => {
      const value = load();
      set(value);
      return value;
    };
    Object.defineProperty(namespace, name, { get, set, enumerable: true, configurable: true });
  }
  return namespace;
}

/**
 * Makes a public namespace of helpers.
 * @param {Record<string, () => Function>} loaders
 * @param {readonly string[]} promising the helpers that return a promise
 */
function helperNamespace(loaders, promising = []) {
  const checked = Object.entries(loaders).map(([name, load]) => [
    name,
    () => withArity(name, load(), promising.includes(name)),
  ]);
  return onFirstUse(Object.fromEntries(checked));
}

module.exports = { helperNamespace, onFirstUse };
