'use strict';

// The window is sandboxed and knows nothing of CUDA. It talks to a utility process, which does.

const path = require('node:path');
const { BrowserWindow, MessageChannelMain, app, utilityProcess } = require('electron');

app.on('window-all-closed', () => app.quit());

app.whenReady().then(() => {
  const window = new BrowserWindow({
    width: 1280,
    height: 800,
    minWidth: 960,
    minHeight: 620,
    backgroundColor: '#0d1117',
    autoHideMenuBar: true,
    webPreferences: { contextIsolation: true, sandbox: true, preload: path.join(__dirname, 'preload.js') },
  });

  // Each load of the page gets a new process, so a reload recovers even from a GPU fault.
  let vision;
  window.webContents.on('did-finish-load', () => {
    vision?.kill();
    vision = utilityProcess.fork(path.join(__dirname, 'vision.js'));
    const { port1, port2 } = new MessageChannelMain();
    vision.postMessage(null, [port1]);
    window.webContents.postMessage('vision', null, [port2]);
  });
  window.loadFile(path.join(__dirname, 'index.html'));
});
