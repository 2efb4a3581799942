import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { clamp, formatNumber } from "@/core/format";
import type { Resource } from "@/core/resource";
import { useSize } from "@/ui/measure";
import { Failure, Progress } from "@/ui/states";
import type { CellReader } from "./cells";
import { strengthOf } from "./heat";
import { type Area, type Cell, contains, indexOf, type Plane } from "./plane";
import { t } from "./strings";

const CELL = { width: 78, height: 24 };
const LEAST_HEADER_WIDTH = 52;
const DIGIT_WIDTH = 7.2;
/** Browsers cut an element off at some millions of pixels. Beyond this, a pixel of scrolling goes further. */
const MOST_PIXELS = 4_000_000;

const SIGNS: Record<string, string> = { NaN: "× NaN", Infinity: "▲ +Inf", "-Infinity": "▼ -Inf" };
const shorten = (text: string) => SIGNS[text] ?? (Number.isNaN(Number(text)) ? text : formatNumber(text));

function tintOf(text: string | undefined, magnitude: number): string | undefined {
  const share = Number(text) / magnitude;
  if (!Number.isFinite(share)) return undefined;
  return `color-mix(in srgb, var(--scale-${share < 0 ? "low" : "high"}) ${Math.round(30 * strengthOf(share))}%, var(--surface))`;
}

const counting = (first: number, count: number) =>
  Array.from({ length: count }, (_, offset) => first + offset);

interface GridProps {
  plane: Plane;
  /** Those of the area that was last given to `onViewport`. */
  cells: Resource<CellReader>;
  magnitude: number;
  cursor: Cell;
  onCursor(cell: Cell): void;
  onViewport(area: Area): void;
}

/** Only the cells in sight exist. They stand still, and scrolling changes what they hold. */
export function Grid({ plane, cells, magnitude, cursor, onCursor, onViewport }: GridProps) {
  const id = useId();
  const scroller = useRef<HTMLDivElement>(null);
  const size = useSize(scroller);
  const highest = Math.max(
    ...[0, plane.rows - 1].map((row) => indexOf(plane, { row, column: 0 })[plane.rowAxis] ?? 0),
  );
  const headerWidth = Math.max(LEAST_HEADER_WIDTH, 14 + DIGIT_WIDTH * `${highest}`.length);
  const rows = clamp(Math.floor(size.height / CELL.height) - 1, 1, plane.rows);
  const columns = clamp(Math.floor((size.width - headerWidth) / CELL.width), 1, plane.columns);
  const spare = { row: plane.rows - rows, column: plane.columns - columns };
  const travel = {
    row: Math.min(MOST_PIXELS, spare.row * CELL.height),
    column: Math.min(MOST_PIXELS, spare.column * CELL.width),
  };
  const [corner, setCorner] = useState<Cell>();
  const area = {
    row: Math.min(corner?.row ?? 0, spare.row),
    column: Math.min(corner?.column ?? 0, spare.column),
    rows,
    columns,
  };
  const scrolled = useRef("");

  useLayoutEffect(() => corner && onViewport(area), [!corner, plane, ...Object.values(area)]);
  useLayoutEffect(() => {
    const element = scroller.current;
    const follow = (first: number, count: number, wanted: number, most: number) =>
      clamp(
        !corner || wanted < first - 1 || wanted > first + count
          ? wanted - (count >> 1)
          : clamp(first, wanted - count + 1, wanted),
        0,
        most,
      );
    const row = follow(area.row, rows, cursor.row, spare.row);
    const column = follow(area.column, columns, cursor.column, spare.column);
    if (!element || !size.width) return;
    setCorner({ row, column });
    element.scrollTo((column / spare.column) * travel.column || 0, (row / spare.row) * travel.row || 0);
    scrolled.current = `${element.scrollTop},${element.scrollLeft}`;
  }, [cursor.row, cursor.column, rows, columns, plane.rows, plane.columns, !size.width]);

  function onScroll({ currentTarget: { scrollTop, scrollLeft } }: { currentTarget: HTMLElement }) {
    if (scrolled.current === `${scrollTop},${scrollLeft}`) return;
    scrolled.current = "";
    setCorner({
      row: Math.round((scrollTop / travel.row) * spare.row) || 0,
      column: Math.round((scrollLeft / travel.column) * spare.column) || 0,
    });
  }

  function onKeyDown(event: KeyboardEvent) {
    const far = event.ctrlKey || event.metaKey ? Infinity : 0;
    const moves: Record<string, [number, number]> = {
      ArrowUp: [-1, 0],
      ArrowDown: [1, 0],
      ArrowLeft: [0, -1],
      ArrowRight: [0, 1],
      PageUp: [-rows, 0],
      PageDown: [rows, 0],
      Home: [-far, -Infinity],
      End: [far, Infinity],
    };
    const move = moves[event.key];
    if (!move) return;
    event.preventDefault();
    onCursor({
      row: clamp(cursor.row + move[0], 0, plane.rows - 1),
      column: clamp(cursor.column + move[1], 0, plane.columns - 1),
    });
  }

  function cellAt(cell: Cell) {
    const text = cells.data?.(cell);
    const focused = cell.row === cursor.row && cell.column === cursor.column;
    const attributes = {
      id: focused ? id : undefined,
      "aria-selected": focused,
      "aria-colindex": cell.column + 2,
      "data-fault": text && SIGNS[text] && (text === "NaN" ? "nan" : "inf"),
      style: { background: tintOf(text, magnitude) },
      title: text,
      onClick: () => onCursor(cell),
    };
    return (
      <td key={cell.column - area.column} {...attributes}>
        {text && shorten(text)}
      </td>
    );
  }
  const table = {
    role: "grid",
    tabIndex: 0,
    "aria-label": t.grid,
    "aria-rowcount": plane.rows + 1,
    "aria-colcount": plane.columns + 1,
    "aria-activedescendant": contains(area, cursor) ? id : undefined,
    style: { width: `${Math.min(size.width, headerWidth + 1.4 * columns * CELL.width)}px` },
    onKeyDown,
  } as const;
  return (
    <div class="fill tensor-values">
      <div ref={scroller} class="scroll" onScroll={onScroll}>
        <div style={{ width: `calc(100% + ${travel.column}px)`, height: `calc(100% + ${travel.row}px)` }}>
          {cells.data && (
            <table class="tensor-grid" {...table}>
              <thead>
                <tr aria-rowindex={1}>
                  <td style={{ width: `${headerWidth}px` }} />
                  {counting(area.column, columns).map((column) => (
                    <th key={column - area.column} scope="col">
                      {indexOf(plane, { row: 0, column })[plane.columnAxis]}
                    </th>
                  ))}
                </tr>
              </thead>
              <tbody>
                {counting(area.row, rows).map((row) => (
                  <tr key={row - area.row} aria-rowindex={row + 2}>
                    <th scope="row">{indexOf(plane, { row, column: 0 })[plane.rowAxis]}</th>
                    {counting(area.column, columns).map((column) => cellAt({ row, column }))}
                  </tr>
                ))}
              </tbody>
            </table>
          )}
        </div>
      </div>
      {cells.error && <Failure error={cells.error} onRetry={cells.reload} />}
      {cells.loading && <Progress />}
    </div>
  );
}
