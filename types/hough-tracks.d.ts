import type { Device, DeviceArray, HostArray, OrCallback, StreamOptions } from '../index';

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
  eventOffsets?: Offsets | undefined;
}

export interface TrackDeviceOptions extends StreamOptions {
  /** Where to run when no input is a `DeviceArray`. */
  device?: Device | undefined;
}

/** How far the search reaches. It is no cut: a track that is found just outside it is reported too. */
export interface TrackSearch {
  /** In GeV; 0.13 by default. */
  ptMin?: number | undefined;
  /** ±0.5 cm by default. */
  d0?: number | undefined;
  /** `[min, max]`, or how far either way; ±1 cm by default. */
  z0?: number | readonly [min: number, max: number] | undefined;
  /** `[min, max]`, or how far either way; ±1.1 by default. */
  tanLambda?: number | readonly [min: number, max: number] | undefined;
}

export interface TracksOptions extends TrackDeviceOptions {
  /** Along z, in tesla. */
  field: number;
  /** The error of a hit in x and in y, in cm. */
  sigmaXY: number;
  sigmaZ: number;
  /** The radiation lengths that a track crosses from its first hit to its last; 0 by default. */
  material?: number | undefined;
  /** 15 by default. */
  minHits?: number | undefined;
  search?: TrackSearch | undefined;
  /** Search steps for each event. Without it, an event that passes the default of 10^8 is a `BudgetError`. */
  budget?: number | undefined;
}

/** One entry for each track, by event and then by falling pT. */
export interface TrackColumns {
  /** In 1/cm, positive anticlockwise. */
  curvature: HostArray<'float32'>;
  phi0: HostArray<'float32'>;
  d0: HostArray<'float32'>;
  z0: HostArray<'float32'>;
  tanLambda: HostArray<'float32'>;
  pt: HostArray<'float32'>;
  chi2: HostArray<'float32'>;
  charge: HostArray<'int32'>;
  hitCount: HostArray<'int32'>;
}

export interface Tracks extends TrackColumns {
  /** Each event's first row, and then the number of tracks. */
  trackOffsets: HostArray<'uint32'>;
  /** 1 for each event whose budget ran out. */
  truncated: HostArray<'uint8'>;
  /** Each hit's row, or -1. */
  labels: HostArray<'int32'>;
}

/** What `tracks` rejects with when it has no `budget` and an event passes the default one. */
export interface BudgetError extends RangeError {
  /** The whole batch. The tracks of the events that it marks in `truncated` are incomplete. */
  result: Tracks;
}

export interface RiemannOptions extends TrackDeviceOptions {
  /** The radius that maps to the sphere's equator; 40 by default. */
  scale?: number | undefined;
}

export interface IntersectOptions extends TrackDeviceOptions {
  /** The bounds of (φ, θ, c, m, t). */
  min: ArrayLike<number>;
  max: ArrayLike<number>;
  /** A node's side is 2^-level. */
  level: number;
  parentMasks?: Uint32Array | DeviceArray<'uint32'> | undefined;
  /** Each node's row of `parentMasks`. */
  parentIndex?: Uint32Array | DeviceArray<'uint32'> | undefined;
}

export interface Intersections {
  votes: DeviceArray<'uint32'>;
  hitMasks: DeviceArray<'uint32'>;
}

/** Finds and fits the helices in a batch of events. */
export function tracks(hits: Hits, options: TracksOptions): Promise<Tracks>;

/** `[n, 5]`: each hit's point on the Riemann sphere, its radius and its z. */
export function riemannTransform(hits: Hits, ...rest: OrCallback<RiemannOptions>): DeviceArray<'float32'>;

/** Finds the points whose surfaces cross each of the `[count, 5]` nodes. */
export function intersect(points: HitColumn, nodes: HitColumn, options: IntersectOptions): Intersections;

/** Keeps, of each 32 siblings, the votes above the one at ascending index floor(32 × fraction). */
export function cutoff(
  votes: Uint32Array | DeviceArray<'uint32'>,
  fraction: number,
  options?: TrackDeviceOptions,
): DeviceArray<'uint32'>;
