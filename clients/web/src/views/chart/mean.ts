/** Several curves as one: their mean, in a band from the least to the greatest. */
import { type Curve, faultAt, nearestIndex, numberAt, readingOf } from "./curve";

type Lists = Omit<Curve, "label" | "style">;

/** On the line between its points; NaN where it has not begun, has ended or is not finite. */
function heightAt(curve: Curve, x: number): number {
  const [xs, values] = [curve.x_last ?? curve.x, curve.smoothed ?? curve.last];
  const near = nearestIndex(curve, x);
  if (numberAt(xs, near) === x) return numberAt(values, near);
  const left = numberAt(xs, near) < x ? near : near - 1;
  const share = (x - numberAt(xs, left)) / (numberAt(xs, left + 1) - numberAt(xs, left));
  return numberAt(values, left) * (1 - share) + numberAt(values, left + 1) * share;
}

/** To seven digits, since more would only be those of rounding. */
const average = (values: readonly number[]) =>
  Number((values.reduce((a, b) => a + b) / values.length).toPrecision(7));

function gridOf(curves: readonly Curve[], width: number): number[] {
  const all = [...new Set(curves.flatMap((curve) => curve.x_last ?? curve.x))].sort((a, b) => a - b);
  const every = Math.ceil(all.length / width);
  return all.filter((_, index) => index % every === 0 || index === all.length - 1);
}

/** At each x, the mean is of the curves that reach it. No spike is lost, nor a NaN of those or of `others`. */
export function meanOf(curves: readonly Curve[], others: readonly Curve[], width: number): Lists {
  const x = gridOf(curves, width);
  const heights = x.map((at) => curves.map((curve) => heightAt(curve, at)).filter(Number.isFinite));
  const last = heights.map((some) => (some.length ? average(some) : null));
  const min = heights.map((some) => (some.length ? Math.min(...some) : null));
  const max = heights.map((some) => (some.length ? Math.max(...some) : null));
  const [fault, fault_x] = [x.map((): number | null => null), x.map((): number | null => null)];
  const grid = { label: "", style: 0, x, last };
  for (const curve of x.length ? [...curves, ...others] : []) {
    const widens = !curve.smoothed && curves.includes(curve);
    for (const index of curve.x.keys()) {
      const reading = readingOf(curve, index);
      const cell = nearestIndex(grid, reading.x);
      if (faultAt(curve, index) !== undefined) [fault[cell], fault_x[cell]] = [reading.value, reading.x];
      const [low, high] = [numberAt(curve.min, index), numberAt(curve.max, index)];
      if (!widens || Number.isNaN(low)) continue;
      min[cell] = Math.min(min[cell] ?? low, low);
      max[cell] = Math.max(max[cell] ?? high, high);
    }
  }
  return { x, last, min, max, fault, fault_x };
}
