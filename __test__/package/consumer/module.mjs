import assert from 'node:assert/strict';
import whole, * as named from 'napi-cuda';
import mainJob from './main-job.js';

for (const name of Object.keys(whole)) assert.equal(named[name], whole[name], `${name} is a named export`);
await mainJob('ESM', named);
