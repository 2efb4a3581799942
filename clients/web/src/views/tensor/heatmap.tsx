import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { clamp, formatNumber } from "@/core/format";
import { useResource } from "@/core/resource";
import { type Size, useCanvas, useSize } from "@/ui/measure";
import { Failure, Progress } from "@/ui/states";
import { type Point, pointOf, useGestures, ViewControls, wheelFactor } from "@/ui/viewer";
import { drawTile, MARK_PITCH, type Tile } from "./heat";
import { type Area, type Cell, contains, type Plane, sliceOf } from "./plane";
import type { TensorSource } from "./source";
import { t } from "./strings";

interface HeatMapProps {
  source: TensorSource;
  plane: Plane;
  cursor: Cell;
  /** What the grid shows. */
  viewport: Area | undefined;
  onCursor(cell: Cell): void;
}

const LEAST_FRAME = MARK_PITCH + 3;
const LEAST_SPAN = 4;
const MOST_CELL = { width: 112, height: 56 };

/** The area in whole cells, moved and cut to lie in the plane. */
function within(plane: Plane, area: Area): Area {
  const rows = clamp(Math.round(area.rows), Math.min(LEAST_SPAN, plane.rows), plane.rows);
  const columns = clamp(Math.round(area.columns), Math.min(LEAST_SPAN, plane.columns), plane.columns);
  const row = clamp(Math.round(area.row), 0, plane.rows - rows);
  return { row, column: clamp(Math.round(area.column), 0, plane.columns - columns), rows, columns };
}

async function loadTile(source: TensorSource, plane: Plane, area: Area, pixels: Size, abort: AbortSignal) {
  const down = Math.ceil(area.rows / pixels.height);
  const across = Math.ceil(area.columns / pixels.width);
  const blocks = [...plane.slice.keys()].flatMap((axis) =>
    axis === plane.rowAxis ? down : axis === plane.columnAxis ? across : [],
  );
  const [rows, columns] = [Math.ceil(area.rows / down), Math.ceil(area.columns / across)];
  const values = await source.tile(sliceOf(plane, area), blocks, abort);
  const tile: Tile = {
    values,
    rows,
    columns,
    transposed: plane.rowAxis > plane.columnAxis,
    magnitude: source.magnitude,
  };
  return { tile, area };
}

export function HeatMap({ source, plane, cursor, viewport, onCursor }: HeatMapProps) {
  const box = useRef<HTMLDivElement>(null);
  const map = useRef<HTMLDivElement>(null);
  const [zoom, setZoom] = useState<Area>();
  const area = within(plane, zoom ?? { row: 0, column: 0, rows: plane.rows, columns: plane.columns });
  const areaKey = Object.values(area).join();
  const size = useSize(map);
  const cell = { x: size.width / area.columns, y: size.height / area.rows };
  const rectOf = ({ row, column, rows, columns }: Area) =>
    new DOMRect((column - area.column) * cell.x, (row - area.row) * cell.y, columns * cell.x, rows * cell.y);
  const tile = useResource(
    !source.frozen && size.width * size.height > 0 && ((abort) => loadTile(source, plane, area, size, abort)),
    [source, plane, areaKey, size],
  );
  const [canvas] = useCanvas(
    (context) => tile.data && drawTile(context, size, tile.data.tile, rectOf(tile.data.area)),
    [tile.data, areaKey, size],
  );

  const cellAt = ({ x, y }: Point): Cell => ({
    row: area.row + y / cell.y,
    column: area.column + x / cell.x,
  });
  function zoomAt({ row, column }: Cell, factor: number) {
    const span = (count: number) => (factor > 1 ? Math.floor : Math.ceil)(count / factor);
    setZoom({
      row: row - (row - area.row) / factor,
      column: column - (column - area.column) / factor,
      rows: span(area.rows),
      columns: span(area.columns),
    });
  }
  const viewer = {
    zoom: (factor: number) => zoomAt({ row: cursor.row + 0.5, column: cursor.column + 0.5 }, factor),
    pan: (share: number) =>
      setZoom({
        ...area,
        column: area.column + Math.sign(share) * Math.ceil(Math.abs(share) * area.columns),
      }),
    fit: () => setZoom(undefined),
  };
  useLayoutEffect(() => {
    if (!contains(area, cursor))
      setZoom({ ...area, row: cursor.row - area.rows / 2, column: cursor.column - area.columns / 2 });
  }, [cursor.row, cursor.column]);
  const pick = (at: Point) => {
    const { row, column } = cellAt(at);
    onCursor({
      row: clamp(Math.floor(row), 0, plane.rows - 1),
      column: clamp(Math.floor(column), 0, plane.columns - 1),
    });
  };
  const frame = (name: string, shown: Area) => {
    const rect = rectOf(shown);
    const [width, height] = [Math.max(LEAST_FRAME, rect.width), Math.max(LEAST_FRAME, rect.height)];
    const [x, y] = [rect.x + (rect.width - width) / 2, rect.y + (rect.height - height) / 2];
    return (
      <div
        class={name}
        style={{ left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` }}
      />
    );
  };

  return (
    <div ref={box} class="tensor-heat">
      <div
        ref={map}
        class="tensor-map"
        style={{
          maxHeight: `${MOST_CELL.height * area.rows}px`,
          maxWidth: `${MOST_CELL.width * area.columns}px`,
        }}
      >
        <canvas
          ref={canvas}
          class="canvas"
          role="img"
          aria-label={t.heatMap}
          {...useGestures({ click: pick, drag: pick })}
          onWheel={(event) => {
            event.preventDefault();
            zoomAt(cellAt(pointOf(event)), wheelFactor(event));
          }}
        />
        {viewport &&
          viewport.rows * viewport.columns < plane.rows * plane.columns &&
          frame("tensor-viewport", viewport)}
        {frame("tensor-cursor", { ...cursor, rows: 1, columns: 1 })}
        {tile.loading && <Progress />}
      </div>
      {tile.error && <Failure error={tile.error} onRetry={tile.reload} />}
      <div class="row tensor-scale muted">
        {formatNumber(-source.magnitude, 3)}
        <span class="grow" />
        {formatNumber(source.magnitude, 3)}
        <ViewControls area={box} viewer={viewer} />
      </div>
    </div>
  );
}
