'use strict';

/** @import { Device } from '../../../index' */

const MOST_IDLE = 32;

/**
 * Lends each running call its own copy of something that is slow to make, such as pinned memory. Plain
 * device memory needs no pool here, since `alloc` has one.
 * @template {{ free(): void }} Item
 */
class Pool {
  /** @type {WeakMap<Device, Item[]>} */
  #idle = new WeakMap();
  #create;

  /** @param {(device: Device) => Item} create */
  constructor(create) {
    this.#create = create;
  }

  /**
   * Calls `work` at once with an item, and takes the item back when its promise settles.
   * @template Result
   * @param {Device} device
   * @param {(item: Item) => Promise<Result>} work
   * @returns {Promise<Result>}
   */
  async lease(device, work) {
    let idle = this.#idle.get(device);
    if (!idle) this.#idle.set(device, (idle = []));

    const item = idle.pop() ?? this.#create(device);
    let reusable = false;
    try {
      const result = await work(item);
      reusable = idle.length < MOST_IDLE;
      return result;
    } finally {
      // Work that failed may have left the item in any state, and still in use by the device.
      if (reusable) idle.push(item);
      else item.free();
    }
  }
}

module.exports = { Pool };
