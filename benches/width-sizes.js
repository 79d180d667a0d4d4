'use strict';

// Each call whose cost depends on its input, on a tiny input, a usual one and ten times that, beside the peers
// that have the same call. The calls of the runtime itself are in width.js.

const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const cuda = require('..');
const { scene } = require('../examples/hough/scene');
const { SILICON, generateSilicon } = require('../examples/tracks/silicon');
const { withNoise } = require('./arrays/measure');
const { printTable, runPeer, speedUp, time, timeAsync } = require('./harness');
const { printWorstGaps } = require('./width/gaps');
const { joinAlone } = require('./width/rank');

const { fft, hough } = cuda;
const device = cuda.device();
const onGpu = device.kind === 'gpu';
const PEERS = { cupy: 'CuPy', torch: 'PyTorch', numpy: 'NumPy', cv2: 'OpenCV' };

// A picture is `tiles` of one scene. `count` is of structs and frequencies. The CPU device gets less of each.
const [HEIGHT, WIDTH, COUNT, TRACKS] = onGpu ? [1080, 1920, 10_000, 100] : [120, 160, 1000, 10];
const SIZES = [
  { label: 'tiny', tile: [48, 64], tiles: [1, 1], count: 3, tracks: 2, calls: 20, warmUp: 200 },
  {
    label: 'usual',
    tile: [HEIGHT, WIDTH],
    tiles: [1, 1],
    count: COUNT,
    tracks: TRACKS,
    calls: 20,
    warmUp: 20,
  },
  {
    label: 'ten times',
    tile: [HEIGHT, WIDTH],
    tiles: [5, 2],
    count: 10 * COUNT,
    tracks: 10 * TRACKS,
    calls: 4,
    warmUp: 2,
  },
].map((size) => ({
  ...size,
  shape: size.tile.map((side, axis) => side * size.tiles[axis]),
  calls: onGpu ? size.calls : 1,
  milliseconds: 12,
}));

const queued = (size, work) => time(work, { ...size, finish: cuda.synchronizeSync });
const creating = (size, make) => queued(size, () => make().free());
const onHost = (size, work) => time(work, { ...size, calls: size.count < 10 ? 200 : 1 });
const awaited = (size, work) => timeAsync(work, { ...size, calls: 1 });

// Each group yields `[name, microseconds]` for one size, whose `array` is float32 noise from 0 to 255.

function* arrays(size) {
  const { array, shape } = size;
  const inset = shape.map((length) => [1, length - 1]);
  const [patch, canvas] = [array.slice(inset), cuda.zeros(shape, 'float32')];
  const stack = array.reshape([-1, 8, 4]);
  yield ['slice', creating(size, () => array.slice(inset))];
  yield ['copyFrom at', queued(size, () => canvas.copyFrom(patch, { at: [1, 1] }))];
  yield ['transpose', creating(size, () => array.transpose())];
  yield ['transpose of three axes', creating(size, () => stack.transpose([2, 0, 1]))];
  for (const op of ['sum', 'min', 'max', 'argmin', 'argmax']) {
    for (const axis of [undefined, 0, 1]) {
      yield [`${op}, axis ${axis ?? 'all'}`, creating(size, () => array.reduce(op, { axis }))];
    }
  }
  for (const dtype of ['bfloat16', 'float8_e4m3', 'float8_e5m2']) {
    const narrow = array.astype(dtype);
    yield [`astype to ${dtype}`, creating(size, () => array.astype(dtype))];
    yield [`astype from ${dtype}`, creating(size, () => narrow.astype('float32'))];
    yield [`fill ${dtype}`, queued(size, () => narrow.fill(3))];
  }
}

function* transforms(size) {
  const { array, shape, count } = size;
  const [complex, half] = [array.astype('complex64'), fft.rfft(array, { axes: [0, 1] })];
  const volume = complex.reshape([-1, 8, shape[1]]);
  const [padded, cropped] = [1.25, 0.5].map((scale) => ({ shape: shape.map((length) => scale * length) }));
  yield ['fft along axis 0', creating(size, () => fft.fft(complex, { axes: 0 }))];
  yield ['ifft of three axes', creating(size, () => fft.ifft(volume, { axes: [0, 1, 2] }))];
  yield ['rfft, padded', creating(size, () => fft.rfft(array, padded))];
  yield ['irfft, cropped', creating(size, () => fft.irfft(half, cropped))];
  yield ['fftfreq', onHost(size, () => fft.fftfreq(count, { spacing: 0.1 }))];
  yield ['rfftfreq', onHost(size, () => fft.rfftfreq(count, { spacing: 0.1 }))];
}

function* textures(size) {
  const { array, shape } = size;
  const forms = {
    float32: [array, { filter: 'linear' }],
    RGBA: [array.view('uint8').reshape([...shape, 4]), { channels: 4 }],
    'three axes': [array.reshape([8, -1, shape[1]]), {}],
  };
  for (const [form, [source, options]] of Object.entries(forms)) {
    const texture = cuda.createTexture(source, options);
    yield [`createTexture and free, ${form}`, creating(size, () => cuda.createTexture(source, options))];
    yield [`copy to a texture, ${form}`, queued(size, () => texture.copyFrom(source))];
    yield [`copy from a texture, ${form}`, queued(size, () => source.copyFrom(texture))];
    texture.free();
  }
}

