/** From values to pixels and back, with round numbers for an axis. */
import { formatDuration, formatExact, formatNumber, formatTime } from "@/core/format";

export type Range = readonly [low: number, high: number];

/** `time` is in Unix seconds, and `relative` in seconds. Steps and indices are whole. */
export type AxisKind = "step" | "time" | "relative" | "index" | "number";

export const isWhole = (kind: AxisKind): boolean => kind === "step" || kind === "index";

export interface Tick {
  value: number;
  text: string;
}

export interface Scale {
  range: Range;
  toPixel(value: number): number;
  fromPixel(pixel: number): number;
  /** About `count` of them. */
  ticks(count: number): Tick[];
}

const TIME_GAPS = [1, 2, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 7200, 21600, 43200, 86400];
const DAY = 86400;
/** Each with the least gap between ticks for which it is used. */
const STEP_UNITS = [
  [1e11, 1e12, "T"],
  [1e8, 1e9, "B"],
  [1e5, 1e6, "M"],
  [1e3, 1e3, "k"],
] as const;

function roundGap(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

function gapFor(least: number, kind: AxisKind): number {
  if (isWhole(kind)) return Math.max(1, roundGap(least));
  if (kind === "number" || least < 1) return roundGap(least);
  return TIME_GAPS.find((gap) => gap >= least) ?? DAY * roundGap(least / DAY);
}

function tickText(value: number, gap: number, kind: AxisKind): string {
  if (kind === "time") {
    const date = new Date(1000 * value);
    if (gap >= DAY) return date.toLocaleDateString([], { month: "short", day: "numeric" });
    return date.toLocaleTimeString([], { timeStyle: gap < 60 ? "medium" : "short", hourCycle: "h23" });
  }
  const digits = Math.min(15, Math.max(4, Math.ceil(Math.log10(Math.abs(value) / gap || 1)) + 1));
  if (kind === "relative") return formatDuration(value, digits);
  const [, size, unit] = STEP_UNITS.find(([least]) => gap >= least) ?? [0, 1, ""];
  if (kind === "step" && value) return `${Number((value / size).toPrecision(15))}${unit}`;
  return formatNumber(value, digits);
}

function linearTicks([low, high]: Range, count: number, kind: AxisKind): Tick[] {
  const gap = gapFor(high / count - low / count, kind);
  const offset = kind === "time" ? 60 * new Date(1000 * low).getTimezoneOffset() : 0;
  const first = Math.ceil((low - offset) / gap);
  return Array.from({ length: Math.ceil(count) + 1 }, (_, index) => (first + index) * gap + offset)
    .filter((value) => value <= high)
    .map((value) => ({ value, text: tickText(value, gap, kind) }));
}

export function linearScale(range: Range, [from, to]: Range, kind: AxisKind = "number"): Scale {
  const [low, high] = range;
  const halfSpan = high / 2 - low / 2; // a diverging loss may span more than a double holds
  return {
    range,
    toPixel: (value) => from + ((value / 2 - low / 2) / halfSpan) * (to - from),
    fromPixel: (pixel) => low + ((pixel - from) / (to - from)) * 2 * halfSpan,
    ticks: (count) => linearTicks(range, Math.max(count, 2), kind),
  };
}

/** Values of zero and below lie at its low end. */
export function logScale(range: Range, pixels: Range): Scale {
  const powers: Range = [Math.log10(range[0]), Math.log10(range[1])];
  const inner = linearScale(powers, pixels, "step");
  return {
    range,
    toPixel: (value) => (value > 0 ? inner.toPixel(Math.log10(value)) : pixels[0]),
    fromPixel: (pixel) => 10 ** inner.fromPixel(pixel),
    ticks(count) {
      const decades = powers[1] - powers[0];
      if (decades < 1) return linearTicks(range, Math.max(count, 2), "number");
      const values =
        decades < count / 2 || decades < 2
          ? [0, 1, 2, 3, 4, 5, 6, 7, 8].flatMap((power) =>
              [1, 3].map((factor) => factor * 10 ** (Math.floor(powers[0]) + power)),
            )
          : inner.ticks(count).map(({ value }) => 10 ** value);
      return values
        .filter((value) => value >= range[0] && value <= range[1])
        .map((value) => ({ value, text: formatNumber(value) }));
    },
  };
}

/** For a range with negative values: logarithmic to each side of zero, from the size `least` outwards. */
export function signedLogScale(range: Range, pixels: Range, least: number): Scale {
  const unit = Math.max(least, 1e-12 * Math.max(-range[0], range[1])) / 2;
  const bend = (value: number) => Math.sign(value) * (Math.log10(unit + Math.abs(value)) - Math.log10(unit));
  const inner = linearScale([bend(range[0]), bend(range[1])], pixels);
  const toPixel = (value: number) => inner.toPixel(bend(value));
  return {
    range,
    toPixel,
    fromPixel(pixel) {
      const bent = inner.fromPixel(pixel);
      return Math.sign(bent) * unit * (10 ** Math.abs(bent) - 1);
    },
    ticks(count) {
      const decades = inner.range[1] - inner.range[0];
      const every = Math.ceil(decades / count);
      const first = Math.ceil(Math.log10(unit) + (range[1] > 0 ? every / 2 : 0));
      const sizes = Array.from({ length: 14 }, (_, index) => 10 ** (first + index * every));
      const values = [...sizes.map((size) => -size), 0, ...sizes].filter(
        (value) => value >= range[0] && value <= range[1],
      );
      if (values.length < 2) return linearTicks(range, Math.max(count / 2, 2), "number");
      return values.map((value) => ({ value, text: formatNumber(value) }));
    },
  };
}

/** The range of the values that a scale can show, never of zero width. */
export function extentOf(lists: Iterable<Iterable<unknown>>, log = false): Range | undefined {
  let [low, high] = [Infinity, -Infinity];
  for (const list of lists) {
    for (const value of list) {
      if (typeof value !== "number" || !Number.isFinite(value) || (log && value <= 0)) continue;
      if (value < low) low = value;
      if (value > high) high = value;
    }
  }
  if (low > high) return undefined;
  const margin = high - low > Math.abs(low) * 1e-12 ? 0 : Math.abs(low) / 10 || 1;
  return [low - margin, high + margin];
}

/** The range, `factor` times narrower around `centre`. */
export const zoomed = ([low, high]: Range, factor: number, centre = (low + high) / 2): Range => [
  centre - (centre - low) / factor,
  centre + (high - centre) / factor,
];

export const panned = ([low, high]: Range, share: number): Range => [
  low + share * (high - low),
  high + share * (high - low),
];

export function formatAxisValue(value: number, kind: AxisKind): string {
  if (kind === "time") return formatTime(value);
  return kind === "relative"
    ? formatDuration(value)
    : formatExact(isWhole(kind) ? value : Number(value.toPrecision(7)));
}
