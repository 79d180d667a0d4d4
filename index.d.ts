/// <reference types="node" />
/// <reference lib="esnext.disposable" />

// docs/api.md describes each name.

export * as fft from './types/fft';
export * as hough from './types/hough';

/**
 * The typed array that holds each dtype on the host. Complex numbers are interleaved, and floats of fewer
 * than 32 bits are bits.
 */
export interface HostArrays {
  int8: Int8Array;
  uint8: Uint8Array;
  int16: Int16Array;
  uint16: Uint16Array;
  int32: Int32Array;
  uint32: Uint32Array;
  int64: BigInt64Array;
  uint64: BigUint64Array;
  float8_e4m3: Uint8Array;
  float8_e5m2: Uint8Array;
  bfloat16: Uint16Array;
  float16: Uint16Array;
  float32: Float32Array;
  float64: Float64Array;
  complex64: Float32Array;
  complex128: Float64Array;
}

export type DType = keyof HostArrays;

/**
 * A typed array that the package made. Its buffer is an ArrayBuffer, as `Blob` and `postMessage` need.
 * TypeScript before 5.7 cannot parse `Float32Array<ArrayBuffer>`, so this is spelt as what `slice` returns.
 */
export type HostArray<T extends DType = DType> = ReturnType<HostArrays[T]['slice']>;

/** An object typed by an `interface`, which fits no index signature. It is no promise, list or handle. */
type Declared = object & { then?: never; [Symbol.iterator]?: never; [Symbol.dispose]?: never };

type ByName<Value> = { readonly [name: string]: Value } | Declared;

/** Named by its tag, since older `lib` settings do not declare the class. */
type Float16Array = ArrayBufferView & { readonly [Symbol.toStringTag]: 'Float16Array' };

export type TypedArray = HostArrays[DType] | Uint8ClampedArray | Float16Array;

/** What a copy takes for a dtype: the matching typed array, or raw bytes. */
export type HostData<T extends DType = DType> =
  | HostArrays[T]
  | (T extends 'uint8' ? Uint8ClampedArray : T extends 'float16' ? Float16Array : never)
  | Buffer
  | ArrayBufferLike;

/** The dtype that `toDevice` gives a typed array or raw bytes. */
export type DTypeOf<A extends TypedArray | ArrayBufferLike> = A extends Uint8ClampedArray | ArrayBufferLike
  ? 'uint8'
  : A extends Float16Array
    ? 'float16'
    : Exclude<
        { [T in DType]: A extends HostArrays[T] ? T : never }[DType],
        `${string}float16` | `float8${string}` | `complex${string}`
      >;

/** Row-major lengths of the axes. */
export type Shape = number | readonly number[];

/** The size of a grid or a block: a number, or one to three of them. */
export type Dimensions = number | readonly number[];

export interface StreamOptions {
  stream?: CudaStream | undefined;
}

/** A function's last parameter, or else what `map` passes after an element, which the function ignores. */
export type OrCallback<Last> = [options?: Last | undefined] | [index: number, array: ArrayLike<unknown>];

export interface UploadOptions<T extends DType = DType> extends StreamOptions {
  shape?: Shape | undefined;
  dtype?: T | undefined;
}

export interface ReadOptions<Into = HostData> extends StreamOptions {
  into?: Into | undefined;
}

export interface CopyOptions extends StreamOptions {
  /** Where a smaller source of the same rank goes: an index for each axis. */
  at?: readonly number[] | undefined;
}

/** `[begin, end]`, as `subarray` takes them. */
export type Range = readonly (number | undefined)[];

export interface ReduceOptions extends StreamOptions {
  /** Without it, the whole array is reduced to shape `[]`. */
  axis?: number | undefined;
}

/** The dtype of a sum: integers add up in 64 bits. */
export type SumOf<T extends DType> = T extends `int${string}`
  ? 'int64'
  : T extends `uint${string}`
    ? 'uint64'
    : T;

