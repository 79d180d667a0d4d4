import type { DeviceArray, DType, HostArray, Shape, OrCallback, StreamOptions } from '../index';

type Complex = 'complex64' | 'complex128';
type Double = 'float64' | 'complex128';

/** The dtypes that a transform of `T` works in: single precision, unless `T` is double. */
export type ComplexOf<T extends DType> = T extends Double ? 'complex128' : 'complex64';
export type RealOf<T extends DType> = T extends Double ? 'float64' : 'float32';

/** Negative axes count from the last. */
export type Axes = number | readonly number[];

export interface OutOptions<T extends DType = DType> extends StreamOptions {
  /** Takes the result. It may be the input, but may not otherwise overlap it. */
  out?: DeviceArray<T> | undefined;
}

export interface ShiftOptions<T extends DType = DType> extends OutOptions<T> {
  /** All of them by default. Required above two dimensions. */
  axes?: Axes | undefined;
}

export interface SwapOptions<T extends DType = DType> extends OutOptions<T> {
  /** Undoes a swap, which differs from repeating it at odd sizes. */
  inverse?: boolean | undefined;
}

export interface TransformOptions<T extends DType = DType> extends OutOptions<T> {
  /** Any one, two or three. Required above one dimension, unless `shape` says how many of the last. */
  axes?: Axes | undefined;
  /** A length for each of `axes`, to which it is padded with zeros or cropped. For `irfft`, the result's. */
  shape?: Shape | undefined;
  /** Which direction divides by the number of points; `'ortho'` divides both by its root. */
  norm?: 'backward' | 'ortho' | 'forward' | undefined;
}

/** `length` is that of the result along the last of `axes`. */
export type InverseRealOptions<T extends DType = DType> = TransformOptions<T> &
  ({ length: number; shape?: undefined } | { shape: Shape; length?: undefined });

export interface FrequencyOptions {
  /** The distance between samples: 1. */
  spacing?: number | undefined;
}

export interface SpectrumOptions<T extends DType = DType> extends OutOptions<T> {
  /** `'log'`, the default, is log(1 + magnitude); `'power'` is the magnitude squared. */
  scale?: 'log' | 'magnitude' | 'power' | undefined;
}

/** Moves frequency 0 to the centre. */
export function fftshift<T extends DType>(
  array: DeviceArray<T>,
  ...rest: OrCallback<ShiftOptions<T>>
): DeviceArray<T>;

/** Undoes `fftshift`. */
export function ifftshift<T extends DType>(
  array: DeviceArray<T>,
  ...rest: OrCallback<ShiftOptions<T>>
): DeviceArray<T>;

/** `fftshift` over the last two axes. */
export function swapQuadrants<T extends DType>(
  array: DeviceArray<T>,
  ...rest: OrCallback<SwapOptions<T>>
): DeviceArray<T>;

export function fft<T extends DType>(
  array: DeviceArray<T>,
  ...rest: OrCallback<TransformOptions<ComplexOf<T>>>
): DeviceArray<ComplexOf<T>>;

export function ifft<T extends DType>(
  array: DeviceArray<T>,
  ...rest: OrCallback<TransformOptions<ComplexOf<T>>>
): DeviceArray<ComplexOf<T>>;

/** The transform of real data. Where the last of `axes` has n points, it gets floor(n / 2) + 1 frequencies. */
export function rfft<T extends Exclude<DType, Complex>>(
  array: DeviceArray<T>,
  ...rest: OrCallback<TransformOptions<ComplexOf<T>>>
): DeviceArray<ComplexOf<T>>;

/** Undoes `rfft`. */
export function irfft<T extends DType>(
  array: DeviceArray<T>,
  options: InverseRealOptions<RealOf<T>>,
): DeviceArray<RealOf<T>>;

/** The frequency of each element of `fft`'s result, in cycles for each unit of `spacing`. */
export function fftfreq(n: number, ...rest: OrCallback<FrequencyOptions>): HostArray<'float64'>;

/** The same for `rfft` of `n` points. */
export function rfftfreq(n: number, ...rest: OrCallback<FrequencyOptions>): HostArray<'float64'>;

/** The centred spectrum of the last two axes. */
export function spectrum<T extends DType>(
  array: DeviceArray<T>,
  ...rest: OrCallback<SpectrumOptions<RealOf<T>>>
): DeviceArray<RealOf<T>>;

// Keeps the declarations that have no `export` private.
export {};
