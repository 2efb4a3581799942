import type { ComponentChildren } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { byName } from "@/core/format";
import { classes } from "./controls";
import { Icon } from "./icon";
import { useSize, useVisibleRows } from "./measure";

type SortValue = string | number | null | undefined;

export interface Column<T> {
  key: string;
  title: string;
  /** Shown in place of the title. */
  header?: ComponentChildren;
  /** In pixels. Columns without one share what is left. */
  width?: number;
  numeric?: boolean;
  /** Makes the column sortable, and is what it shows unless there is a `cell`. */
  value?(row: T): SortValue;
  cell?(row: T): ComponentChildren;
}

export interface Sort {
  key: string;
  descending: boolean;
}

interface TableProps<T> {
  label: string;
  columns: readonly Column<T>[];
  rows: readonly T[];
  rowKey(row: T): string | number;
  /** The first order; or, with `onSort`, the present one. */
  sort?: Sort;
  onSort?(sort: Sort): void;
  /** The rows come sorted, by the server for one. */
  presorted?: boolean;
  isSelected?(row: T): boolean;
  onPick?(row: T): void;
  onHover?(row: T | undefined): void;
}

const ROW_HEIGHT = 30;
const LEAST_SHARED_WIDTH = 120;
/** The width of the fade that says that there are more columns to the right. */
export const FADE = 28;

/** Missing values and NaN come last in either direction. */
function sortRows<T>(rows: readonly T[], value: (row: T) => SortValue, descending: boolean): T[] {
  const missing = (item: SortValue) => Number(item == null || Number.isNaN(item));
  const order = (a: SortValue, b: SortValue) =>
    typeof a === "number" && typeof b === "number" ? a - b : byName(`${a}`, `${b}`);
  return rows
    .map((row) => ({ row, by: value(row) }))
    .sort((a, b) => missing(a.by) - missing(b.by) || (descending ? order(b.by, a.by) : order(a.by, b.by)))
    .map(({ row }) => row);
}

function Heading<T>({ column, sort, onSort }: { column: Column<T>; sort?: Sort; onSort(sort: Sort): void }) {
  const { key, title, header = title, width, numeric } = column;
  const active = sort?.key === key;
  const direction = sort?.descending ? "descending" : "ascending";
  return (
    <th
      scope="col"
      class={classes(numeric && "numeric")}
      style={{ width: width && `${width}px` }}
      title={title}
      aria-sort={active ? direction : undefined}
    >
      {column.value ? (
        <button
          type="button"
          onClick={() => onSort({ key, descending: active ? !sort.descending : !!numeric })}
        >
          <span class="clip">{header}</span>
          {active && <Icon name={sort.descending ? "arrowDown" : "arrowUp"} />}
        </button>
      ) : (
        header
      )}
    </th>
  );
}

/** A sortable table of any length: only the rows in sight exist. It fills a flex column and scrolls. */
export function Table<T>(props: TableProps<T>) {
  const { columns, rows, onPick, onHover } = props;
  const scroller = useRef<HTMLDivElement>(null);
  const { first, end, onScroll } = useVisibleRows(scroller, rows.length, ROW_HEIGHT);
  const [ownSort, setOwnSort] = useState(props.sort);
  const sort = props.onSort ? props.sort : ownSort;
  const sorted = useMemo(() => {
    const value = columns.find(({ key }) => key === sort?.key)?.value;
    return sort && value && !props.presorted ? sortRows(rows, value, sort.descending) : rows;
  }, [rows, sort?.key, sort?.descending, props.presorted]);
  const width = columns.reduce((sum, column) => sum + (column.width ?? LEAST_SHARED_WIDTH), 0);

  const [left, setLeft] = useState(0);
  const goesOn = left + useSize(scroller).width < width - 1;

  return (
    <section
      ref={scroller}
      class={classes("scroll", goesOn && "goes-on")}
      tabIndex={0}
      aria-label={props.label}
      onScroll={({ currentTarget }) => {
        setLeft(currentTarget.scrollLeft);
        onScroll();
      }}
    >
      <table
        class="table"
        style={{ minWidth: `${width}px` }}
        aria-label={props.label}
        aria-rowcount={rows.length + 1}
      >
        <thead>
          <tr aria-rowindex={1}>
            {columns.map((column) => (
              <Heading key={column.key} column={column} sort={sort} onSort={props.onSort ?? setOwnSort} />
            ))}
          </tr>
        </thead>
        <tbody onPointerLeave={() => onHover?.(undefined)}>
          {first > 0 && <tr style={{ height: `${first * ROW_HEIGHT}px` }} />}
          {sorted.slice(first, end).map((row, offset) => (
            <tr
              key={props.rowKey(row)}
              class={classes(props.isSelected?.(row) && "selected")}
              style={{ cursor: onPick && "pointer" }}
              aria-rowindex={first + offset + 2}
              tabIndex={onPick && 0}
              onClick={() => onPick?.(row)}
              onKeyDown={({ key, target, currentTarget }) =>
                key === "Enter" && target === currentTarget && onPick?.(row)
              }
              onPointerEnter={() => onHover?.(row)}
            >
              {columns.map(({ key, numeric, cell, value }) => (
                <td key={key} class={classes(numeric && "numeric")}>
                  {(cell ?? value)?.(row)}
                </td>
              ))}
            </tr>
          ))}
          {end < rows.length && <tr style={{ height: `${(rows.length - end) * ROW_HEIGHT}px` }} />}
        </tbody>
      </table>
    </section>
  );
}
