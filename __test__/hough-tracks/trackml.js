'use strict';

const DETECTOR = {
  field: 2,
  sigmaXY: 0.02,
  sigmaZ: 0.1,
  minHits: 7,
  search: { ptMin: 0.4, d0: 0.1, z0: 16, tanLambda: 6.2 },
};

/** Rows as objects of strings, since particle ids are too long for a number. */
function parse(bytes) {
  const [header, ...rows] = String(bytes)
    .trim()
    .split('\n')
    .map((line) => line.split(','));
  return rows.map((row) => Object.fromEntries(header.map((name, column) => [name, row[column]])));
}

/** The TrackML event in cm, in the form that `generate` gives. `read(name)` gives a file's text. */
function loadTrackML(read) {
  const [hits, origins, rows] = ['hits', 'truth', 'particles'].map((name) => parse(read(`${name}.csv.gz`)));
  const indexOf = new Map(rows.map((row, index) => [row.particle_id, index]));
  const particleOf = new Map(origins.map((row) => [row.hit_id, indexOf.get(row.particle_id) ?? -1]));
  const truth = Int32Array.from(hits, (hit) => particleOf.get(hit.hit_id));
  const particles = rows.map(({ px, py, pz, vx, vy, q }, index) => {
    const pt = Math.hypot(px, py);
    const hitCount = truth.filter((particle) => particle === index).length;
    const counts = pt > 0.5 && hitCount >= 7 && Math.abs(Math.asinh(pz / pt)) < 2.5 && Math.hypot(vx, vy) < 2;
    return { pt, phi0: Math.atan2(py, px), tanLambda: pz / pt, charge: Number(q), counts };
  });
  const [x, y, z] = ['x', 'y', 'z'].map((axis) => Float32Array.from(hits, (hit) => hit[axis] / 10));
  return { hits: { x, y, z }, particles, truth };
}

module.exports = { DETECTOR, loadTrackML };
