'use strict';

// Slow work, such as a compile, that runs on the addon's threads.

const { callUnframed, reply } = require('./call');
const { doChoreInTurns } = require('./chore');
const native = require('./native');

let jobsUnderWay = 0;

/**
 * @template T
 * @param {Promise<void>} ended what the call that began the job gave; it must have been the last call
 * @param {(job: number) => T} finish takes the job's outcome
 */
async function finishJob(ended, finish) {
  const job = reply()[0];
  if (jobsUnderWay++ === 0) process.on('exit', native.stopJobs);
  try {
    doChoreInTurns(() => jobsUnderWay > 0);
    await ended;
    return finish(job);
  } finally {
    if (--jobsUnderWay === 0) process.off('exit', native.stopJobs);
    callUnframed(native.free, job);
  }
}

module.exports = { finishJob };
