'use strict';

const { ipcRenderer } = require('electron');

// A port cannot cross the context bridge, but it can be posted to the page.
ipcRenderer.once('vision', ({ ports }) => globalThis.postMessage('vision', '*', ports));
