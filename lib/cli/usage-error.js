'use strict';

/** A command line that makes no sense. It is answered with the help, and exit code 2. */
class UsageError extends Error {}

module.exports = { UsageError };
