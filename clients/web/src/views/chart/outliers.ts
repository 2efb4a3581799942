/** One run that diverges must not flatten the others. */
import { extentOf, type Range } from "./scale";

/** Values are off the scale from this many times the usual size. */
const FAR = 100;
const TAIL = 0.05;
/** Room beyond the usual values, as a share of their range, in which a spike stands clear of them. */
const HEADROOM = 0.5;

const ascending = (values: readonly number[]) => Float64Array.from(values).sort();

/**
 * The range to draw if some values are far from the rest, or else undefined. Each list is one curve's
 * finite values, in order. Where a curve starts is always in sight, so none is lost whole.
 */
export function rangeWithoutOutliers(curves: readonly (readonly number[])[]): Range | undefined {
  const filled = curves.filter((values) => values.length);
  const sorted = filled.map(ascending);
  const middle = (filled.length - 1) >> 1;
  const tail = ({ length }: Float64Array) => Math.floor(TAIL * length);
  const lows = ascending(sorted.map((values) => values[tail(values)] ?? 0));
  const highs = ascending(sorted.map((values) => values.at(-1 - tail(values)) ?? 0));
  const usual = [lows.at(-1 - middle) ?? 0, highs[middle] ?? 0, ...filled.map(([first = 0]) => first)];
  const size = Math.max(...usual.map(Math.abs));
  const [least, most] = extentOf(filled) ?? [0, 0];
  const [cutsLow, cutsHigh] = [least < -FAR * size, most > FAR * size];
  if (!size || !(cutsLow || cutsHigh)) return undefined;
  const isKept = (value: number) => !(cutsLow && value < -2 * size) && !(cutsHigh && value > 2 * size);
  const [low, high] = extentOf(filled.map((values) => values.filter(isKept))) ?? [least, most];
  const room = HEADROOM * (high - low);
  return [cutsLow ? low - room : low, cutsHigh ? high + room : high];
}
