/** Draws histograms: many as ridges, one behind another, and one as bars. */
import { cssValue } from "@/core/theme";
import type { Size } from "@/ui/measure";
import { drawAxes, type Frame, frameOf } from "@/views/chart/draw";
import { extentOf, linearScale, type Range } from "@/views/chart/scale";

export type Bin = [left: number, width: number, count: number];

export interface Histogram {
  step: number;
  buckets: Bin[];
}

const RIDGE_SHARE = 0.38;
const PARTS = 40;
/** A ridge that would widen the usual range more than this many times runs off the scale. */
const MOST_WIDENING = 5;

/** It has no width if all the values are the same. */
function rangeOf({ buckets }: Histogram): Range {
  const [[low] = [0], [left, width] = [0, 0]] = [buckets[0], buckets.at(-1)];
  return [Number(low), Number(left) + Number(width)];
}

const median = (values: number[]) => values.sort((a, b) => a - b)[(values.length - 1) >> 1] ?? 0;

/** Of all but those that lie far beyond the middle one. */
function sharedRange(histograms: readonly Histogram[]): Range {
  const ranges = histograms.map(rangeOf);
  const spread = ranges.filter(([low, high]) => low < high);
  if (!spread.length) return extentOf(ranges) ?? [0, 1];
  const [lows, highs] = [spread.map(([low]) => low), spread.map(([, high]) => high)];
  const [low, high] = [median(lows), median(highs)];
  const room = MOST_WIDENING * (high - low);
  return extentOf(ranges.filter((range) => range[0] >= low - room && range[1] <= high + room)) ?? [low, high];
}

/** Buckets differ in width, so a shape is their counts spread over equal parts of its own range. */
function shapeOf(histogram: Histogram): number[] {
  const [low, high] = rangeOf(histogram);
  const upTo = (edge: number) =>
    histogram.buckets.reduce((sum, [left, width, count]) => {
      const share = width > 0 ? (edge - left) / width : Number(edge > left);
      return sum + count * Math.max(0, Math.min(1, share));
    }, 0);
  const sums = Array.from({ length: PARTS }, (_, at) =>
    upTo(at < PARTS - 1 ? low + ((at + 1) * (high - low)) / PARTS : Infinity),
  );
  const counts = sums.map((sum, at) => sum - (sums[at - 1] ?? 0));
  const highest = Math.max(...counts) || 1;
  return counts.map((count) => count / highest);
}

/** Its y is a histogram's step, and gives the foot of that ridge. */
export function ridgeFrame(size: Size, histograms: readonly Histogram[]): Frame {
  const [first = 0, last = 0] = [histograms[0]?.step, histograms.at(-1)?.step];
  const frame = frameOf(size, sharedRange(histograms), [-last - 1, last + 1], "number");
  const back = frame.top + RIDGE_SHARE * (frame.bottom - frame.top);
  const y = linearScale([Math.min(first, last - 1), last], [back, frame.bottom], "step");
  return { ...frame, y, yTicks: y.ticks((frame.bottom - back) / 28).filter(({ value }) => value >= first) };
}

/** All are of one height, so that a narrow one flattens no other. Those that run off the scale are outlines. */
export function drawRidges(
  context: CanvasRenderingContext2D,
  frame: Frame,
  histograms: readonly Histogram[],
  chosen: Histogram | undefined,
): void {
  const { x, y, top, bottom } = frame;
  const pixelOf = (value: number) => x.toPixel(Math.max(x.range[0], Math.min(x.range[1], value)));
  const fits = (histogram: Histogram) =>
    rangeOf(histogram)[0] >= x.range[0] && rangeOf(histogram)[1] <= x.range[1];
  function trace(histogram: Histogram) {
    const [foot, [low, high]] = [y.toPixel(histogram.step), rangeOf(histogram)];
    context.beginPath();
    context.moveTo(pixelOf(low), foot);
    for (const [at, height] of shapeOf(histogram).entries())
      context.lineTo(
        pixelOf(low + ((at + 0.5) * (high - low)) / PARTS),
        foot - RIDGE_SHARE * (bottom - top) * height,
      );
    context.lineTo(pixelOf(high), foot);
  }
  drawAxes(context, frame);
  for (const [index, histogram] of histograms.entries()) {
    trace(histogram);
    const [low, high] = rangeOf(histogram);
    const isThin = pixelOf(high) - pixelOf(low) < PARTS; // an outline in the background's colour would hide it
    context.strokeStyle = cssValue(fits(histogram) ? (isThin ? "series-0" : "surface") : "warning");
    if (fits(histogram)) {
      context.fillStyle = cssValue("surface");
      context.fill();
      context.globalAlpha = 0.25 + (0.55 * (index + 1)) / histograms.length;
      context.fillStyle = cssValue("series-0");
      context.fill();
      context.globalAlpha = 1;
    }
    context.stroke();
  }
  if (!chosen) return;
  trace(chosen);
  context.strokeStyle = cssValue("text");
  context.lineWidth = 1.5;
  context.stroke();
}

/** The logged buckets on a scale of their own. A bar's area is its count. */
export function drawBars(context: CanvasRenderingContext2D, size: Size, histogram: Histogram): void {
  const range = extentOf([rangeOf(histogram)]) ?? [0, 1];
  const narrowest = (range[1] - range[0]) / (3 * PARTS);
  const densities = histogram.buckets.map(([, width, count]) => count / Math.max(width, narrowest));
  const frame = frameOf(size, range, [0, 1], "number");
  const rise = (frame.bottom - frame.top) / (Math.max(...densities) || 1);
  drawAxes(context, { ...frame, yTicks: [] });
  context.fillStyle = cssValue("series-0");
  for (const [at, [left, width, count]] of histogram.buckets.entries()) {
    const [from, to] = [frame.x.toPixel(left), frame.x.toPixel(left + width)];
    const height = count > 0 ? Math.max(1, rise * (densities[at] ?? 0)) : 0;
    context.fillRect(from, frame.bottom - height, Math.max(1.5, to - from - 0.5), height);
  }
}
