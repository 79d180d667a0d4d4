'use strict';

// An N-body step with a struct parameter, captured once as a graph and replayed.

const assert = require('node:assert');
const cuda = require('napi-cuda');

const BODIES = 128;
const STEPS = 100;
const SOFTENING = 0.2;

const kernels = cuda.compileSync(
  `
  struct System {
    float4* positions;  // w is the mass
    float4* velocities;
    int count;
    float softening;
  };

  __global__ void kick(System system, float dt) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= system.count) return;
    float4 body = system.positions[i], velocity = system.velocities[i];
    for (int j = 0; j < system.count; j++) {
      float4 other = system.positions[j];
      float dx = other.x - body.x, dy = other.y - body.y, dz = other.z - body.z;
      float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + system.softening * system.softening);
      float pull = dt * other.w * inverse * inverse * inverse;
      velocity.x += pull * dx, velocity.y += pull * dy, velocity.z += pull * dz;
    }
    system.velocities[i] = velocity;
  }

  __global__ void drift(System system, float dt) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= system.count) return;
    float4 &body = system.positions[i], velocity = system.velocities[i];
    body.x += dt * velocity.x, body.y += dt * velocity.y, body.z += dt * velocity.z;
  }`,
  { structs: { System: ['positions', 'velocities', 'count', 'softening'] } },
);
const kick = kernels.getFunction('kick');
const drift = kernels.getFunction('drift');

// Equal masses on the unit circle, each at the speed that keeps it there.
const angles = Array.from({ length: BODIES }, (_, i) => (2 * Math.PI * i) / BODIES);
const inwardPull = (angle) => (1 - Math.cos(angle)) / (2 - 2 * Math.cos(angle) + SOFTENING ** 2) ** 1.5;
const speed = Math.sqrt(angles.reduce((total, angle) => total + inwardPull(angle), 0) / BODIES);
const upload = (row) => cuda.toDevice(new Float32Array(angles.flatMap(row)), { shape: [BODIES, 4] });
const system = {
  positions: upload((angle) => [Math.cos(angle), Math.sin(angle), 0, 1 / BODIES]),
  velocities: upload((angle) => [-speed * Math.sin(angle), speed * Math.cos(angle), 0, 0]),
  count: BODIES,
  softening: SOFTENING,
};

const quarterOrbit = Math.PI / 2 / speed;
const dt = quarterOrbit / STEPS;
const { grid, block } = kick.suggestLaunch(BODIES);
const step = cuda.capture(() => {
  drift.launchKernel(grid, block, [system, dt / 2]);
  kick.launchKernel(grid, block, [system, dt]);
  drift.launchKernel(grid, block, [system, dt / 2]);
});
for (let i = 0; i < STEPS; i++) step.launch();

const [x, y] = system.positions.readSync();
assert.ok(Math.hypot(x, y - 1) < 0.01);
console.log(`In a quarter of an orbit, body 0 went from (1, 0) to (${x.toFixed(3)}, ${y.toFixed(3)})`);