export interface CompileOptions {
  /** nvcc takes a whole file, with its host code. The default is NVRTC. */
  compiler?: 'nvrtc' | 'nvcc' | undefined;
  /** Template instances to compile, such as `'reduce<float, 256>'`. */
  instantiate?: readonly string[] | undefined;
  /** The fields of each struct that is to be passed as a plain object, in order. */
  structs?: ByName<readonly string[]> | undefined;
  defines?: ByName<string | number | boolean> | undefined;
  includeDirs?: readonly string[] | undefined;
  /** Maps the names in `#include` to their text. */
  headers?: ByName<string> | undefined;
  /** Passed to the compiler. */
  flags?: readonly string[] | undefined;
  /** The name of the source in messages. */
  filename?: string | undefined;
}

export interface FunctionOptions {
  /** The parameters' C++ types, such as `['const float*', 'int']`, for code that does not tell them. */
  signature?: readonly string[] | undefined;
}

export interface LaunchOptions extends StreamOptions {
  /** Bytes of dynamic shared memory for each block. */
  sharedMemory?: number | undefined;
  cooperative?: boolean | undefined;
  /** The size of a cluster in blocks, on a GPU of compute capability 9.0 or later. */
  cluster?: Dimensions | undefined;
}

export interface TextureOptions extends StreamOptions {
  /** With 2 or 4, they are the array's last axis. */
  channels?: 1 | 2 | 4 | undefined;
  filter?: 'nearest' | 'linear' | undefined;
  /** What lies outside. `'wrap'` and `'mirror'` need `normalizedCoordinates`. */
  address?: 'clamp' | 'wrap' | 'mirror' | 'border' | undefined;
  /** Each axis then runs from 0 to 1. */
  normalizedCoordinates?: boolean | undefined;
  /** Integers of 8 or 16 bits are then read as floats of at most 1. */
  normalizedValues?: boolean | undefined;
}

/** The argument for a `cudaTextureObject_t` or a `cudaSurfaceObject_t`. */
export type TextureObject = CudaTexture | CudaSurface;

/** In bytes. */
export interface Limits {
  /** Each thread's stack. */
  readonly stackSize: number;
  /** The heap behind `malloc` and `new` in kernels. */
  readonly heapSize: number;
  /** The `printf` output that is kept between two waits. */
  readonly printfSize: number;
}

export type LimitOptions = { [Name in keyof Limits]?: number | undefined };

export type KernelArgument =
  | number
  | bigint
  | boolean
  | null
  | DeviceArray
  | TextureObject
  | ArrayBufferView
  | ArrayBufferLike
  | readonly KernelArgument[]
  | { readonly [field: string]: KernelArgument }
  | Declared;

/** Maps each kernel's name to the tuple of its arguments. */
type Signatures<Kernels> = Record<keyof Kernels, readonly unknown[]>;
type AnyKernels = Record<string, readonly KernelArgument[]>;

export interface KernelParameter {
  readonly type: string;
  readonly offset: number;
  readonly size: number;
}

/** In bytes. */
export interface MemoryInfo {
  free: number;
  total: number;
  live: number;
  pooled: number;
}

/** Plain text, which remembers its array's dtype only in the types. */
export type ShareToken<T extends DType = DType> = string & { readonly dtype?: T };

export interface ExternalOptions extends StreamOptions {
  reads?: readonly DeviceArray[] | undefined;
  writes?: readonly DeviceArray[] | undefined;
}

/** The driver's `CUstream`, and the arrays' addresses. */
export interface ExternalHandles {
  stream: bigint;
  reads: bigint[];
  writes: bigint[];
}

export interface CommunicatorOptions {
  /** What `communicatorId` gave one of the ranks. */
  id: Uint8Array;
  rank: number;
  size: number;
  /** In milliseconds: how long to wait for the other ranks to join, or to take part. The default is 60,000. */
  timeout?: number | undefined;
}

