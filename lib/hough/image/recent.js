'use strict';

/** @import { Device } from '../../../index' */

const MOST_KEPT = 16;

/**
 * Keeps the tables that a device last used. One that falls out is left to the garbage collector, since a
 * graph or a running call may still hold it.
 * @template Value
 */
class Recent {
  /** @type {WeakMap<Device, { key: number[], value: Value }[]>} */
  #entries = new WeakMap();

  /**
   * @param {Device} device
   * @param {number[]} key
   * @param {() => Value} create
   */
  get(device, key, create) {
    let entries = this.#entries.get(device);
    if (!entries) this.#entries.set(device, (entries = []));
    const place = entries.findIndex((entry) => entry.key.every((part, i) => part === key[i]));
    if (place !== 0) {
      entries.unshift(place < 0 ? { key, value: create() } : entries.splice(place, 1)[0]);
      if (entries.length > MOST_KEPT) entries.pop();
    }
    return entries[0].value;
  }
}

module.exports = { Recent };
