'use strict';

module.exports = {
  ...require('./conditions'),
  ...require('./errors'),
  ...require('./latch'),
  ...require('./random'),
  ...require('./run-node'),
};
