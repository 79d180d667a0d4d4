'use strict';

/** @import { Device } from '../../index' */

const MOST_IDLE = 32;

/**
 * Lends each running call its own copy of something that is slow to make, such as pinned memory. Plain
 * device memory needs no pool here, since `alloc` has one.
 * @template {{ free(): void }} Item
 */
class Pool {
  /** @type {WeakMap<Device, { item: Item, size: number }[]>} */
  #idle = new WeakMap();
  #create;

  /** @param {(device: Device, size: number) => Item} create */
  constructor(create) {
    this.#create = create;
  }

  /**
   * Calls `work` at once with an item of at least `size`, and takes the item back when its promise settles.
   * @template Result
   * @param {Device} device
   * @param {number} size in the unit of `create`
   * @param {(item: Item) => Promise<Result>} work
   * @returns {Promise<Result>}
   */
  async lease(device, size, work) {
    let idle = this.#idle.get(device);
    if (!idle) this.#idle.set(device, (idle = []));

    let entry = idle.pop();
    if (!entry || entry.size < size) {
      // Doubling keeps a run of growing requests from making an item each.
      const grown = Math.max(size, 2 * (entry?.size ?? 0));
      entry?.item.free();
      entry = { item: this.#create(device, grown), size: grown };
    }

    let reusable = false;
    try {
      const result = await work(entry.item);
      reusable = idle.length < MOST_IDLE;
      return result;
    } finally {
      // Work that failed may have left the item in any state, and still in use by the device.
      if (reusable) idle.push(entry);
      else entry.item.free();
    }
  }
}

module.exports = { Pool };
