'use strict';

const { once } = require('node:events');
const fs = require('node:fs');
const path = require('node:path');
const { BrowserWindow, app, utilityProcess } = require('electron');

async function inRenderer() {
  const webPreferences = { nodeIntegration: true, contextIsolation: false, sandbox: false };
  const { webContents } = new BrowserWindow({ show: false, webPreferences });
  webContents.on('render-process-gone', (_, { reason }) => fail(`The renderer is gone: ${reason}`));
  await webContents.loadFile(path.join(__dirname, 'index.html'));

  const results = [];
  for (let load = 0; load < 3; load++) {
    results.push(await webContents.executeJavaScript(`require('./job')()`));
    webContents.reload();
    await once(webContents, 'did-finish-load');
  }
  return results;
}

function fail(error) {
  console.error(error);
  app.exit(1);
}

async function main() {
  const [utility] = await once(utilityProcess.fork(path.join(__dirname, 'utility.js')), 'message');
  const renderer = await inRenderer();
  fs.writeFileSync(process.env.REPORT, JSON.stringify({ utility, renderer, main: await require('./job')() }));
  app.quit();
}

app.whenReady().then(main).catch(fail);
