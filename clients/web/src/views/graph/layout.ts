/** What the page and the layout worker say to each other. */

export interface LayoutRequest {
  /** Flat pairs of width and height. */
  sizes: number[];
  /** Flat pairs of producer and consumer. */
  edges: number[];
}

export interface Layout {
  width: number;
  height: number;
  /** Flat pairs of each node's left and top. */
  places: Float64Array;
  /** For each edge, flat pairs of the points that it passes between its ends. Absent where all are straight. */
  bends?: number[][];
}

export const NODE_GAP = 16;
export const LAYER_GAP = 26;

/** A number of a list whose length the caller has seen to. */
export const at = (list: ArrayLike<number>, index: number): number => list[index] as number;
