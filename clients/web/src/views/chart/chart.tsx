import "./chart.css";
import { type Signal, useSignal } from "@preact/signals";
import type { ComponentChildren, RefObject } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { announce } from "@/core/announce";
import { clamp, formatExact, formatNumber } from "@/core/format";
import { Button, Name } from "@/ui/controls";
import { useCanvas, useInSight } from "@/ui/measure";
import { type Point, pointOf, useGestures, ViewControls, wheelFactor } from "@/ui/viewer";
import { type Curve, heightsOf, nearestIndex, numberAt, readingsNear } from "./curve";
import { drawAxes, drawCurves, type Frame, frameOf } from "./draw";
import { rangeWithoutOutliers } from "./outliers";
import { type AxisKind, extentOf, formatAxisValue, isWhole, panned, type Range, zoomed } from "./scale";
import { t } from "./strings";
import { Swatch } from "./values";

/** Something that happened at a step. */
export interface Mark {
  step: number;
  tone: "danger" | "warning";
  text: string;
}

export interface ChartProps {
  label: string;
  /** Keep the list the same object while it is the same: a new one is drawn again. */
  curves: readonly Curve[];
  axis?: AxisKind;
  /** What x is, where its kind does not say. */
  axisName?: string;
  log?: boolean;
  /** The range of x in sight; undefined is all. With `onRange` the caller keeps it, and may fetch finer buckets. */
  range?: Range;
  onRange?(range: Range | undefined): void;
  /** Charts that are given the same signal share their cursor. */
  cursor?: Signal<number | undefined>;
  /** An x to point out. */
  marker?: number;
  /** They are shown along the top, if x is the step. */
  marks?: readonly Mark[];
  /** The label or owner of the curves to bring forward. */
  highlight?: string;
  /** With it, values far from the rest run off the scale unless they are `shown`. */
  outliers?: { shown: boolean; onShow(shown: boolean): void };
  /** More buttons for its heading. */
  actions?: ComponentChildren;
}

const LISTED = 6;
/** A curve is listed this many pixels beyond its ends. */
const REACH = 8;
/** The list would hide a plot that is lower than this, so it goes under it. */
const LOW_PLOT = 150;
const CURSOR_MOVES: Record<string, number> = {
  ArrowLeft: -1,
  ArrowRight: 1,
  PageUp: -20,
  PageDown: 20,
  Home: -Infinity,
  End: Infinity,
};

function Rule({ frame, at, kind }: { frame: Frame; at: number | undefined; kind: string }) {
  if (at === undefined || at < frame.x.range[0] || at > frame.x.range[1]) return null;
  return <div class={kind} style={{ left: `${frame.x.toPixel(at)}px` }} />;
}

function Marks({ frame: { x }, marks }: { frame: Frame; marks: readonly Mark[] }) {
  return (
    <>
      {marks
        .filter(({ step }) => step >= x.range[0] && step <= x.range[1])
        .map(({ step, tone, text }) => (
          <span
            key={text}
            class="chart-mark"
            data-tone={tone}
            role="img"
            aria-label={text}
            title={text}
            style={{ left: `${x.toPixel(step)}px` }}
          />
        ))}
    </>
  );
}

interface CursorProps {
  area: RefObject<HTMLElement | null>;
  frame: Frame;
  curves: readonly Curve[];
  axis: AxisKind;
  axisName: string;
  cursor: Signal<number | undefined>;
  /** Set while this chart is the one in use, which lists the curves nearest to that height. */
  height: Signal<number | undefined>;
}

/** Apart from the chart, so that a moving pointer draws no curve. */
function Cursor({ area, frame, curves, axis, axisName, ...props }: CursorProps) {
  const [x, height] = [props.cursor.value, props.height.value];
  const rule = <Rule frame={frame} at={x} kind="chart-cursor" />;
  if (x === undefined || height === undefined) return rule;
  const distance = (value: number) => Math.abs(frame.y.toPixel(value) - height) || 0;
  const readings = readingsNear(curves, x, frame.x.fromPixel(REACH) - frame.x.fromPixel(0));
  const listed = readings
    .sort((a, b) => distance(a.value) - distance(b.value))
    .slice(0, LISTED)
    .sort((a, b) => b.value - a.value);
  const [nearest] = listed.map((reading) => reading.x).sort((a, b) => Math.abs(a - x) - Math.abs(b - x));
  if (nearest === undefined) return rule;
  const outer = frame.bottom < LOW_PLOT && area.current?.getBoundingClientRect();
  const beside =
    frame.x.toPixel(x) > (frame.left + frame.right) / 2 ? { left: `${frame.left + 4}px` } : { right: "10px" };
  const place = outer
    ? { position: "fixed", top: `${outer.bottom}px`, right: `${innerWidth - outer.right + 10}px` }
    : beside;
  return (
    <>
      {rule}
      <div class="tooltip" style={place}>
        <div class="muted">{`${axisName} ${formatAxisValue(nearest, axis)}`}</div>
        {listed.map(({ curve, index, value, x: at }) => (
          <div key={`${index} ${curve.label}`} class="row">
            <Swatch {...curve} />
            <Name text={curve.label} />
            <span class="grow" />
            {at !== nearest && <span class="muted chart-at">{t.at(formatAxisValue(at, axis))}</span>}
            <b>{formatExact(value)}</b>
          </div>
        ))}
        {readings.length > LISTED && <div class="muted">{t.more(readings.length - LISTED)}</div>}
      </div>
    </>
  );
}

