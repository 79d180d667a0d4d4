'use strict';

module.exports = {
  roots: ['<rootDir>'],
  modulePathIgnorePatterns: ['<rootDir>/target/', '<rootDir>/\\.'],
  testMatch: ['**/*.test.js'],
  transform: {},
  runner: '<rootDir>/scripts/jest-runner.js',
  testTimeout: 120_000,
  // The driver ends the workers' contexts one after another.
  workerGracefulExitTimeout: 10_000,
};
