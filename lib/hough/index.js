'use strict';

exports.grey = require('./image/grey').grey;
exports.canny = require('./image/canny').canny;
exports.accumulator = require('./image/lines').accumulator;
exports.lines = require('./image/lines').lines;
exports.segments = require('./image/segments').segments;
exports.circles = require('./image/circles').circles;
