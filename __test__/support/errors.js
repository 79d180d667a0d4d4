'use strict';

function checkError(error, expected, facts) {
  if (typeof expected === 'string') {
    expect(error).toBeInstanceOf(require('../..').CudaError);
    expect(error).toMatchObject({ code: expected });
  } else {
    expect(error).toBeInstanceOf(expected);
  }
  for (const fact of facts) expect(error.message).toMatch(fact);
  return error;
}

/**
 * Asserts that `action` throws, and returns the error. `expected` is a class, or the code of a CudaError;
 * `facts` are strings or patterns that the message must hold.
 */
function expectError(action, expected, ...facts) {
  try {
    action();
  } catch (error) {
    return checkError(error, expected, facts);
  }
  throw new Error(`Nothing was thrown by ${action}`);
}

/** The same for a promise, which must be rejected. */
async function expectRejection(promise, expected, ...facts) {
  const [outcome] = await Promise.allSettled([promise]);
  expect(outcome.status).toBe('rejected');
  return checkError(outcome.reason, expected, facts);
}

module.exports = { expectError, expectRejection };
