'use strict';

require('./main-job')('CommonJS', require('napi-cuda'));
