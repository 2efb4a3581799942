/** Parallel coordinates: an axis for each column, and a line for each run. */
import type { Signal } from "@preact/signals";
import { useMemo, useRef, useState } from "preact/hooks";
import { clamp } from "@/core/format";
import { seriesStyle } from "@/core/theme";
import { type Choice, isTicked, setBrush } from "@/pages/runs/choice";
import type { Field } from "@/pages/runs/fields";
import { nameOf, type Run } from "@/pages/runs/store";
import { classes } from "@/ui/controls";
import { useSize } from "@/ui/measure";
import { Popover } from "@/ui/overlays";
import { Pane } from "@/ui/panes";
import { type Point, useGestures } from "@/ui/viewer";
import { type Axis, axisOf, shorten } from "./axis";
import { t } from "./strings";

export interface PlotProps {
  choice: Choice;
  fields: readonly Field[];
  hovered: Signal<string | undefined>;
}

const [TOP, BOTTOM, SIDE, LETTER] = [36, 30, 64, 6.5];

/** A value with no place, such as a NaN, lies below its axis. */
function Line({
  run,
  axes,
  xOf,
  foot,
  ...props
}: PlotProps & { run: Run; axes: Axis[]; xOf(at: number): number; foot: number }) {
  const { variable, dash } = seriesStyle(props.choice.styleOf(run));
  const name = nameOf(run.id);
  const isShown = props.choice.shown.includes(run);
  return (
    <polyline
      class={classes("lineage-line", !isShown && "left-out", props.hovered.value === name && "forward")}
      points={axes.map((axis, at) => `${xOf(at)},${axis.place(axis.field.of(run)) ?? foot}`).join(" ")}
      stroke={`var(--${isShown ? variable : "line-strong"})`}
      stroke-dasharray={dash.join(" ")}
    >
      <title>{name}</title>
    </polyline>
  );
}

/** The keyboard's way to brush. */
function Limits({ axis: { field, words }, choice }: { axis: Axis; choice: Choice }) {
  const [, low, high] = choice.brushes.find(([key]) => key === field.key) ?? [];
  const [least, greatest] = words
    ? [words[0] ?? "", words.at(-1) ?? ""]
    : [-Number.MAX_VALUE, Number.MAX_VALUE];
  const end = (
    label: string,
    value: unknown,
    open: string | number,
    set: (value: string | number) => void,
  ) => {
    const onChange = ({ currentTarget: { value: text } }: { currentTarget: { value: string } }) =>
      set(text ? (words ? text : Number(text)) : open);
    const shown = value === undefined || value === open ? "" : `${value}`;
    return words ? (
      <select aria-label={label} value={shown} onChange={onChange}>
        <option value="">{t.any}</option>
        {words.map((word) => (
          <option key={word}>{word}</option>
        ))}
      </select>
    ) : (
      <input
        type="number"
        step="any"
        aria-label={label}
        placeholder={t.any}
        value={shown}
        onChange={onChange}
      />
    );
  };
  const set = (from: string | number, to: string | number) =>
    setBrush(field.key, from === least && to === greatest ? undefined : [from, to]);
  return (
    <>
      <span class="clip">{field.title}</span>
      {end(t.from(field.title), low, least, (value) => set(value, high ?? greatest))}
      {end(t.to(field.title), high, greatest, (value) => set(low ?? least, value))}
    </>
  );
}

export function Parallel(props: PlotProps) {
  const { choice, fields } = props;
  const box = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(box);
  const [drag, setDrag] = useState<{ at: number; ends: number[] }>();
  const bottom = Math.max(TOP + 1, height - BOTTOM);
  const runs = useMemo(
    () => choice.named.filter((run) => isTicked(run) && fields.some(({ of }) => of(run) !== undefined)),
    [choice],
  );
  const axes = useMemo(
    () => fields.map((field) => axisOf(field, runs, [bottom, TOP])),
    [fields, runs, bottom],
  );
  const gap = (width - 2 * SIDE) / (axes.length - 1);
  const xOf = (at: number) => SIDE + at * gap;
  const nearest = ({ x }: Point) => clamp(Math.round((x - SIDE) / gap), 0, axes.length - 1);
  function brush(start: Point, end?: Point) {
    const axis = axes[nearest(start)];
    setDrag(undefined);
    if (axis) setBrush(axis.field.key, end && axis.between(start.y, end.y));
  }
  const gestures = useGestures({
    click: (at) => brush(at),
    drag: (at, _, start) => setDrag({ at: nearest(start), ends: [start.y, at.y] }),
    drop: (at, start) => brush(start, at),
  });
  function brushOn(axis: Axis, at: number) {
    const [, ...values] = choice.brushes.find(([key]) => key === axis.field.key) ?? [];
    const ends = (drag?.at === at ? drag.ends : values.map((value) => axis.place(value) ?? bottom)).map((y) =>
      clamp(y, TOP, bottom),
    );
    const top = Math.min(...ends) - 3;
    return (
      ends.length > 0 && (
        <rect class="lineage-brush" x={-7} width={14} y={top} height={Math.max(...ends) + 3 - top} />
      )
    );
  }
  const filter = (
    <Popover button={{ kind: "quiet", icon: "search", children: t.filter }}>
      {() => (
        <div class="lineage-limits">
          {axes.map((axis) => (
            <Limits key={axis.field.key} axis={axis} choice={choice} />
          ))}
        </div>
      )}
    </Popover>
  );
  return (
    <Pane
      label={t.parallel}
      actions={[
        <span key="hint" class="muted clip">
          {t.parallelHint}
        </span>,
        filter,
      ]}
    >
      <div ref={box} class="fill">
        {width > 0 && (
          <svg
            class="canvas lineage-plot lineage-parallel"
            role="img"
            aria-label={t.parallelPlot}
            {...gestures}
          >
            {runs.map((run) => (
              <Line key={run.id} {...props} {...{ run, axes, xOf }} foot={bottom + BOTTOM / 2} />
            ))}
            {axes.map((axis, at) => (
              <g key={axis.field.key} transform={`translate(${xOf(at)})`}>
                <path class="lineage-axis" d={`M0 ${TOP}V${bottom}`} />
                {brushOn(axis, at)}
                <text class="lineage-title" y={TOP - 16}>
                  {shorten(axis.field.title, Math.min(gap, 2 * SIDE) / LETTER - 1)}
                </text>
                {runs.some((run) => axis.place(axis.field.of(run)) === undefined) && (
                  <text x={-9} y={bottom + BOTTOM / 2}>
                    {t.noValue}
                  </text>
                )}
                {axis.ticks.map(({ pixel, text }) => (
                  <text key={text} x={-9} y={pixel}>
                    {shorten(text, (at ? gap : SIDE) / LETTER - 1)}
                  </text>
                ))}
              </g>
            ))}
          </svg>
        )}
      </div>
    </Pane>
  );
}
