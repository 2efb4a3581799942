import type { WireNumber } from "@/core/format";
import type { Range } from "./scale";

type Values = readonly (WireNumber | null)[];

export interface Look {
  /** Its number for `seriesStyle`. */
  style: number;
  /** Another such number, for the dashes alone. */
  pattern?: number;
  /** Of a line that does not lead, from 0 to 1. */
  strength?: number;
}

/** Points or buckets by rising `x`. The lists are those of CURVE in docs/api/runs.md. */
export interface Curve extends Look {
  label: string;
  /** The names by which it is highlighted, if not by its label. */
  owners?: readonly string[];
  x: readonly number[];
  last: Values;
  x_last?: readonly number[];
  first?: Values;
  min?: Values;
  max?: Values;
  smoothed?: Values;
  nonfinite?: readonly number[];
  /** Each bucket's first value that is not finite, and its x. */
  fault?: Values;
  fault_x?: Values;
}

export const numberAt = (values: Values | undefined, index: number): number => Number(values?.[index] ?? NaN);

/** The value that stands for a bucket's NaN and infinities, or undefined if it has none. */
export function faultAt(curve: Curve, index: number): number | undefined {
  const last = curve.fault?.[index] ?? curve.last[index];
  if (last != null && !Number.isFinite(Number(last))) return Number(last);
  return curve.nonfinite?.[index] ? NaN : undefined;
}

export const hasBand = ({ min, max }: Curve): boolean => !!min?.some((low, index) => low !== max?.[index]);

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

export interface Reading {
  curve: Curve;
  index: number;
  /** Where the value was logged. */
  x: number;
  value: number;
}

/** A bucket reads as its last value, or as its first NaN or infinity. */
export function readingOf(curve: Curve, index: number): Reading {
  const x = Number(curve.fault_x?.[index] ?? (curve.x_last ?? curve.x)[index]);
  return { curve, index, x, value: faultAt(curve, index) ?? numberAt(curve.last, index) };
}

/** Each curve's bucket nearest to `x`. */
export const readingsAt = (curves: readonly Curve[], x: number): Reading[] =>
  curves.filter((curve) => curve.x.length).map((curve) => readingOf(curve, nearestIndex(curve, x)));

/** The same for the curves that reach to within `slack` of it, with every value that was logged there. */
export function readingsNear(curves: readonly Curve[], x: number, slack: number): Reading[] {
  const reaching = curves.filter(
    (curve) => x >= numberAt(curve.x, 0) - slack && x <= Number((curve.x_last ?? curve.x).at(-1)) + slack,
  );
  return readingsAt(reaching, x).flatMap(({ curve, index }) => {
    const shared = numberAt(curve.x, index);
    const [first, last] = [curve.x.indexOf(shared), curve.x.lastIndexOf(shared)];
    return Array.from({ length: last - first + 1 }, (_, at) => readingOf(curve, first + at));
  });
}
