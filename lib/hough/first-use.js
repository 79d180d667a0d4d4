'use strict';

// Loading a search's code, and running it for the first time, each take milliseconds. So a helper that returns a
// promise lets the event loop turn between the two.

const { turnIfDue } = require('../realm').forHelpers;

/** Jest fails a run that loads a file after its test has ended, as a search that nobody awaits then would. */
// @ts-expect-error Jest gives each module this name.
const spreadsFirstUse = typeof jest === 'undefined';

module.exports = { spreadsFirstUse, turnIfDue };
