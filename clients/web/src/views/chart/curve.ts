import type { WireNumber } from "@/core/format";
import type { Range } from "./scale";

type Values = readonly (WireNumber | null)[];

/** Points or buckets by rising `x`. The lists are those of CURVE in docs/api/runs.md. */
export interface Curve {
  label: string;
  /** Its number for `seriesStyle`. */
  style: number;
  x: readonly number[];
  last: Values;
  x_last?: readonly number[];
  first?: Values;
  min?: Values;
  max?: Values;
  smoothed?: Values;
  nonfinite?: readonly number[];
}

export const numberAt = (values: Values | undefined, index: number): number => Number(values?.[index] ?? NaN);

/** The value that stands for a bucket's NaN and infinities, or undefined if it has none. */
export function faultAt(curve: Curve, index: number): number | undefined {
  const last = curve.last[index];
  if (last != null && !Number.isFinite(Number(last))) return Number(last);
  return curve.nonfinite?.[index] ? NaN : undefined;
}

/** The finite values that are drawn within a range of x, in order. */
export function heightsOf(curve: Curve, range?: Range): number[] {
  const { x, x_last = x, last, first = last, min = last, max, smoothed } = curve;
  const heights: number[] = [];
  for (const index of x.keys()) {
    if (range && (numberAt(x_last, index) < range[0] || numberAt(x, index) > range[1])) continue;
    for (const value of [first[index], min[index], max?.[index], smoothed?.[index]])
      if (typeof value === "number" && Number.isFinite(value)) heights.push(value);
  }
  return heights;
}

/** The bucket nearest to `x`, or -1 if there is none. */
export function nearestIndex(curve: Curve, x: number): number {
  let [low, high] = [0, curve.x.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (numberAt(curve.x, middle) <= x) low = middle;
    else high = middle - 1;
  }
  const beyond = x - numberAt(curve.x_last ?? curve.x, high);
  return numberAt(curve.x, high + 1) - x < beyond ? high + 1 : high;
}