/** Curves with their extremes and their NaN. It fills a flex column. Drag or Ctrl+wheel zooms. */
export function Chart(props: ChartProps) {
  const { label, curves, axis = "step", axisName = t.axes[axis], log, highlight, outliers } = props;
  const area = useRef<HTMLElement>(null);
  const inSight = useInSight(area);
  const [ownRange, setOwnRange] = useState<Range>();
  const [range, setRange] = props.onRange ? [props.range, props.onRange] : [ownRange, setOwnRange];
  const ownCursor = useSignal<number | undefined>(undefined);
  const cursor = props.cursor ?? ownCursor;
  const height = useSignal<number | undefined>(undefined);
  const [brush, setBrush] = useState<Range>();

  const [xRange, whole, usual, logFrom] = useMemo((): [Range, Range, Range | undefined, number] => {
    const heights = curves.map((curve) => heightsOf(curve, range));
    const isPositive = log && !heights.some((values) => values.some((value) => value < 0));
    return [
      range ?? extentOf(curves.flatMap(({ x, x_last = [] }) => [x, x_last])) ?? [0, 1],
      extentOf(heights, isPositive) ?? [log ? 0.1 : 0, 1],
      outliers && !log ? rangeWithoutOutliers(heights) : undefined,
      log
        ? (extentOf(
            heights.map((values) => values.map(Math.abs)),
            true,
          )?.[0] ?? 1)
        : 0,
    ];
  }, [curves, range?.[0], range?.[1], log]);
  const yRange = (!outliers?.shown && usual) || whole;
  const farthest = whole[1] > -whole[0] ? whole[1] : whole[0];
  const [canvas, size] = useCanvas(
    (context) => {
      if (!inSight) return;
      drawAxes(context, frame);
      drawCurves(context, frame, curves, highlight);
    },
    [xRange, yRange, axis, highlight, inSight],
  );
  const frame = frameOf(size, xRange, yRange, axis, logFrom);

  function show([low, high]: Range) {
    if (high - low >= (isWhole(axis) ? 1 : Math.abs(high) * 1e-12) && Number.isFinite(high - low))
      setRange([low, high]);
  }
  const viewer = {
    zoom: (factor: number) =>
      show(
        zoomed(
          xRange,
          factor,
          cursor.peek() === undefined ? undefined : clamp(cursor.peek() ?? 0, ...xRange),
        ),
      ),
    pan: (share: number) => show(panned(xRange, share)),
    fit: () => setRange(undefined),
  };
  const xAt = (pixel: number) => clamp(frame.x.fromPixel(pixel), ...xRange);
  const between = (a: Point, b: Point): Range => [xAt(Math.min(a.x, b.x)), xAt(Math.max(a.x, b.x))];
  const gestures = useGestures({
    hover(at) {
      height.value = at?.y;
      cursor.value = at && (isWhole(axis) ? Math.round(xAt(at.x)) : xAt(at.x));
    },
    drag: (at, _, start) => setBrush(between(at, start)),
    drop(at, start) {
      setBrush(undefined);
      show(between(at, start));
    },
  });

  function onKeyDown(event: KeyboardEvent) {
    const move = CURSOR_MOVES[event.key];
    const longest = curves.reduce((a, b) => (b.x.length > (a?.x.length ?? 0) ? b : a), curves[0]);
    if (!move || !longest?.x.length) return;
    event.preventDefault();
    const x = numberAt(
      longest.x_last ?? longest.x,
      clamp(nearestIndex(longest, cursor.value ?? Infinity) + move, 0, longest.x.length - 1),
    );
    cursor.value = x;
    height.value = frame.top;
    const values = readingsNear(curves, x, 0)
      .slice(0, LISTED)
      .map(
        ({ curve, value, x: at }) =>
          `${curve.label} ${formatExact(value)} ${t.at(formatAxisValue(at, axis))}`,
      );
    announce(`${axisName} ${formatAxisValue(x, axis)}: ${values.join(", ")}`);
  }

  return (
    <figure ref={area} class="chart" aria-label={label}>
      <figcaption class="row">
        <Name text={label} />
        <span class="grow" />
        {outliers && usual && (
          <Button
            kind="quiet"
            title={t.outliers(formatNumber(farthest))}
            pressed={outliers.shown}
            onClick={() => outliers.onShow(!outliers.shown)}
          >
            {t.reaches(formatNumber(farthest, 2))}
          </Button>
        )}
        <ViewControls area={area} viewer={viewer} />
        {props.actions}
      </figcaption>
      <div class="chart-plot">
        <canvas
          ref={canvas}
          class="canvas"
          role="img"
          tabIndex={0}
          aria-label={t.chart(label)}
          {...gestures}
          onKeyDown={onKeyDown}
          onBlur={() => gestures.onPointerLeave()}
          onDblClick={viewer.fit}
          onWheel={(event) => {
            if (!event.ctrlKey && !event.metaKey) return;
            event.preventDefault();
            show(zoomed(xRange, wheelFactor(event), xAt(pointOf(event).x)));
          }}
        />
        {curves.length > 0 && curves.every(({ x }) => !x.length) && (
          <p class="chart-note muted">{t.noPoints}</p>
        )}
        {brush && (
          <div
            class="chart-brush"
            style={{
              left: `${frame.x.toPixel(brush[0])}px`,
              right: `${size.width - frame.x.toPixel(brush[1])}px`,
            }}
          />
        )}
        <Rule frame={frame} at={props.marker} kind="chart-marker" />
        {axis === "step" && props.marks && <Marks frame={frame} marks={props.marks} />}
        <Cursor {...{ area, frame, curves, axis, axisName, cursor, height }} />
      </div>
    </figure>
  );
}
