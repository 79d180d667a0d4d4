'use strict';

const { tracks } = require('./find');
const { cutoff, intersect, riemannTransform } = require('./stages');

module.exports = { cutoff, intersect, riemannTransform, tracks };
