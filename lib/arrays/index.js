'use strict';

// Gives DeviceArray its methods that run kernels. They are built on the rest of the public API, and each loads on
// first use.

const { refuseExtraArguments } = require('../arity');
const { DeviceArray } = require('../core');
const { onFirstUse } = require('../namespace');
const { checkOptions } = require('../options');

const COPY_OPTIONS = ['at', 'stream'];

const { prototype } = DeviceArray;
const copyWhole = prototype.copyFrom;
const loaded = onFirstUse({
  astype: () => require('./astype').astype,
  copyAt: () => require('./boxes').copyAt,
  reduce: () => require('./reduce').reduce,
  slice: () => require('./boxes').slice,
  transpose: () => require('./boxes').transpose,
});

/** @typedef {import('../../index').DeviceArray} AnyArray */
/** @type {Record<string, (this: AnyArray, first: any, options: any) => unknown>} */
const methods = {
  astype(dtype, options) {
    return loaded.astype(this, dtype, options);
  },

  copyFrom(source, options) {
    if (options === undefined) return copyWhole.call(this, source);
    const { at, stream } = checkOptions('copyFrom', options, COPY_OPTIONS);
    if (at === undefined) return copyWhole.call(this, source, { stream });
    loaded.copyAt(this, source, at, stream);
    return this;
  },

  reduce(op, options) {
    return loaded.reduce(this, op, options);
  },

  slice(ranges, options) {
    return loaded.slice(this, ranges, options);
  },

  transpose(axes, options) {
    return loaded.transpose(this, axes, options);
  },
};

// A test runner that resets its modules runs this file again, on the same class.
if (!Object.hasOwn(prototype, 'astype')) {
  for (const [name, value] of Object.entries(refuseExtraArguments(methods))) {
    Object.defineProperty(prototype, name, { value, writable: true, configurable: true });
  }
}
