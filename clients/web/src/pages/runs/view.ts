/** How the charts are drawn, as the address has it. */
import { clamp } from "@/core/format";
import { listParam, numberParam, param, setParams } from "@/core/router";
import type { Range } from "@/views/chart/scale";
import type { Axis } from "./curves";
import { own, type Run } from "./store";

export const AXES: Axis[] = ["step", "relative", "time", "index"];
export const TAG_AXIS = "tag:";
const MOST_SMOOTHING = 0.999;
/** Charts whose last steps are further apart than this count in different units, such as steps and epochs. */
const MOST_RATIO = 4;

export const smoothParam = (): number => clamp(numberParam("smooth", 0), 0, MOST_SMOOTHING);

const summariesOf = (runs: readonly Run[], tags: readonly string[]) =>
  runs.flatMap((run) => tags.flatMap((tag) => own(run.scalars, tag) ?? []));

export interface ChartAxis {
  x: Axis;
  x_tag?: string;
  /** It is not the axis that was asked for, since that would put every value in one place. */
  isOwn?: boolean;
}

export function axisOf(runs: readonly Run[], tags: readonly string[]): ChartAxis {
  const asked = param("x");
  if (asked.startsWith(TAG_AXIS)) return { x: "step", x_tag: asked.slice(TAG_AXIS.length) };
  const x = AXES.find((axis) => axis === asked) ?? "step";
  const all = summariesOf(runs, tags);
  const isPiledUp =
    all.every((each) => each.first_step === each.last_step && !each.superseded) &&
    all.some(({ count, strands }) => count > strands);
  return x === "step" && isPiledUp ? { x: "index", isOwn: true } : { x };
}

function countsAlike(runs: readonly Run[], tags: readonly string[], other: string): boolean {
  const [own = 0, others = 0] = [tags, [other]].map((some) =>
    Math.max(1, ...summariesOf(runs, some).map(({ last_step }) => last_step)),
  );
  return own <= MOST_RATIO * others && others <= MOST_RATIO * own;
}

/** The zoom, if the chart is the one that was zoomed or has the same kind of x. */
export function rangeOf(runs: readonly Run[], tags: readonly string[]): Range | undefined {
  const [low = NaN, high = NaN] = param("range").split(",").map(Number.parseFloat);
  if (!(low < high && Number.isFinite(high - low))) return undefined;
  const zoomed = param("zoomed");
  const { x, x_tag, isOwn } = axisOf(runs, tags);
  if (!zoomed) return isOwn ? undefined : [low, high];
  if (tags.includes(zoomed)) return [low, high];
  if (isOwn || axisOf(runs, [zoomed]).isOwn) return undefined;
  return x !== "step" || x_tag || countsAlike(runs, tags, zoomed) ? [low, high] : undefined;
}

export const setRange = (tag: string, range: Range | undefined): void =>
  setParams({ range: range?.join(), zoomed: range && tag }, "replace");

function parseTags(text: string): string[] {
  try {
    return [JSON.parse(text)].flat().filter((tag) => typeof tag === "string");
  } catch {
    return [];
  }
}

/** Each tag's chart, as the tags that it has. Keras's `train/X` and `validation/X` share one by default. */
export function chartsOf(all: readonly string[]): Map<string, string[]> {
  const known = new Set(all);
  const pairs = all
    .filter((tag) => tag.startsWith("train/"))
    .map((tag) => [tag, tag.replace("train", "validation")]);
  const charts = new Map<string, string[]>();
  for (const wanted of [...listParam("chart").map(parseTags), ...pairs, ...all.map((tag) => [tag])]) {
    const tags = wanted.filter((tag) => known.has(tag) && !charts.has(tag));
    for (const tag of tags) charts.set(tag, tags);
  }
  return charts;
}

/** Puts these tags in one chart, and takes them out of any other. */
export function setChart(tags: readonly string[]): void {
  const others = listParam("chart").map((text) => parseTags(text).filter((tag) => !tags.includes(tag)));
  const kept = listParam("chart")
    .map(parseTags)
    .map((before, at) => (before[0] === tags[0] ? [] : others[at]));
  setParams({ chart: [tags, ...kept].filter((some) => some?.length).map((some) => JSON.stringify(some)) });
}
