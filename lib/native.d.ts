// The addon's exports, which src/node/ defines. A test holds the two to the same names.

import type { Handle } from './handle';

/**
 * An export that takes `Values` in a frame, and up to two more arguments beside it. Whatever a user gave is
 * `unknown`, since the addon checks it.
 */
export type Native<Values extends unknown[], Result = void, Beside extends unknown[] = []> = ((
  frame: ArrayBuffer,
  ...beside: Beside
) => Result) & { readonly takes?: Values };

/** A GPU's index, or -1 for the CPU device. */
type DeviceId = number;
/** A handle's number. */
type Id = number;
type Json = string;
type Bytes = ArrayBufferView;

/** An export that makes what `owner` stands for, and gives its handle. */
export type Creator<Values extends unknown[], Beside extends unknown[] = []> = Native<
  Values,
  Id,
  [owner: Handle, ...Beside]
>;

export function frameTags(): string;
export const echo: Native<[value: unknown], Json>;
export const panic: Native<[]>;

export const start: Native<[debug: string | undefined], Json, [measureHeap: () => number]>;
export const gpuCount: Native<[], number>;
export const isDriverStarting: Native<[which: unknown, setting: string | undefined], boolean>;
export const selectDevice: Native<[which: unknown, setting: string | undefined], Json>;
export const describeDevice: Native<[DeviceId], Json>;
export const isStrict: Native<[DeviceId], boolean>;
export const setStrict: Native<[DeviceId, strict: unknown]>;
export const memoryInfo: Native<[DeviceId]>;
export const getLimits: Native<[DeviceId]>;
export const setLimits: Native<[DeviceId, limits: unknown]>;
export function free(handle: Id): void;
export const sweep: Native<[waits: boolean]>;

export const alloc: Creator<[DeviceId, shape: unknown, dtype: unknown]>;
export const zeros: Creator<[DeviceId, shape: unknown, dtype: unknown, options: unknown]>;
export const pinnedBytes: Native<[DeviceId, shape: unknown, dtype: unknown], number>;
export const pinned: Creator<[DeviceId, shape: unknown, dtype: unknown], [memory: Bytes]>;
export const subarray: Creator<[array: Handle, begin: unknown, end: unknown]>;
export const reshape: Creator<[array: Handle, shape: unknown]>;
export const view: Creator<[array: Handle, dtype: unknown]>;
export const address: Native<[array: Handle], bigint>;
export const overlaps: Native<[array: Handle, other: unknown], boolean>;
export const fill: Native<[array: Handle, value: unknown, options: unknown]>;
export const copyFrom: Native<[array: Handle, source: unknown, options: unknown]>;
export const fft: Native<[input: unknown, output: unknown, rank: number, inverse: boolean, options: unknown]>;

export const createTexture: Creator<[DeviceId, array: unknown, options: unknown]>;
export const getSurface: Creator<[texture: Handle]>;
export const copyToTexture: Native<[texture: Handle, source: unknown, options: unknown]>;

export const toDevice: Creator<[DeviceId, source: unknown, options: unknown], [Bytes]>;
export const write: Native<[array: Handle, source: unknown, options: unknown], void, [Bytes]>;
export const readSync: Native<[array: Handle, into: unknown, options: unknown], void, [Bytes]>;
export const beginRead: Native<
  [promises: Handle, array: Handle, into: unknown, options: unknown],
  Id | null,
  [Bytes]
>;
export const beginSmallRead: Native<[promises: Handle, array: Handle, options: unknown], Id | null>;
export function continueRead(reading: Id, into: Bytes): boolean;
export const beginSmallReadSync: Native<[array: Handle, options: unknown], Id | null>;
export function finishSmallReadSync(reading: Id, into: Bytes): void;

export const loadSync: Creator<[DeviceId, input: unknown, options: unknown], [code?: Bytes]>;
export const loadBuiltin: Creator<[DeviceId, image: Json], [ptx: Bytes]>;
export const beginLoad: Native<
  [DeviceId | undefined, setting: string | undefined, input: unknown, options: unknown],
  Promise<void>,
  [code?: Bytes]
>;
export const finishLoad: Creator<[job: Id], [code?: Bytes]>;
export const beginOpen: Native<[DeviceId], Promise<void>>;
export const finishOpen: Native<[job: Id, DeviceId]>;
export function stopJobs(): void;

export const kernelNames: Native<[module: Handle], Json>;
export const compileLog: Native<[module: Handle], string>;
export const getGlobal: Creator<[module: Handle, name: unknown, dtype: unknown]>;
export const describeStruct: Native<[module: Handle, name: unknown], Json>;
export const packStructs: Native<[module: Handle, name: string, first: number, objects: unknown], Buffer>;

export const getFunction: Creator<[module: Handle, name: unknown, options: unknown]>;
export const describeFunction: Native<[kernel: Id], Json>;
export const launchKernel: Native<
  [kernel: Id, grid: unknown, block: unknown, options: unknown, args: unknown, held: Id[] | undefined]
>;
export const setArg: Native<[kernel: Id, index: unknown, value: unknown]>;
export const packArguments: Native<[kernel: Id, values: unknown], Buffer>;
export const suggestLaunch: Native<[kernel: Id, threads: unknown, options: unknown]>;

export const createStream: Creator<[DeviceId]>;
export const waitFor: Native<[stream: Handle, event: unknown]>;
export const createEvent: Creator<[DeviceId]>;
export const record: Native<[event: Handle, options: unknown]>;
export function elapsedSince(event: Id, start: Id): number;
export const beginCapture: Native<[DeviceId]>;
export const abandonCapture: Native<[DeviceId]>;
export const endCapture: Creator<[DeviceId]>;
export const launchGraph: Native<[graph: Handle, options: unknown]>;

export const synchronizeSync: Native<[target: Handle | DeviceId]>;
export const createPromises: Creator<[]>;
export const beginWait: Native<[promises: Handle, target: Handle], Id>;
export function beginDeviceWait(promises: Id, device: DeviceId): Id;
export function finishWait(wait: Id): void;
export function poll(promises: Id): Id;
export const watch: Native<[promises: Handle], Promise<void>>;
export function nextTurn(): Promise<void>;

export const share: Native<[array: Handle], string>;
export const deviceOfToken: Native<[token: unknown], DeviceId>;
export const open: Creator<[token: unknown]>;
export const wrap: Creator<[DeviceId, address: unknown, shape: unknown, dtype: unknown]>;
export const lendStream: Native<[DeviceId, options: unknown], bigint[]>;

type Collective = [communicator: Handle, method: string, array: unknown, rank: unknown, options: unknown];
export const communicatorId: Native<[], Buffer>;
export const beginJoin: Native<[DeviceId, options: unknown], Promise<void>>;
export const finishJoin: Creator<[job: Id]>;
export const collective: Native<Collective>;
export const collectiveIntoNew: Creator<Collective>;
export const beginGroup: Native<[communicator: Handle]>;
export const endGroup: Native<[communicator: Handle, queues: boolean]>;

export const describeDriver: Native<[], Json>;
export const describeFolders: Native<[], Json>;
export const describeNvrtc: Native<[], Json>;
export const describeNvcc: Native<[], Json>;
export const describeCufft: Native<[], Json>;
export const describeNccl: Native<[], Json>;
export const compileToStore: Native<
  [source: string, options: unknown, architecture: number, constants: Json],
  Json
>;
