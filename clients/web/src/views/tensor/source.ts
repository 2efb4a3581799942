import type { Slice } from "./plane";

/**
 * A tensor's values, wherever they come from. A new object means new values. Results are flat, in the
 * order of the slice's runs; the viewer does any transposing.
 */
export interface TensorSource {
  shape: readonly number[];
  /** The largest finite magnitude, which sets the colours. */
  magnitude: number;
  /** The values are 32-bit floats, so fewer digits tell them exactly. */
  isSingle?: boolean;
  /** Nothing can be fetched for now, so what is shown stays. */
  frozen?: boolean;
  /** The values as exact text, with "NaN", "Infinity" and "-Infinity". */
  cells(slice: Slice, abort: AbortSignal): Promise<string[]>;
  /** One value for each block, as the tile route gives it. `blocks` has a size for each run of the slice. */
  tile(slice: Slice, blocks: number[], abort: AbortSignal): Promise<Float32Array | Float64Array>;
}
