'use strict';

const { printTable, speedUp } = require('../harness');

const WORST = 15;

/** Prints the rows that are furthest behind their fastest peer. Each is `[name, ours, ...peers]`. */
function printWorstGaps(rows, peerNames) {
  const compared = rows
    .map(([name, ours, ...peers]) => {
      const best = Math.min(...peers.filter(Number.isFinite));
      return { name, ours, best, peer: peerNames[peers.indexOf(best)] };
    })
    .filter(({ peer }) => peer)
    .sort((a, b) => a.best / a.ours - b.best / b.ours);
  if (compared.length === 0) return;
  const slower = compared.filter(({ ours, best }) => ours > best).length;
  printTable(
    `The worst gaps: ${slower} of ${compared.length} rows are slower than a peer (µs)`,
    ['call', 'napi-cuda', 'fastest peer', 'its time', 'speed-up'],
    compared
      .slice(0, WORST)
      .map(({ name, ours, best, peer }) => [name, ours, peer, best, speedUp(ours, best)]),
  );
}

module.exports = { printWorstGaps };
