'use strict';

// Loading a helper's JavaScript is most of what its first call costs the event loop. So the helpers are loaded
// where a program has time to spare: while the driver starts, or `ready`, `compile` or `loadModule` is awaited.

/** Each brings a few new files with it, which is about a millisecond's work. */
const remaining = [
  './result',
  './arrays/plans',
  './arrays/astype',
  './arrays/convert',
  './arrays/boxes',
  './arrays/strided',
  './arrays/reduce',
  './fft',
  './fft/shift',
  './fft/spectrum',
  './fft/frequencies',
  './hough',
  './hough/image/job',
  './hough/image/grey',
  './hough/image/canny',
  './hough/image/lines',
  './hough/image/accumulator',
  './hough/image/peaks',
  './hough/image/segments',
  './hough/image/trace',
  './hough/image/circles',
  './hough/image/gradient-circles',
  './hough/image/fitted-circles',
  './hough/tracks/request',
  './hough/tracks/find',
  './hough/tracks/stages',
];

/** Returns whether more remain. */
function preloadNext() {
  const file = remaining.shift();
  if (file !== undefined) require(file);
  return remaining.length > 0;
}

module.exports = { preloadNext };
