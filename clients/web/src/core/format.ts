import { t } from "./strings";

/** A number as the server writes it: NaN and the infinities are strings. */
export type WireNumber = number | string;

/** Four significant digits, with an exponent only where that is shorter to read. */
export function formatNumber(wire: WireNumber | null | undefined, digits = 4): string {
  if (wire == null) return "–";
  const value = Number(wire);
  if (Number.isNaN(value)) return "NaN";
  if (!Number.isFinite(value)) return value > 0 ? "+Inf" : "-Inf";
  const size = Math.abs(value);
  if (Number.isInteger(value) && size < 1e7) return `${value}`;
  if (size >= 1e-3 && size < 10 ** digits) return `${Number(value.toPrecision(digits))}`;
  return value.toExponential(digits - 1).replace(/\.?0*e\+?/, "e");
}

const SINGLE_DIGITS = 9;

/** Every digit that was logged, and no more: a float32 gets the fewest that give it back. */
export function formatExact(wire: WireNumber | null | undefined): string {
  const value = Number(wire);
  if (wire == null || !Number.isFinite(value)) return formatNumber(wire);
  if (Number.isSafeInteger(value)) return `${value}`;
  let shortest = value;
  for (let digits = SINGLE_DIGITS; digits && Math.fround(value) === value; digits--) {
    const rounded = Number(value.toPrecision(digits));
    if (Math.fround(rounded) === value) shortest = rounded;
  }
  const size = Math.abs(shortest);
  return size >= 1e-4 && size < 1e15 ? `${shortest}` : shortest.toExponential().replace("e+", "e");
}

/** Six digits, or all of them where six would make a whole number of what is none, or cut one short. */
export function formatResult(wire: WireNumber | null | undefined): string {
  const text = formatNumber(wire, 6);
  return Number.isInteger(Number(text)) && Math.abs(Number(wire)) < 1e10 ? formatExact(wire) : text;
}

export const formatCount = (count: number): string => count.toLocaleString("en-US");

export function formatBytes(bytes: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${Number((bytes / 1024 ** power).toPrecision(power ? 3 : 4))} ${units[power]}`;
}

const TIME_UNITS = [
  [86400, "d"],
  [3600, "h"],
  [60, "min"],
  [1, "s"],
  [1e-3, "ms"],
  [1e-6, "µs"],
  [1e-9, "ns"],
] as const;

export function formatDuration(seconds: number, digits = 3): string {
  const [size, unit] = TIME_UNITS.find(([least]) => Math.abs(seconds) >= least) ?? [1, "s"];
  return `${Number((seconds / size).toPrecision(digits))} ${unit}`;
}

/** The time of day, with the date unless that is today. */
export function formatTime(unixSeconds: number): string {
  const date = new Date(unixSeconds * 1000);
  return date.toDateString() === new Date().toDateString()
    ? date.toLocaleTimeString([], { hourCycle: "h23" })
    : date.toLocaleString([], { hourCycle: "h23" });
}

export const formatShape = (shape: readonly number[]): string => (shape.length ? shape.join("×") : t.scalar);

const collator = new Intl.Collator(undefined, { numeric: true });

/** The digits of "lr0.25" are a fraction, and those of "block0.25.bias" are not. */
const padFractions = (name: string) =>
  name.includes("0.")
    ? name.replace(/(?<=(?<![\d.])0\.)\d+(?![\d.])/g, (digits) => digits.padEnd(12, "0"))
    : name;

/** Orders names by the numbers in them: run9 before run10, and lr0.01 before lr0.1. */
export const byName = (a: string, b: string): number => collator.compare(padFractions(a), padFractions(b));

export const clamp = (value: number, low: number, high: number): number =>
  Math.max(low, Math.min(high, value));