export interface GatherOptions<T extends DType = DType> extends StreamOptions {
  out?: DeviceArray<T> | undefined;
}

export interface ReductionOptions<T extends DType = DType> extends GatherOptions<T> {
  op?: 'sum' | 'product' | 'min' | 'max' | undefined;
}

export interface BroadcastOptions extends StreamOptions {
  root?: number | undefined;
}

export class Device {
  private constructor();
  readonly kind: 'gpu' | 'cpu';
  readonly name: string;
  readonly totalMemory: number;
  readonly computeCapability: { readonly major: number; readonly minor: number };
  readonly attributes: Readonly<Record<string, number>>;
  readonly limits: Limits;
  /** Waits for queued work first. The limits are the whole process's. */
  setLimits(limits: LimitOptions): void;
  /**
   * Whether launches are checked for data races, uninitialised reads and the like. Only the CPU device can be
   * strict, and it starts so where `NODE_ENV` is `test`.
   */
  strict: boolean;
  memoryInfo(): MemoryInfo;
  /** Starts the device off the JavaScript thread. Its first use would otherwise do that, and takes a GPU 200 ms. */
  ready(): Promise<void>;
  compile<Kernels extends Signatures<Kernels> = AnyKernels>(
    source: string,
    ...rest: OrCallback<CompileOptions>
  ): Promise<CudaModule<Kernels>>;
  compileSync<Kernels extends Signatures<Kernels> = AnyKernels>(
    source: string,
    ...rest: OrCallback<CompileOptions>
  ): CudaModule<Kernels>;
  loadModule<Kernels extends Signatures<Kernels> = AnyKernels>(
    pathOrBytes: string | URL | Uint8Array | ArrayBufferLike,
  ): Promise<CudaModule<Kernels>>;
  loadModuleSync<Kernels extends Signatures<Kernels> = AnyKernels>(
    pathOrBytes: string | URL | Uint8Array | ArrayBufferLike,
  ): CudaModule<Kernels>;
  alloc<T extends DType>(shape: Shape, dtype: T): DeviceArray<T>;
  zeros<T extends DType>(shape: Shape, dtype: T, options?: StreamOptions): DeviceArray<T>;
  toDevice<T extends DType>(source: HostData<T>, options: UploadOptions<T> & { dtype: T }): DeviceArray<T>;
  toDevice<A extends TypedArray | ArrayBufferLike>(
    source: A,
    ...rest: OrCallback<UploadOptions<DTypeOf<A>>>
  ): DeviceArray<DTypeOf<A>>;
  pinned<T extends DType>(shape: Shape, dtype: T): PinnedArray<T>;
  createTexture<T extends DType>(array: DeviceArray<T>, ...rest: OrCallback<TextureOptions>): CudaTexture<T>;
  /** An array on another library's GPU memory, which is never freed here. */
  wrap<T extends DType>(address: bigint, shape: Shape, dtype: T): DeviceArray<T>;
  /** Lets another library queue work on a stream, in order with ours. */
  external<Result>(options: ExternalOptions, fn: (handles: ExternalHandles) => Result): Result;
  createCommunicator(options: CommunicatorOptions): Promise<Communicator>;
  createStream(): CudaStream;
  createEvent(): CudaEvent;
  capture<Result>(fn: () => Result): CudaGraph<Result>;
  synchronize(): Promise<void>;
  synchronizeSync(): void;
}

/** Freeing twice is harmless; any other use after it throws. */
declare class Resource {
  protected constructor();
  free(): void;
  [Symbol.dispose](): void;
}

