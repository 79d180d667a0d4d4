'use strict';

require('./job')().then((result) => process.parentPort.postMessage(result));
