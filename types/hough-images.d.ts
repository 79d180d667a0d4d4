import type { Device, DeviceArray, OrCallback, StreamOptions } from '../index';

export type Pixels = Uint8Array | Uint8ClampedArray | ArrayBufferLike | DeviceArray<'uint8'>;
/** Only `grey` takes these, with a `range`. */
export type DeepPixels = Uint16Array | Float32Array | DeviceArray<'uint16'> | DeviceArray<'float32'>;

/** Without a format or `channels`, the length of the data says whether it is grey, RGB or RGBA. */
export type PixelFormat = 'grey' | 'rgb' | 'rgba' | 'bgr' | 'bgra';

export interface ImageSize {
  width: number;
  height: number;
  /** 1 to 4, where 2 is grey with alpha. */
  channels?: number | undefined;
}

/** An ImageData, sharp's raw output, or the like. */
export type DescribedImage<Data> = (ImageSize | { info: ImageSize & { depth?: string | undefined } }) & {
  data: Data;
  format?: PixelFormat | undefined;
  /** The bytes from one row to the next, where rows are padded. */
  stride?: number | undefined;
};

/** An array has the shape `[height, width]` or `[height, width, channels]`. */
export type Image = DeviceArray<'uint8'> | DescribedImage<Pixels>;
export type DeepImage = DeviceArray<'uint16'> | DeviceArray<'float32'> | DescribedImage<DeepPixels>;

/** The values that become 0 and 255, or 'auto' for the least and the greatest finite one. */
export type PixelRange = readonly [black: number, white: number] | 'auto';

export interface ImageOptions extends StreamOptions {
  /** Where an image in host memory is processed. */
  device?: Device | undefined;
}

export interface GreyOptions extends ImageOptions {
  range?: PixelRange | undefined;
  /** A Gaussian's σ, in pixels. */
  blur?: number | undefined;
  out?: DeviceArray<'uint8'> | undefined;
}

export interface CannyOptions extends ImageOptions {
  low: number;
  high: number;
  /** Measures gradients by their length, instead of |dx| + |dy|. */
  l2?: boolean | undefined;
  out?: DeviceArray<'uint8'> | undefined;
}

export interface AccumulatorOptions extends ImageOptions {
  /** The step of distance, in pixels: 1. */
  rho?: number | undefined;
  /** The step of angle, in radians: π / 180. */
  theta?: number | undefined;
  minTheta?: number | undefined;
  maxTheta?: number | undefined;
}

export interface LineOptions extends AccumulatorOptions {
  /** A line needs more votes than this. */
  threshold: number;
  maxLines?: number | undefined;
  /** A line is dropped if it is within this many pixels, and within `minAngle`, of a stronger kept one: 0. */
  minDistance?: number | undefined;
  /** In radians: 0. */
  minAngle?: number | undefined;
}

export interface SegmentOptions extends AccumulatorOptions {
  /** A segment needs more edge pixels of its own than this. */
  threshold: number;
  /** The least distance between the ends: `threshold`. */
  minLength?: number | undefined;
  /** The most missing pixels in a row that are bridged: 0. */
  maxGap?: number | undefined;
}

export interface CircleOptions extends ImageOptions {
  /** 'gradient', the default, is OpenCV's `HOUGH_GRADIENT`. 'fitted' needs no tuning. */
  method?: 'gradient' | 'fitted' | undefined;
  minRadius?: number | undefined;
  /** The image's longer side if 0 or left out. */
  maxRadius?: number | undefined;
  /** The least distance between centres: `minRadius`, or 0 for fitted circles. */
  minDistance?: number | undefined;
  /** A circle needs more votes than this: 100, or 0 for fitted circles. */
  threshold?: number | undefined;
  /** The gradient of a strong edge, and twice that of a weak one: 100, or from the noise for fitted circles. */
  edgeThreshold?: number | undefined;
  /** For the gradient method, the side of an accumulator cell, in pixels: 1. */
  dp?: number | undefined;
  /** For fitted circles, the least `coverage`: 0.9, or 0.47 for one that lies exactly on its edges. */
  minCoverage?: number | undefined;
}

/** The points where x cos(theta) + y sin(theta) = rho. */
export interface Line {
  rho: number;
  theta: number;
  votes: number;
}

export interface Segment {
  x1: number;
  y1: number;
  x2: number;
  y2: number;
  /** The edge pixels on it. */
  votes: number;
}

export interface Circle {
  x: number;
  y: number;
  radius: number;
  votes: number;
}

export interface FittedCircle extends Circle {
  /** The share of the rim that has an edge facing the centre. */
  coverage: number;
}

export function grey(
  image: Image | DeepImage,
  options: GreyOptions & { range: PixelRange },
): DeviceArray<'uint8'>;
export function grey(image: Image, ...rest: OrCallback<GreyOptions>): DeviceArray<'uint8'>;
/** Edges are 255, and the rest 0. */
export function canny(image: Image, options: CannyOptions): DeviceArray<'uint8'>;
/** The votes, of shape `[angles, bins]`. */
export function accumulator(edges: Image, ...rest: OrCallback<AccumulatorOptions>): DeviceArray<'int32'>;
/** Strongest first. */
export function lines(edges: Image, options: LineOptions): Promise<Line[]>;
/** Longest first. */
export function segments(edges: Image, options: SegmentOptions): Promise<Segment[]>;
/** Strongest first. */
export function circles(image: Image, options: CircleOptions & { method: 'fitted' }): Promise<FittedCircle[]>;
export function circles(image: Image, ...rest: OrCallback<CircleOptions>): Promise<Circle[]>;
