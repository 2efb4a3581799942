import "./tensor.css";
import type { ComponentChildren } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { useCommands } from "@/core/commands";
import { Button } from "@/ui/controls";
import { Empty } from "@/ui/states";
import { Axes, Entry } from "./axes";
import { useCells } from "./cells";
import { Grid } from "./grid";
import { HeatMap } from "./heatmap";
import {
  type Area,
  type Cell,
  cellOf,
  contains,
  defaultSlice,
  formatSlice,
  indexOf,
  type Plane,
  parseSlice,
  planeOf,
  type Slice,
  sliceWith,
} from "./plane";
import type { TensorSource } from "./source";
import { t } from "./strings";

/** Where a viewer looks, as text for the address. "" is the default, and so is text that does not fit. */
export interface Place {
  slice: string;
  /** The cursor's index in the whole tensor, such as "21,117". */
  cell: string;
  transposed: boolean;
}

function readSlice(text: string, shape: readonly number[]): Slice {
  try {
    return text ? parseSlice(text, shape) : defaultSlice(shape);
  } catch {
    return defaultSlice(shape);
  }
}

/** The place that has its cursor on the index. */
export function placeAt(place: Place, index: readonly number[], shape: readonly number[]): Place {
  const slice = formatSlice(sliceWith(readSlice(place.slice, shape), index, shape), shape);
  return {
    ...place,
    slice: slice === formatSlice(defaultSlice(shape), shape) ? "" : slice,
    cell: index.join(),
  };
}

export function cursorOf(place: Place, shape: readonly number[]): number[] {
  const plane = planeOf(readSlice(place.slice, shape), place.transposed);
  return indexOf(
    plane,
    cellOf(plane, place.cell ? place.cell.split(",").map((part) => Number(part) || 0) : []),
  );
}

/** The shortest text that reads back as the same 32-bit float. */
function fewestDigits(text: string): string {
  const value = Number(text);
  const shortest = [6, 7, 8, 9]
    .map((digits) => Number(value.toPrecision(digits)))
    .find((near) => Math.fround(near) === value);
  return shortest ? `${shortest}` : text;
}

interface TensorProps {
  source: TensorSource;
  place: Place;
  onPlace(place: Place): void;
  /** Shown to the right of the grid. */
  children?: ComponentChildren;
}

function Viewer({ source, place, onPlace, children }: TensorProps) {
  const { shape } = source;
  const plane = useMemo(
    () => planeOf(readSlice(place.slice, shape), place.transposed),
    [place.slice, place.transposed, shape.join()],
  );
  const index = cursorOf(place, shape);
  const cursor = cellOf(plane, index);
  const [seen, setSeen] = useState<{ plane: Plane; area: Area }>();
  const viewport = seen?.plane === plane ? seen.area : undefined;
  const cells = useCells(source, plane, viewport);
  const isOutOfSight = !!viewport && !contains(viewport, cursor);
  const apart = useCells(source, plane, isOutOfSight ? { ...cursor, rows: 1, columns: 1 } : undefined);
  const exact = cells.data?.(cursor) ?? apart.data?.(cursor);
  const indexField = useRef<HTMLInputElement>(null);
  const panels = useRef<HTMLDivElement>(null);
  const focusGrid = () => panels.current?.querySelector("table")?.focus({ preventScroll: true });
  useCommands(t.tensor, [{ title: t.goTo, keys: ["g"], run: () => indexField.current?.select() }]);

  const onCursor = (cell: Cell) => onPlace({ ...place, cell: indexOf(plane, cell).join() });
  const onSlice = (slice: Slice, transposed = place.transposed) =>
    onPlace({ ...place, slice: formatSlice(slice, shape), transposed });
  function goTo(text: string) {
    const wanted = parseSlice(text, shape).map((item) => (typeof item === "number" ? item : item.start));
    onPlace(placeAt(place, wanted, shape));
  }

  return (
    <div class="tensor">
      <div class="fill">
        <div class="toolbar">
          <Entry
            onDone={focusGrid}
            label={t.slice}
            hint={t.sliceHint}
            value={formatSlice(plane.slice, shape)}
            onEnter={(text) => onSlice(text.trim() ? parseSlice(text, shape) : defaultSlice(shape))}
          />
          {shape.length > 2 && <Axes shape={shape} plane={plane} index={index} onChange={onSlice} />}
          <Button
            kind="quiet"
            icon="swap"
            title={t.transpose}
            pressed={place.transposed}
            onClick={() => onPlace({ ...place, transposed: !place.transposed })}
          />
          <span class="grow" />
          <span class="row">
            <Entry
              onDone={focusGrid}
              label={t.index}
              hint={`${t.goTo} (g)`}
              field={indexField}
              value={`[${index}]`}
              onEnter={goTo}
            />
            <output class="mono tensor-exact" aria-live="off">
              {exact && `= ${source.isSingle ? fewestDigits(exact) : exact}`}
            </output>
          </span>
        </div>
        <div ref={panels} class="tensor-panels">
          <HeatMap source={source} plane={plane} cursor={cursor} viewport={viewport} onCursor={onCursor} />
          <Grid
            plane={plane}
            cells={cells}
            magnitude={source.magnitude}
            cursor={cursor}
            onCursor={onCursor}
            onViewport={(area) => setSeen({ plane, area })}
          />
        </div>
      </div>
      {children}
    </div>
  );
}

/** A heat map and a grid of any tensor, with one cursor. It fills a flex column. */
export function TensorView(props: TensorProps) {
  const { shape } = props.source;
  return shape.includes(0) ? (
    <Empty icon="grid" title={t.noElements} />
  ) : (
    <Viewer key={shape.join()} {...props} />
  );
}
