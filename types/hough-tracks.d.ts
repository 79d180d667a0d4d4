import type { Device, DeviceArray, StreamOptions } from '../index';

// docs/hough-tracks.md describes each name.

export type HitColumn = Float32Array | Float64Array | DeviceArray<'float32'> | DeviceArray<'float64'>;

export type Offsets =
  | readonly number[]
  | Int32Array
  | Uint32Array
  | Float32Array
  | Float64Array
  | BigInt64Array
  | BigUint64Array
  | DeviceArray;

/** Positions in cm. */
export interface Hits {
  x: HitColumn;
  y: HitColumn;
  z: HitColumn;
  /** Where each event starts, and then the number of hits. Without it the hits are one event. */
  eventOffsets?: Offsets;
}

export interface TrackDeviceOptions extends StreamOptions {
  /** Where to run when no input is a `DeviceArray`. */
  device?: Device;
}

/** How far the search reaches. A track that is found outside it is reported too. */
export interface TrackSearch {
  /** In GeV; 0.13 by default. */
  ptMin?: number;
  /** ±0.5 cm by default. */
  d0?: number;
  /** ±1 cm by default. */
  z0?: number;
  /** ±1.1 by default. */
  tanLambda?: number;
}

export interface TracksOptions extends TrackDeviceOptions {
  /** Along z, in tesla. */
  field: number;
  /** The error of a hit in x and in y, in cm. */
  sigmaXY: number;
  sigmaZ: number;
  /** 15 by default. */
  minHits?: number;
  search?: TrackSearch;
  /** Search steps for each event. Without it, an event that passes the default limit is a `BudgetError`. */
  budget?: number;
}

/** One entry for each track, by event and then by falling pT. */
export interface TrackColumns {
  /** In 1/cm, positive anticlockwise. */
  curvature: Float32Array;
  phi0: Float32Array;
  d0: Float32Array;
  z0: Float32Array;
  tanLambda: Float32Array;
  pt: Float32Array;
  chi2: Float32Array;
  charge: Int32Array;
  hitCount: Int32Array;
}

export interface Tracks extends TrackColumns {
  /** Each event's first row, and then the number of tracks. */
  trackOffsets: Uint32Array;
  /** 1 for each event whose budget ran out. */
  truncated: Uint8Array;
  /** Each hit's row, or -1. */
  labels: Int32Array;
}

/** What `tracks` rejects with when it has no `budget` and an event passes the default limit. */
export interface BudgetError extends RangeError {
  /** The whole batch. The tracks of the events that it marks in `truncated` are incomplete. */
  result: Tracks;
}

export interface RiemannOptions extends TrackDeviceOptions {
  /** The radius that maps to the sphere's equator; 40 by default. */
  scale?: number;
}

export interface IntersectOptions extends TrackDeviceOptions {
  /** The bounds of (φ, θ, c, m, t). */
  min: ArrayLike<number>;
  max: ArrayLike<number>;
  /** A node's side is 2^-level. */
  level: number;
  parentMasks?: Uint32Array | DeviceArray<'uint32'>;
  /** Each node's row of `parentMasks`. */
  parentIndex?: Uint32Array | DeviceArray<'uint32'>;
}

export interface Intersections {
  votes: DeviceArray<'uint32'>;
  hitMasks: DeviceArray<'uint32'>;
}

/** Finds and fits the helices in a batch of events. */
export function tracks(hits: Hits, options: TracksOptions): Promise<Tracks>;

/** `[n, 5]`: each hit's point on the Riemann sphere, its radius and its z. */
export function riemannTransform(hits: Hits, options?: RiemannOptions): DeviceArray<'float32'>;

/** Finds the points whose surfaces cross each of the `[count, 5]` nodes. */
export function intersect(points: HitColumn, nodes: HitColumn, options: IntersectOptions): Intersections;

/** Keeps, of each 32 siblings, the votes above the one at ascending index floor(32 × fraction). */
export function cutoff(
  votes: Uint32Array | DeviceArray<'uint32'>,
  fraction: number,
  options?: TrackDeviceOptions,
): DeviceArray<'uint32'>;