export class DeviceArray<T extends DType = DType> extends Resource {
  private constructor();
  readonly dtype: T;
  readonly shape: readonly number[];
  readonly length: number;
  readonly byteLength: number;
  /** Where a view starts in its allocation. */
  readonly byteOffset: number;
  readonly device: Device;
  /** Once this has been read, only `free()` releases the memory. */
  readonly address: bigint;
  /** The memory of a pinned array. */
  readonly host: HostArray<T> | undefined;
  read(options?: ReadOptions<never>): Promise<HostArray<T>>;
  read<Into extends HostData<T>>(options: StreamOptions & { into: Into }): Promise<Into>;
  read<Into extends HostData<T>>(options?: ReadOptions<Into>): Promise<Into | HostArray<T>>;
  readSync(options?: ReadOptions<never>): HostArray<T>;
  readSync<Into extends HostData<T>>(options: StreamOptions & { into: Into }): Into;
  readSync<Into extends HostData<T>>(options?: ReadOptions<Into>): Into | HostArray<T>;
  write(source: HostData<T>, options?: StreamOptions & { offset?: number | undefined }): this;
  fill(value: number | bigint | readonly [re: number, im: number], options?: StreamOptions): this;
  copyFrom(source: DeviceArray<T>, options?: CopyOptions): this;
  copyFrom(source: CudaTexture<T>, options?: StreamOptions): this;
  astype<U extends DType>(dtype: U, options?: StreamOptions): DeviceArray<U>;
  slice(ranges: readonly Range[], options?: StreamOptions): DeviceArray<T>;
  transpose(axes?: readonly number[], options?: StreamOptions): DeviceArray<T>;
  reduce<Op extends 'sum' | 'min' | 'max' | 'argmin' | 'argmax'>(
    op: Op,
    options?: ReduceOptions,
  ): DeviceArray<Op extends 'sum' ? SumOf<T> : Op extends 'min' | 'max' ? T : 'int64'>;
  subarray(begin?: number, end?: number): this;
  reshape(shape: Shape): this;
  view<U extends DType>(dtype: U): DeviceArray<U>;
  overlaps(other: DeviceArray): boolean;
  /** A token for `open`, in any thread of this process. It keeps nothing alive. */
  share(): ShareToken<T>;
  synchronize(): Promise<void>;
  synchronizeSync(): void;
}

export interface PinnedArray<T extends DType = DType> extends DeviceArray<T> {
  readonly host: HostArray<T>;
}

/** A copy of an array that kernels sample. It is the argument for a `cudaTextureObject_t`. */
export class CudaTexture<T extends DType = DType> extends Resource {
  private constructor();
  readonly dtype: T;
  readonly shape: readonly number[];
  readonly device: Device;
  readonly surface: CudaSurface;
  copyFrom(source: DeviceArray<T>, options?: StreamOptions): this;
}

/** The argument for a `cudaSurfaceObject_t`, through which a kernel writes a texture. */
export class CudaSurface {
  private constructor();
  readonly [Symbol.toStringTag]: `CudaSurface${string}`;
}

/** Converts between objects and the bytes of an array of structs. */
export interface StructLayout<Input = KernelArgument, Output = Record<string, any>> {
  /** In bytes, with its padding. */
  readonly size: number;
  pack(objects: readonly Input[]): Buffer;
  unpack(bytes: ArrayBufferView | ArrayBufferLike): Output[];
}

/**
 * `Kernels` maps each kernel's name to the tuple of its arguments, and `Structs` each struct's name to what
 * its layout packs and unpacks.
 */
export class CudaModule<
  Kernels extends Signatures<Kernels> = AnyKernels,
  Structs extends Record<keyof Structs, { input: unknown; output: unknown }> = Record<
    string,
    { input: KernelArgument; output: Record<string, any> }
  >,
> extends Resource {
  private constructor();
  readonly device: Device;
  readonly functions: readonly string[];
  /** The compiler's warnings. */
  readonly log: string;
  getFunction<Name extends keyof Kernels & string>(
    name: Name,
    ...rest: OrCallback<FunctionOptions>
  ): CudaFunction<Kernels[Name]>;
  getGlobal<T extends DType = DType>(name: string, dtype?: T): DeviceArray<T>;
  getStruct<Name extends keyof Structs & string>(
    name: Name,
  ): StructLayout<Structs[Name]['input'], Structs[Name]['output']>;
}

