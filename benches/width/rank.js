'use strict';

const cuda = require('../..');

/** A communicator of one rank, or nothing without a GPU or NCCL. */
async function joinAlone() {
  if (cuda.device().kind !== 'gpu') return undefined;
  process.env.NCCL_SOCKET_IFNAME = 'lo';
  try {
    return await cuda.device().createCommunicator({ id: cuda.communicatorId(), rank: 0, size: 1 });
  } catch (error) {
    if (error.code !== 'NCCL_NOT_FOUND') throw error;
    console.error(`Skipped the communicator: ${error.message.split('\n')[0]}`);
    return undefined;
  }
}

module.exports = { joinAlone };
