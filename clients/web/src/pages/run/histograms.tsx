/** Each tag's histograms as ridges, one behind another. */
import { useRef, useState } from "preact/hooks";
import { getJson } from "@/core/api";
import { formatCount, formatNumber } from "@/core/format";
import { cssValue } from "@/core/theme";
import { type Run, useGrowing } from "@/pages/runs/store";
import { Name } from "@/ui/controls";
import { type Size, useCanvas, useInSight } from "@/ui/measure";
import { Popover } from "@/ui/overlays";
import { Async } from "@/ui/states";
import { type Column, Table } from "@/ui/table";
import { pointOf } from "@/ui/viewer";
import { drawAxes, type Frame, frameOf } from "@/views/chart/draw";
import { extentOf, linearScale } from "@/views/chart/scale";
import { indexOfStep, StepSlider, TagCards } from "./parts";
import { t } from "./strings";

type Bin = [left: number, width: number, count: number];

interface Histogram {
  step: number;
  buckets: Bin[];
}

const RIDGE_SHARE = 0.38;
const RIDGE_PARTS = 40;

const COLUMNS: Column<Bin>[] = [
  { key: "from", title: t.from, numeric: true, width: 90, cell: ([left]) => formatNumber(left) },
  { key: "to", title: t.to, numeric: true, width: 90, cell: ([left, width]) => formatNumber(left + width) },
  { key: "count", title: t.count, numeric: true, width: 90, cell: ([, , count]) => formatCount(count) },
];

function edgesOf(histograms: readonly Histogram[]): [number, number] {
  const ends = histograms.flatMap(({ buckets }) => buckets.map(([left, width]) => [left, left + width]));
  const [low, high] = extentOf(ends) ?? [0, 1];
  return low < high ? [low, high] : [low - 0.5, high + 0.5];
}

/** Buckets differ in width, so a ridge's heights are its counts spread over equal parts. */
function heightsOf({ buckets }: Histogram, [low, high]: [number, number]): number[] {
  const part = (high - low) / RIDGE_PARTS;
  const upTo = (edge: number) =>
    buckets.reduce((sum, [left, width, count]) => {
      const share = width > 0 ? (edge - left) / width : Number(edge > left);
      return sum + count * Math.max(0, Math.min(1, share));
    }, 0);
  const sums = Array.from({ length: RIDGE_PARTS }, (_, at) =>
    upTo(at < RIDGE_PARTS - 1 ? low + (at + 1) * part : Infinity),
  );
  return sums.map((sum, at) => sum - (sums[at - 1] ?? 0));
}

/** Its y is a histogram's step, and gives the foot of that ridge. */
function ridgeFrame(size: Size, histograms: readonly Histogram[]): Frame {
  const edges = edgesOf(histograms);
  const [first = 0, last = 0] = [histograms[0]?.step, histograms.at(-1)?.step];
  const frame = frameOf(size, edges, [-last - 1, last + 1], "number");
  const back = frame.top + RIDGE_SHARE * (frame.bottom - frame.top);
  const y = linearScale([Math.min(first, last - 1), last], [back, frame.bottom], "step");
  return { ...frame, y, yTicks: y.ticks((frame.bottom - back) / 28).filter(({ value }) => value >= first) };
}

function drawRidges(
  context: CanvasRenderingContext2D,
  frame: Frame,
  histograms: readonly Histogram[],
  chosen: number,
) {
  const { x, y, top, bottom } = frame;
  const [low, high] = edgesOf(histograms);
  const ridges = histograms.map((each) => ({ step: each.step, heights: heightsOf(each, [low, high]) }));
  const highest = Math.max(1, ...ridges.flatMap(({ heights }) => heights));
  const rise = ((histograms.length > 1 ? RIDGE_SHARE : 1) * (bottom - top)) / highest;
  function trace({ step, heights }: { step: number; heights: number[] }) {
    const foot = y.toPixel(step);
    context.beginPath();
    context.moveTo(x.toPixel(x.range[0]), foot);
    for (const [at, height] of heights.entries())
      context.lineTo(x.toPixel(low + ((at + 0.5) * (high - low)) / RIDGE_PARTS), foot - rise * height);
    context.lineTo(x.toPixel(x.range[1]), foot);
  }
  drawAxes(context, frame);
  for (const [index, ridge] of ridges.entries()) {
    trace(ridge);
    context.fillStyle = context.strokeStyle = cssValue("surface");
    context.fill();
    context.globalAlpha = 0.25 + (0.55 * (index + 1)) / histograms.length;
    context.fillStyle = cssValue("series-0");
    context.fill();
    context.globalAlpha = 1;
    context.stroke();
  }
  if (!ridges[chosen]) return;
  trace(ridges[chosen]);
  context.strokeStyle = cssValue("text");
  context.lineWidth = 1.5;
  context.stroke();
}

function Ridges({ tag, histograms }: { tag: string; histograms: readonly Histogram[] }) {
  const [chosen, choose] = useState<number>();
  const steps = histograms.map(({ step }) => step);
  const index = indexOfStep(steps, chosen);
  const [canvas, size] = useCanvas(
    (context, own) => drawRidges(context, ridgeFrame(own, histograms), histograms, index),
    [histograms, index],
  );
  function pick(event: MouseEvent) {
    const wanted = ridgeFrame(size, histograms).y.fromPixel(pointOf(event).y);
    choose(steps.reduce((best, step) => (Math.abs(step - wanted) < Math.abs(best - wanted) ? step : best)));
  }
  return (
    <>
      <div class="fill">
        <canvas ref={canvas} class="canvas" role="img" aria-label={t.ridges(tag)} onPointerDown={pick} />
      </div>
      <footer class="row">
        <StepSlider tag={tag} steps={steps} index={index} onStep={choose} />
        <Popover button={{ kind: "quiet", icon: "grid", title: t.bins(tag) }}>
          {() => (
            <div class="fill run-bins">
              <Table
                label={t.bins(tag)}
                columns={COLUMNS}
                rows={histograms[index]?.buckets ?? []}
                rowKey={([left, width]) => `${left} ${width}`}
              />
            </div>
          )}
        </Popover>
      </footer>
    </>
  );
}

function HistogramCard({ run, tag }: { run: Run; tag: string }) {
  const card = useRef<HTMLElement>(null);
  const load = (abort: AbortSignal) =>
    getJson<{ histograms: Histogram[] }>("api/v1/runs/histograms", { run: run.id, tag }, abort);
  return (
    <section ref={card} class="card runs-card" aria-label={tag}>
      <h2>
        <Name text={tag} />
      </h2>
      <Async of={useGrowing(load, [], run.revision, useInSight(card))}>
        {(reply) => reply && <Ridges tag={tag} histograms={reply.histograms} />}
      </Async>
    </section>
  );
}

export function Histograms({ run }: { run: Run }) {
  return (
    <TagCards tags={run.tags.histogram}>{(tag) => <HistogramCard key={tag} run={run} tag={tag} />}</TagCards>
  );
}