export class CudaFunction<Args extends readonly unknown[] = readonly KernelArgument[]> {
  private constructor();
  readonly name: string;
  readonly module: CudaModule;
  readonly params: readonly KernelParameter[];
  readonly attributes: Readonly<Record<string, number>>;
  /** `args` is a packed Buffer or the values; without it, those from `setArg` are used. */
  launchKernel(
    grid: Dimensions,
    block: Dimensions,
    args?: Readonly<Args> | Uint8Array,
    options?: LaunchOptions,
  ): void;
  packArguments(values: Readonly<Args>): Buffer;
  setArg<Index extends number>(index: Index, value: Args[Index]): void;
  /** For a kernel that requires a block or a cluster of several axes, that part is an array. */
  suggestLaunch(
    threads: number,
    options?: Pick<LaunchOptions, 'sharedMemory' | 'cluster'>,
  ): { grid: number | number[]; block: number | number[] };
}

export class CudaStream extends Resource {
  private constructor();
  waitFor(event: CudaEvent): void;
  synchronize(): Promise<void>;
  synchronizeSync(): void;
}

export class CudaEvent extends Resource {
  private constructor();
  record(options?: StreamOptions): void;
  /** In milliseconds. Throws until both events are done. */
  elapsedSince(start: CudaEvent): number;
  synchronize(): Promise<void>;
  synchronizeSync(): void;
}

export class CudaGraph<Result = unknown> extends Resource {
  private constructor();
  /** What the captured function returned. */
  readonly result: Result;
  launch(options?: StreamOptions): void;
}

export class Communicator extends Resource {
  private constructor();
  readonly device: Device;
  readonly rank: number;
  readonly size: number;
  allReduce<T extends DType>(array: DeviceArray<T>, options?: ReductionOptions<T>): DeviceArray<T>;
  reduceScatter<T extends DType>(array: DeviceArray<T>, options?: ReductionOptions<T>): DeviceArray<T>;
  allGather<T extends DType>(array: DeviceArray<T>, options?: GatherOptions<T>): DeviceArray<T>;
  broadcast<A extends DeviceArray>(array: A, options?: BroadcastOptions): A;
  send(array: DeviceArray, rank: number, options?: StreamOptions): void;
  receive<A extends DeviceArray>(array: A, rank: number, options?: StreamOptions): A;
  /** Queues the collectives that `fn` calls as one, so that sends and receives may come in any order. */
  group<Result>(fn: () => Result): Result;
}

export class CudaError extends Error {
  /** The driver's name for the error where it has one, such as `CUDA_ERROR_OUT_OF_MEMORY`. */
  readonly code: string;
  /** Whether the GPU is lost to this process for good. */
  readonly fatal: boolean;
}

export class CompileError extends CudaError {
  readonly log: string;
}

/** The GPUs: none without a driver. */
export function devices(): Device[];
/** A GPU by index, the CPU device, or the default. */
export function device(which?: number | 'cpu'): Device;

/** An array on the memory that a token from `share` names. */
export function open<T extends DType = DType>(token: ShareToken<T>): DeviceArray<T>;
/** The id of a new communicator, for one rank to make and send to the rest. */
export function communicatorId(): Buffer;

// The methods of the default device.
export const compile: Device['compile'];
export const compileSync: Device['compileSync'];
export const loadModule: Device['loadModule'];
export const loadModuleSync: Device['loadModuleSync'];
export const alloc: Device['alloc'];
export const zeros: Device['zeros'];
export const toDevice: Device['toDevice'];
export const pinned: Device['pinned'];
export const createTexture: Device['createTexture'];
export const createStream: Device['createStream'];
export const createEvent: Device['createEvent'];
export const capture: Device['capture'];
export const synchronize: Device['synchronize'];
export const synchronizeSync: Device['synchronizeSync'];

// Keeps the declarations that have no `export` private.
export {};
