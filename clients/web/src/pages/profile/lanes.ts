/** Where a timeline's bars lie, and drawing them. Times are µs. */
import { byName } from "@/core/format";
import { cssValue } from "@/core/theme";
import type { Size } from "@/ui/measure";
import { linearScale, type Range, type Scale } from "@/views/chart/scale";
import { formatUs } from "./parts";

export type Bar = readonly [start: number, duration: number, name: string, count: number];

export interface Track {
  process: string;
  thread: string;
  lanes: Bar[][];
}

export interface Placed {
  row: number;
  bar: Bar;
}

/** A track's heading, or one of its lanes. */
export interface Row {
  track: number;
  title: string;
  bars?: readonly Bar[];
  isFolded: boolean;
}

export const ROW_HEIGHT = 20;
export const RULER_HEIGHT = 24;
const MARGIN = 8;
const LETTER_WIDTH = 6.2;

/** Each process's threads by number, which puts the main one first. */
function inOrder(tracks: readonly Track[]): [number, Track][] {
  const places = new Map([...new Set(tracks.map(({ process }) => process))].map((name, at) => [name, at]));
  return [...tracks.entries()].sort(
    ([, a], [, b]) =>
      (places.get(a.process) ?? 0) - (places.get(b.process) ?? 0) || byName(a.thread, b.thread),
  );
}

/** A folded track shows only its outermost lane. */
export const rowsOf = (tracks: readonly Track[], folded: ReadonlySet<number>): Row[] =>
  inOrder(tracks).flatMap(([track, { process, thread, lanes }]) => {
    const heading = { track, title: `${process} › ${thread}`, isFolded: folded.has(track) };
    return [
      heading,
      ...lanes.slice(0, heading.isFolded ? 1 : undefined).map((bars) => ({ ...heading, bars })),
    ];
  });

export const scaleOf = (view: Range, width: number): Scale => linearScale(view, [MARGIN, width - MARGIN]);

/** The index of the first bar that ends at or after the time. */
export function firstReaching(bars: readonly Bar[], time: number): number {
  let [low, high] = [0, bars.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    const [start, duration] = bars[middle] as Bar;
    if (start + duration < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

const matches = ([, , name]: Bar, search: string): boolean => name.toLowerCase().includes(search);

const colors = new Map<string, string>();

/** The same operator has the same colour in every step. */
function colorOf(name: string): string {
  if (!colors.has(name)) {
    const letters = [...name.slice(name.lastIndexOf("/") + 1).replace(/\d+/g, "")];
    colors.set(
      name,
      `series-${letters.reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 9973, 0) % 9}`,
    );
  }
  return colors.get(name) as string;
}

export function drawRuler(context: CanvasRenderingContext2D, { width, height }: Size, scale: Scale): void {
  const ticks = scale.ticks(width / 110);
  const gap = (ticks[1]?.value ?? 1) - (ticks[0]?.value ?? 0);
  context.font = `11px ${cssValue("font")}`;
  context.textBaseline = "middle";
  for (const { value } of ticks) {
    const left = Math.round(scale.toPixel(value));
    const [unit, name] =
      Math.abs(value) >= 1e6 ? [1e6, "s"] : Math.abs(value) >= 1e3 ? [1e3, "ms"] : [1, "µs"];
    const places = Math.max(0, Math.ceil(Math.log10(unit / gap) - 1e-6));
    context.fillStyle = cssValue("line");
    context.fillRect(left, 6, 1, height);
    context.fillStyle = cssValue("muted");
    const text = `${(value / unit).toFixed(places)} ${name}`;
    if (left + 6 + context.measureText(text).width <= width)
      context.fillText(text, left + 4, RULER_HEIGHT / 2 + 1);
  }
}

export interface Look {
  scale: Scale;
  scrollTop: number;
  /** In lower case. Bars without it fade. */
  search: string;
  /** What the search found. They are drawn even where they are too short to have a bar of their own. */
  found: readonly Placed[];
  selected?: Placed;
}

/** A path is shortened from the left, since its end tells it from others. */
function labelOf([, duration, name]: Bar, room: number): string {
  const timed = `${name}  ${formatUs(duration)}`;
  if (timed.length <= room) return timed;
  if (name.length <= room) return name;
  const last = name.slice(name.lastIndexOf("/") + 1);
  return last.length <= room ? last : `${last.slice(0, room - 1)}…`;
}

function drawLane(
  context: CanvasRenderingContext2D,
  bars: readonly Bar[],
  top: number,
  width: number,
  { scale, search }: Look,
) {
  for (let at = firstReaching(bars, scale.fromPixel(0)); at < bars.length; at++) {
    const bar = bars[at] as Bar;
    const [start, duration, name, count] = bar;
    const left = Math.max(scale.toPixel(start), 0);
    if (left > width) break;
    const length = Math.min(scale.toPixel(start + duration), width) - left;
    const strength = search && !matches(bar, search) ? 0.25 : 1;
    context.globalAlpha = strength * (length < 4 ? 0.7 : 0.38);
    context.fillStyle = cssValue(count > 1 && length > 8 ? "series-9" : colorOf(name));
    context.fillRect(left, top + 1, Math.max(length > 4 ? length - 1 : length, 1), ROW_HEIGHT - 1);
    if (length < 26 || count > 1) continue;
    context.globalAlpha = strength;
    context.fillStyle = cssValue("text");
    context.fillText(
      labelOf(bar, Math.floor((length - 6) / LETTER_WIDTH)),
      left + 3,
      top + ROW_HEIGHT / 2 + 1,
      length - 6,
    );
  }
  context.globalAlpha = 1;
}

export function drawRows(
  context: CanvasRenderingContext2D,
  size: Size,
  rows: readonly Row[],
  look: Look,
): void {
  const { scale, scrollTop, selected } = look;
  const topOf = (row: number) => RULER_HEIGHT + row * ROW_HEIGHT - scrollTop;
  drawRuler(context, size, scale);
  context.rect(0, RULER_HEIGHT, size.width, size.height);
  context.clip();
  for (let at = Math.floor(scrollTop / ROW_HEIGHT); at < rows.length && topOf(at) < size.height; at++) {
    const { bars, title, isFolded } = rows[at] as Row;
    context.font = `${bars ? "" : "600 "}11px ${cssValue("font")}`;
    if (bars) {
      drawLane(context, bars, topOf(at), size.width, look);
      continue;
    }
    context.fillStyle = cssValue("hover");
    context.fillRect(0, topOf(at) + 1, size.width, ROW_HEIGHT - 1);
    context.fillStyle = cssValue("text");
    context.fillText(`${isFolded ? "▸" : "▾"}  ${title}`, MARGIN, topOf(at) + ROW_HEIGHT / 2 + 1);
  }
  context.fillStyle = cssValue("text");
  for (const { row, bar } of look.found) {
    const left = scale.toPixel(bar[0]);
    if (scale.toPixel(bar[0] + bar[1]) - left < 4) context.fillRect(left, topOf(row) + 1, 2, ROW_HEIGHT - 1);
  }
  if (!selected) return;
  const [start, duration] = selected.bar;
  const left = Math.max(scale.toPixel(start), -4);
  context.strokeStyle = cssValue("text");
  context.lineWidth = 2;
  context.strokeRect(
    left,
    topOf(selected.row) + 1,
    Math.min(scale.toPixel(start + duration), size.width + 4) - left,
    ROW_HEIGHT - 1,
  );
}
