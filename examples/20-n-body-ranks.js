'use strict';

// An n-body simulation split over ranks. Each moves its own bodies, and then all exchange their positions.
//
// A rank reads RANK, WORLD_SIZE and COMMUNICATOR_ID from its environment, and uses the default device. Without
// RANK, this starts two ranks on this machine.

const assert = require('node:assert');
const { fork } = require('node:child_process');
const cuda = require('napi-cuda');

const [BODIES, STEPS, BLOCK] = [1024, 50, 64];

const SOURCE = `
  __global__ void step(const float4* all, float4* moved, float4* velocities, int first, float dt) {
    int own = blockIdx.x * blockDim.x + threadIdx.x;
    float4 body = all[first + own], velocity = velocities[own];
    for (int j = 0; j < BODIES; j++) {
      float dx = all[j].x - body.x, dy = all[j].y - body.y, dz = all[j].z - body.z;
      float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
      float pull = dt * all[j].w * inverse * inverse * inverse;
      velocity.x += pull * dx, velocity.y += pull * dy, velocity.z += pull * dz;
    }
    velocities[own] = velocity;
    moved[own] = {body.x + dt * velocity.x, body.y + dt * velocity.y, body.z + dt * velocity.z, body.w};
  }`;

/** `exchange(own, all)` puts every rank's bodies together. */
function simulate(step, rank, size, exchange) {
  const place = (_, i) => [Math.sin(i), Math.cos(1.7 * i), Math.sin(2.3 * i), 1 / BODIES];
  const all = cuda.toDevice(new Float32Array(Array.from({ length: BODIES }, place).flat()), {
    shape: [BODIES, 4],
  });
  const count = BODIES / size;
  const [moved, velocities] = [cuda.alloc([count, 4], 'float32'), cuda.zeros([count, 4], 'float32')];
  for (let i = 0; i < STEPS; i++) {
    step.launchKernel(count / BLOCK, BLOCK, [all, moved, velocities, rank * count, 0.01]);
    exchange(moved, all);
  }
  return all.read();
}

async function runRank({ RANK, WORLD_SIZE, COMMUNICATOR_ID }) {
  const [rank, size, id] = [Number(RANK), Number(WORLD_SIZE), Buffer.from(COMMUNICATOR_ID, 'hex')];
  assert.ok(BODIES % (size * BLOCK) === 0, 'the ranks must share the blocks equally');
  const step = (await cuda.compile(SOURCE, { defines: { BODIES } })).getFunction('step');
  const communicator = await cuda.device().createCommunicator({ id, rank, size });
  const together = await simulate(step, rank, size, (own, all) => communicator.allGather(own, { out: all }));
  assert.deepStrictEqual(together, await simulate(step, 0, 1, (own, all) => all.copyFrom(own)));
  console.log(`Rank ${rank} of ${size} has the positions that one rank alone finds`);
}

function startRanks(size) {
  // The process that makes the id must live until all ranks have joined.
  process.env.NCCL_SOCKET_IFNAME ??= 'lo';
  const common = { ...process.env, WORLD_SIZE: size, COMMUNICATOR_ID: cuda.communicatorId().toString('hex') };
  // A GPU that the environment names by its index is the only one to use.
  const gpus = /^\d+$/.test(process.env.NAPI_CUDA_DEVICE) ? 1 : cuda.devices().length;
  for (let rank = 0; rank < size; rank++) {
    // NCCL takes two ranks on one GPU only if it believes that they are on two hosts.
    const own = gpus >= size ? { NAPI_CUDA_DEVICE: rank } : { NCCL_HOSTID: `host${rank}` };
    fork(__filename, { env: { ...common, ...own, RANK: rank } }).on('exit', (code) => {
      if (code !== 0) process.exitCode = 1;
    });
  }
}

try {
  if (process.env.RANK) runRank(process.env);
  else if (cuda.device().kind === 'gpu') startRanks(2);
  else console.log('This example needs a GPU');
} catch (error) {
  if (error.code !== 'NCCL_NOT_FOUND') throw error;
  console.log('This example needs NCCL: run `npx napi-cuda setup --nccl`');
}
