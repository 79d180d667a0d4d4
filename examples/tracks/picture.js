'use strict';

const sharp = require('sharp');
const { CHAMBER, arcsInChamber, pointAt } = require('./generate');

const PANEL = 480;
const PIXELS_PER_CM = 4.7;
const GREY = '#8b949e';
const WALL = 'fill="none" stroke="#30363d" stroke-width="0.3"';

const colourOf = (row) => (row < 0 ? GREY : `hsl(${Math.round(row * 137.5) % 360}, 85%, 64%)`);

const ENDS = [CHAMBER.inner, CHAMBER.outer].map((r) => `<circle r="${r}" ${WALL}/>`).join('');
const SIDE = `<rect x="${-CHAMBER.halfLength}" y="${-CHAMBER.outer}" width="${2 * CHAMBER.halfLength}"
  height="${2 * CHAMBER.outer}" ${WALL}/>`;

/** One view of the event, with `across` to the right and y up. Without `tracks`, the bare hits. */
function drawView(hits, tracks, across) {
  const lines = Array.from(tracks?.pt ?? [], (_, row) => {
    const names = ['curvature', 'phi0', 'd0', 'z0', 'tanLambda'];
    const helix = Object.fromEntries(names.map((name) => [name, tracks[name][row]]));
    const [, length] = arcsInChamber(helix);
    const points = Array.from({ length: 41 }, (_, step) => pointAt(helix, (step * length) / 40));
    return `<polyline points="${points.map((point) => `${point[across]},${-point.y}`).join(' ')}" fill="none"
      stroke="${colourOf(row)}" stroke-width="0.18" opacity="0.7"/>`;
  });
  const dots = Array.from(hits.y, (y, hit) => {
    const row = tracks?.labels[hit] ?? -1;
    const opacity = tracks && row < 0 ? 0.35 : 1;
    return `<circle cx="${hits[across][hit]}" cy="${-y}" r="0.3" fill="${colourOf(row)}"
      opacity="${opacity}"/>`;
  });
  return [across === 'z' ? SIDE : ENDS, ...lines, ...dots].join('');
}

/** Writes an event's hits, and its tracks along the beam and from the side. */
async function writePicture(hits, tracks, file) {
  const panels = [
    [`${hits.x.length} hits`, drawView(hits, undefined, 'x')],
    [`${tracks.pt.length} tracks, along the beam`, drawView(hits, tracks, 'x')],
    ['From the side', drawView(hits, tracks, 'z')],
  ].map(
    ([title, view], index) => `<g transform="translate(${(index + 0.5) * PANEL})">
      <text y="36" text-anchor="middle" font-family="sans-serif" font-size="20" fill="#e6edf3">${title}</text>
      <g transform="translate(0 ${PANEL / 2 + 22}) scale(${PIXELS_PER_CM})">${view}</g></g>`,
  );
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${3 * PANEL}" height="${PANEL}">
    <rect width="100%" height="100%" fill="#0d1117"/>${panels.join('')}</svg>`;
  await sharp(Buffer.from(svg)).png({ palette: true }).toFile(file);
}

module.exports = { writePicture };
