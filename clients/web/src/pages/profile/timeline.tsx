import { useMemo, useRef, useState } from "preact/hooks";
import { announce } from "@/core/announce";
import { clamp, formatCount } from "@/core/format";
import { useSettled } from "@/core/resource";
import { numberParam, param, setParams } from "@/core/router";
import { SearchField } from "@/ui/controls";
import { useCanvas } from "@/ui/measure";
import { Pane, Split } from "@/ui/panes";
import { Async, Empty } from "@/ui/states";
import { type Column, Table } from "@/ui/table";
import { type Point, pointOf, useGestures, ViewControls, wheelFactor } from "@/ui/viewer";
import { panned, type Range, zoomed } from "@/views/chart/scale";
import { type Subject, useView } from "./api";
import {
  type Bar,
  drawRows,
  firstReaching,
  type Placed,
  ROW_HEIGHT,
  type Row,
  RULER_HEIGHT,
  rowsOf,
  scaleOf,
  type Track,
} from "./lanes";
import { figures, formatUs, greatest } from "./parts";
import { t } from "./strings";

interface Window {
  duration: number;
  events: number;
  tracks: Track[];
}

interface Found {
  total: number;
  events: [start: number, duration: number, name: string, track: number, lane: number][];
}

const MOST_FOUND = 2000;
const NARROWEST_US = 0.02;
const HALF_NS = 0.0005;
const ARROWS: Record<string, [along: number, across: number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

/** Keeps the view in the address, and within the trace. */
function show([from, to]: Range, duration: number): void {
  const length = clamp(to - from, NARROWEST_US, duration);
  const start = clamp((from + to - length) / 2, 0, duration - length);
  const exact = (us: number) => length < duration && Number(us.toFixed(3));
  setParams({ from: exact(start), to: exact(start + length) }, "replace");
}

const around = ([start, duration]: Bar): Range => [start - duration / 8, start + duration * 1.125];

const formatInstant = (us: number) => `${(us / 1e3).toFixed(3)} ms`;

const describe = ([start, duration, name, count]: Bar) =>
  t.bar(count > 1 ? t.merged(name, count) : name, formatUs(duration), formatInstant(start));

/** The next bar along the lane, or the one at the same time in the next lane that has any. */
function neighbour(
  rows: readonly Row[],
  from: Placed,
  [along, across]: readonly [number, number],
): Placed | undefined {
  const [start, duration] = from.bar;
  for (let row = from.row + across; rows[row]; row += across) {
    const bars = rows[row]?.bars ?? [];
    const at = firstReaching(bars, start + Math.min(across > 0 ? HALF_NS : Infinity, duration / 2));
    const bar = bars[across ? Math.min(at, bars.length - 1) : at + along];
    if (bar || !across) return bar && { row, bar };
  }
  return undefined;
}

const inView = (rows: readonly Row[], [from, to]: Range): Placed[] =>
  rows.flatMap(({ bars = [] }, row) =>
    bars.flatMap((bar) => (bar[3] === 1 && bar[0] <= to && bar[0] + bar[1] >= from ? { row, bar } : [])),
  );

/** In a folded track, an event is placed in the one lane that is shown. */
function place(rows: readonly Row[], { events }: Found): Placed[] {
  const headings = new Map(rows.flatMap(({ track, bars }, row) => (bars ? [] : [[track, row] as const])));
  return events.map(([start, duration, name, track, lane]) => {
    const heading = headings.get(track) ?? 0;
    return { row: heading + 1 + (rows[heading]?.isFolded ? 0 : lane), bar: [start, duration, name, 1] };
  });
}

interface EventsProps {
  rows: readonly Row[];
  listed: readonly Placed[];
  hint: string;
  onPick(placed: Placed): void;
}

function Events({ rows, listed, hint, onPick }: EventsProps) {
  const columns: Column<Placed>[] = [
    { key: "name", title: t.name, value: ({ bar }) => bar[2] },
    { key: "thread", title: t.thread, width: 340, value: ({ row }) => rows[row]?.title },
    { ...figures(t.start, ({ bar }: Placed) => bar[0], formatInstant), width: 130 },
    figures(
      t.duration,
      ({ bar }) => bar[1],
      formatUs,
      greatest(listed, ({ bar }) => bar[1]),
    ),
  ];
  if (!listed.length) return <Empty title={t.nothingInView}>{hint}</Empty>;
  return (
    <Table
      label={t.eventTable}
      columns={columns}
      rows={listed}
      rowKey={({ row, bar }) => `${row} ${bar[0]} ${bar[1]}`}
      sort={{ key: t.duration, descending: true }}
      onPick={onPick}
    />
  );
}

function Lanes({ subject, window: { duration, events, tracks } }: { subject: Subject; window: Window }) {
  const area = useRef<HTMLDivElement>(null);
  const scroller = useRef<HTMLDivElement>(null);
  const [folded, setFolded] = useState<ReadonlySet<number>>(new Set());
  const [scrollTop, setScrollTop] = useState(0);
  const [selected, setSelected] = useState<Placed>();
  const [pointer, setPointer] = useState<Point>();
  const rows = useMemo(() => rowsOf(tracks, folded), [tracks, folded]);
  const view: Range = [numberParam("from", 0), numberParam("to", duration || 1)];
  const search = param("search").toLowerCase();
  const sought = useSettled(param("search"), 120);
  const answer = useView<Found>(subject, !!sought && "events", { search: sought, limit: MOST_FOUND });
  const matches = sought ? answer.data : undefined;
  const found = useMemo(() => (matches ? place(rows, matches) : []), [rows, matches]);
  const [canvas, size] = useCanvas(
    (context) => drawRows(context, size, rows, { scale, scrollTop, search, found, selected }),
    [rows, ...view, scrollTop, search, found, selected],
  );
  const scale = scaleOf(view, size.width);

  const rowAt = ({ y }: Point) =>
    y < RULER_HEIGHT ? -1 : Math.floor((y - RULER_HEIGHT + scrollTop) / ROW_HEIGHT);
  function barAt(at: Point): Placed | undefined {
    const bars = rows[rowAt(at)]?.bars ?? [];
    const within = (slack: number) => {
      const bar = bars[firstReaching(bars, scale.fromPixel(at.x - slack))];
      return bar && bar[0] <= scale.fromPixel(at.x + slack) ? bar : undefined;
    };
    const bar = within(0) ?? within(3);
    return bar && { row: rowAt(at), bar };
  }
  function select(placed: Placed, zooms: boolean) {
    const [start, length] = placed.bar;
    const element = scroller.current;
    const top = placed.row * ROW_HEIGHT;
    setSelected(placed);
    announce(describe(placed.bar));
    if (element)
      element.scrollTop = clamp(
        element.scrollTop,
        top + ROW_HEIGHT + RULER_HEIGHT - element.clientHeight,
        top,
      );
    if (zooms) show(around(placed.bar), duration);
    else if (start > view[1] || start + length < view[0])
      show(panned(view, (start - view[0]) / (view[1] - view[0]) - 0.5), duration);
  }
  const viewer = {
    zoom: (factor: number) => show(zoomed(view, factor, pointer && scale.fromPixel(pointer.x)), duration),
    pan: (share: number) => show(panned(view, share), duration),
    fit: () => show([0, duration], duration),
  };
  const gestures = useGestures({
    hover: setPointer,
    click(at) {
      const row = rows[rowAt(at)];
      setSelected(barAt(at));
      if (row && !row.bars)
        setFolded(new Set([...folded, row.track].filter((track) => track !== row.track || !row.isFolded)));
    },
    drag(at, last) {
      setPointer(undefined);
      viewer.pan((last.x - at.x) / size.width);
      scroller.current?.scrollBy(0, last.y - at.y);
    },
  });
  function onKeyDown(event: KeyboardEvent) {
    const move = ARROWS[event.key];
    if (event.key === "Enter" && selected) select(selected, true);
    if (!move) return;
    event.preventDefault();
    const next = selected
      ? neighbour(rows, selected, move)
      : neighbour(rows, { row: 0, bar: [view[0], 0, "", 1] }, [0, 1]);
    if (next) select(next, false);
  }
  function onWheel(event: WheelEvent) {
    const zooms = event.ctrlKey || event.metaKey;
    if (!zooms && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
    event.preventDefault();
    if (zooms) show(zoomed(view, wheelFactor(event), scale.fromPixel(pointOf(event).x)), duration);
    else viewer.pan(event.deltaX / size.width);
  }

  const hovered = pointer && barAt(pointer);
  const settledFrom = useSettled(view[0], 150);
  const settledTo = useSettled(view[1], 150);
  const listed = useMemo(
    () => (matches ? found : inView(rows, [settledFrom, settledTo])),
    [rows, found, settledFrom, settledTo],
  );
  return (
    <Split id="profile-events" side="bottom" label={t.inView} percent={30} keys={["/"]}>
      <div ref={area} class="pane">
        <div class="toolbar profile-tools">
          <SearchField
            primary
            label={t.findEvent}
            value={param("search")}
            onInput={(text) => setParams({ search: text }, "replace")}
          />
          <span class="grow clip" role="status">
            {selected ? describe(selected.bar) : <span class="muted">{t.timelineHint}</span>}
          </span>
          <span class="muted">
            {t.extent(formatCount(events), formatUs(view[1] - view[0]), formatUs(duration))}
          </span>
          <ViewControls area={area} viewer={viewer} />
        </div>
        <div class="fill">
          <canvas ref={canvas} class="canvas" />
          <div
            ref={scroller}
            class="scroll profile-lanes"
            role="application"
            aria-label={t.timelineLabel}
            tabIndex={0}
            onScroll={({ currentTarget }) => setScrollTop(currentTarget.scrollTop)}
            onKeyDown={onKeyDown}
            onWheel={onWheel}
            onDblClick={() => (selected ? select(selected, true) : viewer.fit())}
            {...gestures}
            onPointerDown={(event) => event.target !== event.currentTarget && gestures.onPointerDown(event)}
          >
            <div style={{ height: `${RULER_HEIGHT + rows.length * ROW_HEIGHT}px` }} />
          </div>
          {hovered && (
            <div
              class="tooltip profile-tip"
              style={{
                top: `${Math.min(pointer.y + 16, size.height - 60)}px`,
                ...(pointer.x > size.width / 2
                  ? { right: `${size.width - pointer.x}px` }
                  : { left: `${pointer.x}px` }),
              }}
            >
              {describe(hovered.bar)}
            </div>
          )}
        </div>
      </div>
      <Pane label={matches ? t.found(matches.total, MOST_FOUND) : t.inView} collapsible>
        <Events
          rows={rows}
          listed={listed}
          hint={matches ? t.nothingFoundHint : t.nothingInViewHint}
          onPick={(placed) => select(placed, true)}
        />
      </Pane>
    </Split>
  );
}

/** The server merges what is narrower than two pixels. Half a view to spare on each side lets a drag begin. */
export function Timeline(subject: Subject) {
  const from = useSettled(numberParam("from", NaN), 60);
  const to = useSettled(numberParam("to", NaN), 60);
  const spare = (to - from) / 2;
  const width = clamp(innerWidth, 2, 8192);
  const asked = useView<Window>(
    subject,
    "timeline",
    spare > 0 ? { start: from - spare, end: to + spare, width } : { width: width >> 1 },
  );
  return (
    <Async of={asked}>
      {(window) =>
        window.tracks.length ? (
          <Lanes subject={subject} window={window} />
        ) : (
          <Empty title={t.notRecorded}>{t.tabs.timeline[subject.profile.kind]}</Empty>
        )
      }
    </Async>
  );
}
