/** One run that diverges must not flatten the others. */
import { extentOf, type Range } from "./scale";

/** Values are off the scale from this many times the usual size. */
const FAR = 100;
const USUAL_SHARE = 0.95;
/** Room beyond the usual values, as a share of their range, in which a spike stands clear of them. */
const HEADROOM = 0.5;

const quantile = (values: readonly number[], share: number) =>
  Float64Array.from(values).sort()[Math.floor(share * (values.length - 1))] ?? 0;

/**
 * The range to draw if some values are far from the rest, or else undefined. Each list is one curve's
 * finite values, in order. Where a curve starts is always in sight, so none is lost whole.
 */
export function rangeWithoutOutliers(curves: readonly (readonly number[])[]): Range | undefined {
  const filled = curves.filter((values) => values.length);
  const sizes = filled.map((values) => quantile(values.map(Math.abs), USUAL_SHARE));
  const size = Math.max(quantile(sizes, 0.5), ...filled.map(([first = 0]) => Math.abs(first)));
  const [least, most] = extentOf(filled) ?? [0, 0];
  const [cutsLow, cutsHigh] = [least < -FAR * size, most > FAR * size];
  if (!size || !(cutsLow || cutsHigh)) return undefined;
  const isKept = (value: number) => !(cutsLow && value < -2 * size) && !(cutsHigh && value > 2 * size);
  const [low, high] = extentOf(filled.map((values) => values.filter(isKept))) ?? [least, most];
  const room = HEADROOM * (high - low);
  return [cutsLow ? low - room : low, cutsHigh ? high + room : high];
}
