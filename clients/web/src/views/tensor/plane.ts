/** Which two-dimensional part of a tensor is shown. */
import { clamp } from "@/core/format";
import { t } from "./strings";

/** `count` indices of one axis. */
export interface Run {
  start: number;
  step: number;
  count: number;
}

/** For each axis, one index or a run of them. At most two are runs. */
export type Slice = readonly (number | Run)[];

export interface Plane {
  slice: Slice;
  /** The axes that run down and across, or -1. */
  rowAxis: number;
  columnAxis: number;
  rows: number;
  columns: number;
}

export interface Cell {
  row: number;
  column: number;
}

/** A rectangle of a plane's cells. */
export interface Area extends Cell {
  rows: number;
  columns: number;
}

export const contains = ({ row, column, rows, columns }: Area, cell: Cell): boolean =>
  cell.row >= row && cell.row < row + rows && cell.column >= column && cell.column < column + columns;

export const whole = (count: number): Run => ({ start: 0, step: 1, count });

/** The last two axes that are longer than one. */
export function defaultSlice(shape: readonly number[]): Slice {
  const long = [...shape.keys()].filter((axis) => shape.length <= 2 || shape[axis] !== 1).slice(-2);
  return shape.map((size, axis) => (long.includes(axis) ? whole(size) : 0));
}

function parseItem(item: string, size: number, axis: number): number | Run {
  const parts = item.split(":").map((part) => part.trim());
  if (!item || parts.length > 3 || !parts.every((part) => /^([-+]?\d+)?$/.test(part)))
    throw new Error(t.badSlice(item));
  const [first, stop, step = 1] = parts.map((part) => (part ? Number(part) : undefined));
  if (parts.length === 1 && first !== undefined) {
    if (first < -size || first >= size) throw new Error(t.outside(first, axis));
    return first < 0 ? first + size : first;
  }
  if (!step) throw new Error(t.badSlice(item));
  const [low, high] = step > 0 ? [0, size] : [-1, size - 1];
  const bound = (end: number) => clamp(end < 0 ? end + size : end, low, high);
  const start = bound(first ?? (step > 0 ? 0 : size));
  const count = Math.ceil((bound(stop ?? (step > 0 ? size : -size - 1)) - start) / step);
  if (count <= 0) throw new Error(t.emptyRange(axis));
  return { start, step, count };
}

/** As NumPy reads it. Throws an error that says what is wrong. */
export function parseSlice(text: string, shape: readonly number[]): Slice {
  const inner = text.trim().replace(/^[[(]|,?\s*[\])]?$/g, "");
  const items = inner.trim() ? inner.split(",").map((item) => item.trim()) : [];
  if (!items.includes("...")) items.push("...");
  if (items.length - 1 > shape.length) throw new Error(t.tooManyItems(shape.length));
  items.splice(items.indexOf("..."), 1, ...shape.slice(items.length - 1).map(() => ":"));
  const slice = shape.map((size, axis) => parseItem(items[axis] ?? "", size, axis));
  if (slice.filter((item) => typeof item !== "number").length > 2) throw new Error(t.tooManyRanges);
  return slice;
}

export function formatSlice(slice: Slice, shape: readonly number[]): string {
  const items = slice.map((item, axis) => {
    if (typeof item === "number") return item;
    const { start, step, count } = item;
    const stop = start + (count - 1) * step + Math.sign(step);
    const ends = `${start || step < 0 ? start : ""}:${stop < 0 || stop === shape[axis] ? "" : stop}`;
    return step === 1 ? ends : `${ends}:${step}`;
  });
  return `[${items.join(",")}]`;
}

/** A single run lies across, unless it is transposed. */
export function planeOf(slice: Slice, transposed: boolean): Plane {
  const runs = [-1, -1, ...[...slice.keys()].filter((axis) => typeof slice[axis] !== "number")].slice(-2);
  const [rowAxis = -1, columnAxis = -1] = transposed ? runs.reverse() : runs;
  const count = (axis: number) => (slice[axis] as Run | undefined)?.count ?? 1;
  return { slice, rowAxis, columnAxis, rows: count(rowAxis), columns: count(columnAxis) };
}

/** The part of the tensor that an area of the plane shows. */
export const sliceOf = (plane: Plane, area: Area): Slice =>
  plane.slice.map((item, axis) => {
    if (typeof item === "number") return item;
    const [first, count] = axis === plane.rowAxis ? [area.row, area.rows] : [area.column, area.columns];
    return { start: item.start + first * item.step, step: item.step, count };
  });

export const indexOf = (plane: Plane, cell: Cell): number[] =>
  sliceOf(plane, { ...cell, rows: 1, columns: 1 }).map((item) =>
    typeof item === "number" ? item : item.start,
  );

/** The cell nearest to the index. */
export function cellOf(plane: Plane, index: readonly number[]): Cell {
  const along = (axis: number) => {
    const run = plane.slice[axis] as Run | undefined;
    return run ? clamp(Math.round(((index[axis] ?? run.start) - run.start) / run.step), 0, run.count - 1) : 0;
  };
  return { row: along(plane.rowAxis), column: along(plane.columnAxis) };
}

/** The slice, moved or widened so that it holds the index. */
export const sliceWith = (slice: Slice, index: readonly number[], shape: readonly number[]): Slice =>
  slice.map((item, axis) => {
    const wanted = index[axis] ?? 0;
    if (typeof item === "number") return wanted;
    const place = (wanted - item.start) / item.step;
    return Number.isInteger(place) && place >= 0 && place < item.count ? item : whole(shape[axis] ?? 0);
  });