function* structs(size) {
  const source = 'struct Particle { float3 position; float mass; int id; };';
  const module = cuda.compileSync(source, { structs: { Particle: ['position', 'mass', 'id'] } });
  const { pack, unpack } = module.getStruct('Particle');
  const objects = Array.from({ length: size.count }, (_, id) => ({ position: [id, 0.5, 2], mass: 1.5, id }));
  const bytes = pack(objects);
  yield ['pack', onHost(size, () => pack(objects))];
  yield ['unpack', onHost(size, () => unpack(bytes))];
}

function* interop(size, communicator) {
  const { array, shape } = size;
  const [out, shared] = [cuda.zeros(shape, 'float32'), cuda.zeros(shape, 'float32')];
  yield ['share, open and free', creating(size, () => cuda.open(shared.share()))];
  if (!onGpu) return;
  const driver = require('./peers/driver');
  const address = driver.allocate(array.byteLength);
  yield ['wrap and free', creating(size, () => device.wrap(address, shape, 'float32'))];
  driver.free(address);
  yield ['a copy in external', queued(size, () => driver.copy(out, array))];
  if (!communicator) return;
  for (const method of ['allReduce', 'allGather', 'reduceScatter']) {
    yield [method, queued(size, () => communicator[method](array, { out }))];
  }
  yield ['allReduce into a new array', creating(size, () => communicator.allReduce(array))];
  yield ['broadcast', queued(size, () => communicator.broadcast(array))];
  const exchange = () => [communicator.send(array, 0), communicator.receive(out, 0)];
  yield ['send and receive in a group', queued(size, () => communicator.group(exchange))];
}

async function* pictures(size) {
  const { array, grey, edges, shape } = size;
  const [deep, [height, width]] = [array.astype('uint16'), shape];
  const frame = { data: array.view('uint8'), width: width - 8, height, format: 'bgra', stride: 4 * width };
  const distinct = { threshold: size.threshold, minDistance: 15, minAngle: Math.PI / 36, maxLines: 20 };
  yield ['grey of uint16, with a range', creating(size, () => hough.grey(deep, { range: [10, 200] }))];
  yield ["grey of float32, with 'auto'", creating(size, () => hough.grey(array, { range: 'auto' }))];
  yield ['grey of BGRA, with a stride', creating(size, () => hough.grey(frame))];
  yield ['distinct lines', await awaited(size, () => hough.lines(edges, distinct))];
  yield [
    'segments',
    await awaited(size, () => hough.segments(edges, { threshold: size.threshold, maxGap: 5 })),
  ];
  yield [
    'fitted circles',
    await awaited(size, () => hough.circles(grey, { method: 'fitted', minRadius: 5, maxRadius: 200 })),
  ];
}

async function* tracks(size) {
  const ranges = { z0: [2, 8], tanLambda: [-0.2, 1] };
  const { hits } = generateSilicon({ seed: 77, tracks: size.tracks, ...ranges });
  const options = { ...SILICON, search: { ...SILICON.search, ...ranges } };
  yield ['tracks, with material and ranges', await awaited(size, () => hough.tracks(hits, options))];
}

function drawPicture({ tile: [height, width], tiles: [down, across], shape }) {
  const tile = hough.grey(scene({ width, height }), { blur: 1.5 });
  const grey = cuda.alloc(shape, 'uint8');
  for (let i = 0; i < down * across; i++) {
    grey.copyFrom(tile, { at: [(i % down) * height, Math.floor(i / down) * width] });
  }
  return { grey, edges: hough.canny(grey, { low: 30, high: 60 }), threshold: Math.ceil(height / 10) };
}

/** The peers read the pictures from files. */
function timePeers(sizes) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'napi-cuda-width-'));
  const save = (array, name) => (
    fs.writeFileSync(path.join(folder, name), array.readSync()),
    path.join(folder, name)
  );
  const input = sizes.map(({ grey, edges, ...size }, i) => ({
    ...size,
    grey: save(grey, `grey${i}`),
    edges: save(edges, `edges${i}`),
  }));
  const times = runPeer('width-sizes.py', { input });
  fs.rmSync(folder, { recursive: true });
  return times;
}

async function main() {
  const sizes = SIZES.map((size) => ({ ...size, ...drawPicture(size) }));
  const peers = timePeers(sizes);
  for (const size of sizes) size.array = withNoise(size.shape, 'float32', (noise) => noise.astype('float32'));
  const communicator = await joinAlone();
  const described = sizes.map(({ label, shape, count, tracks }) => [
    label,
    shape.join(' × '),
    `${count}`,
    `${tracks}`,
  ]);
  printTable('The inputs', ['size', 'array or picture', 'structs or frequencies', 'tracks'], described);

  const all = [];
  for (const group of [arrays, transforms, textures, structs, interop, pictures, tracks]) {
    const byCall = new Map();
    for (const size of sizes) {
      for await (const [call, ours] of group(size, communicator)) {
        const name = `${call}: ${size.label}`;
        const row = [name, ours, ...Object.keys(PEERS).map((peer) => peers[peer]?.[name])];
        byCall.set(call, [...(byCall.get(call) ?? []), row]);
      }
    }
    const rows = [...byCall.values()].flat();
    printTable(
      `${group.name} (µs)`,
      ['call', 'napi-cuda', ...Object.values(PEERS), 'speed-up'],
      rows.map((row) => [...row, speedUp(...row.slice(1))]),
    );
    all.push(...rows);
  }
  printWorstGaps(all, Object.values(PEERS));
  communicator?.free();
}

main();
