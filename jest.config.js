'use strict';

module.exports = {
  roots: ['<rootDir>'],
  modulePathIgnorePatterns: ['<rootDir>/target/', '<rootDir>/\\.'],
  testMatch: ['**/*.test.js'],
  transform: {},
  runner: '<rootDir>/scripts/jest-runner.js',
  testTimeout: 120_000,
};
