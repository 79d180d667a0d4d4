'use strict';

exports.grey = require('./image/grey').grey;
exports.canny = require('./image/canny').canny;
exports.accumulator = require('./image/lines').accumulator;
exports.lines = require('./image/lines').lines;
exports.segments = require('./image/segments').segments;
exports.circles = require('./image/circles').circles;
exports.tracks = require('./tracks/find').tracks;
exports.riemannTransform = require('./tracks/stages').riemannTransform;
exports.intersect = require('./tracks/stages').intersect;
exports.cutoff = require('./tracks/stages').cutoff;
