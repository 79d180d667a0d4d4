'use strict';

// Needs nothing of jest, so that child processes can require it too.

const cuda = require('../..');

/** Whether the default device can have a communicator. */
function hasNccl() {
  if (cuda.device().kind !== 'gpu') return false;
  try {
    return require('../../lib/cli/toolchain').describeLibrary('Nccl') !== '';
  } catch {
    return false;
  }
}

const joinAlone = () => cuda.device().createCommunicator({ id: cuda.communicatorId(), rank: 0, size: 1 });

module.exports = { hasNccl, joinAlone };
