'use strict';

// The launches that several helpers share, and that most of their calls do not need.

const { onFirstUse } = require('../namespace');

module.exports = onFirstUse({
  convert: () => require('./convert').convert,
  copyBox: () => require('./strided').copyBox,
});
