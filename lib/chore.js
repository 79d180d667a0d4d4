'use strict';

// Work that is worth doing early, but only in time that this thread would otherwise spend waiting.

const native = require('./native');

/** @type {(() => boolean) | undefined} */
let nextStep;
let isTakingTurns = false;

/** @param {() => boolean} step is called until it gives false */
function setChore(step) {
  nextStep = step;
}

/**
 * Gives whether it took a step.
 * @param {() => boolean} isWaiting
 */
function takeStep(isWaiting) {
  const step = nextStep;
  if (step === undefined || !isWaiting()) return false;
  nextStep = undefined;
  try {
    if (step()) nextStep = step;
  } catch {
    // Whoever needs the work meets the same failure, and reports it.
  }
  return true;
}

/**
 * For a call that is about to block.
 * @param {() => boolean} isWaiting
 */
function doChoreNow(isWaiting) {
  while (takeStep(isWaiting));
}

/**
 * Takes a step in each turn of the event loop.
 * @param {() => boolean} isWaiting
 */
async function doChoreInTurns(isWaiting) {
  if (isTakingTurns || nextStep === undefined) return;
  isTakingTurns = true;
  do await native.nextTurn();
  while (takeStep(isWaiting));
  isTakingTurns = false;
}

module.exports = { doChoreInTurns, doChoreNow, setChore };
