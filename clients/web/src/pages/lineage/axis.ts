/** A field as an axis: linear, logarithmic for numbers of very different sizes, or a list of words. */
import { type Field, formatValue, type Value } from "@/pages/runs/fields";
import type { Run } from "@/pages/runs/store";
import { extentOf, linearScale, logScale, type Range } from "@/views/chart/scale";

export interface Axis {
  field: Field;
  /** In order; undefined for an axis of numbers. */
  words: string[] | undefined;
  ticks: { pixel: number; text: string }[];
  /** Undefined for a value that has no place on it. */
  place(value: Value): number | undefined;
  /** The ends of a brush between two pixels, or undefined if it holds nothing. */
  between(a: number, b: number): [number, number] | [string, string] | undefined;
}

const LOG_FROM_RATIO = 50;
const PIXELS_PER_TICK = 44;

function wordAxis(field: Field, words: string[], [from, to]: Range): Axis {
  const pixelOf = (index: number) => from + ((index + 0.5) * (to - from)) / words.length;
  const every = Math.ceil((words.length * PIXELS_PER_TICK) / 3 / Math.abs(to - from));
  return {
    field,
    words,
    ticks: words
      .map((text, index) => ({ pixel: pixelOf(index), text }))
      .filter((_, index) => index % every === 0),
    place(value) {
      const index = value === undefined ? -1 : words.indexOf(formatValue(value));
      return index < 0 ? undefined : pixelOf(index);
    },
    between(a, b) {
      const inside = words.filter((_, index) => (pixelOf(index) - a) * (pixelOf(index) - b) <= 0);
      return inside[0] === undefined ? undefined : [inside[0], inside.at(-1) ?? inside[0]];
    },
  };
}

export function axisOf(field: Field, runs: readonly Run[], pixels: Range): Axis {
  const values = runs.map(field.of).filter((value) => value !== undefined);
  if (values.some((value) => typeof value === "string"))
    return wordAxis(field, [...new Set(values.map(formatValue))].sort(), pixels);
  const range = extentOf([values]) ?? [0, 1];
  const kind = values.every(Number.isInteger) ? "step" : "number";
  const scale =
    range[0] > 0 && range[1] / range[0] >= LOG_FROM_RATIO
      ? logScale(range, pixels)
      : linearScale(range, pixels, kind);
  return {
    field,
    words: undefined,
    ticks: scale
      .ticks(Math.abs(pixels[1] - pixels[0]) / PIXELS_PER_TICK)
      .map(({ value, text }) => ({ pixel: scale.toPixel(value), text })),
    place: (value) =>
      typeof value === "number" && Number.isFinite(value) ? scale.toPixel(value) : undefined,
    between(a, b) {
      const [one = 0, other = 0] = [a, b].map((pixel) => Number(scale.fromPixel(pixel).toPrecision(5)));
      return [Math.min(one, other), Math.max(one, other)];
    },
  };
}

/** Text for a place that holds so many characters. */
export const shorten = (text: string, room: number): string =>
  text.length > room ? `…${text.slice(1 - Math.max(2, Math.floor(room)))}` : text;
