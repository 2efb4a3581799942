import { formatBytes, formatCount, formatNumber } from "@/core/format";
import { useSettled } from "@/core/resource";
import { param, setParams } from "@/core/router";
import { Name, SearchField, Select } from "@/ui/controls";
import { Async, Empty } from "@/ui/states";
import { type Column, Table } from "@/ui/table";
import { type Cell, type Subject, useView } from "./api";
import { Card, figures, formatShare, formatUs, greatest } from "./parts";
import { t } from "./strings";

const MOST_ROWS = 2000;

interface OperatorTable {
  view: string | null;
  views: string[];
  sort: string | null;
  columns: string[];
  rows: Cell[][];
  total: number;
}

const signedBytes = (bytes: number) => (bytes < 0 ? `−${formatBytes(-bytes)}` : formatBytes(bytes));

/** By its name, a column's unit. */
export function formatOf(name: string, view: string): (value: number) => string {
  if (/percent/.test(name) || (view === "cpu_op_type" && /proportion/.test(name)))
    return (n) => formatShare(n / 100);
  if (/proportion/.test(name)) return formatShare;
  if (/_us$|time$|duration$/.test(name)) return formatUs;
  if (/_bytes$/.test(name)) return signedBytes;
  return (n) => (Number.isInteger(n) ? formatCount(n) : formatNumber(n));
}

const textOf = (cell: Cell | undefined) =>
  typeof cell === "object" && cell ? JSON.stringify(cell) : `${cell ?? ""}`;

/** The columns that say something in these rows. The one that sorts them has bars. */
export function columnsOf(
  names: readonly string[],
  rows: readonly Cell[][],
  view: string,
  sorted?: string | null,
) {
  const isCrowded = names.length > 8; // names would be left no room
  return names.flatMap((key, at): Column<Cell[]> | [] => {
    const title = t.columns[key] ?? key.replaceAll("_", " ");
    if (key !== sorted && rows.every((row) => !row[at] || row[at] === "-")) return [];
    if (!rows.some((row) => typeof row[at] === "number")) {
      const text = (row: Cell[]) => textOf(row[at]);
      const longest = greatest(rows, (row) => text(row).length);
      return {
        key,
        title,
        width: longest < 24 && at ? 30 + 7 * Math.max(longest, title.length) : isCrowded ? 280 : undefined,
        value: text,
        cell: (row) =>
          /name/.test(key) && text(row).includes("/") ? (
            <Name text={text(row)} />
          ) : (
            <span title={text(row)}>{text(row)}</span>
          ),
      };
    }
    const value = (row: Cell[]) => (typeof row[at] === "number" ? row[at] : null);
    return {
      ...figures(title, value, formatOf(key, view), key === sorted ? greatest(rows, value) : undefined),
      key,
    };
  });
}

/** A trace's share and means come last in its rows, where a narrow window would hide them. */
const FIRST_COLUMNS = ["name", "calls", "percent", "mean_us", "step_us"];
const placeOf = ({ key }: { key: string }) => (FIRST_COLUMNS.includes(key) ? 0 : 1);

export function Operators(subject: Subject) {
  const search = param("search");
  // The address may name a table that only another rank or recording has.
  const hasView = !param("view") || subject.device.views.includes(param("view"));
  const order = hasView && param("order");
  const table = useView<OperatorTable>(subject, "operators", {
    view: hasView && param("view"),
    sort: hasView && param("sort"),
    search: useSettled(search, 120),
    order,
    limit: MOST_ROWS,
  });
  const { view, views = [], total = 0 } = table.data ?? {};
  const actions = (
    <>
      <span class="muted">{view && t.rowCount(total, MOST_ROWS)}</span>
      {view && views.length > 1 && (
        <Select
          label={t.table}
          hideLabel
          value={view}
          options={views.map((value) => ({ value, label: t.tables[value] ?? value }))}
          onChange={(value) => setParams({ view: value, sort: null, order: null })}
        />
      )}
      <SearchField
        primary
        label={t.findOperator}
        value={search}
        onInput={(text) => setParams({ search: text }, "replace")}
      />
    </>
  );
  return (
    <Card label={t.operators} wide actions={actions}>
      <Async of={table}>
        {({ columns, rows, sort }) => {
          if (!rows.length)
            return search && view ? (
              <Empty title={t.noMatch}>{t.noMatchHint}</Empty>
            ) : (
              <Empty title={t.noOperators}>{t.noOperatorsHint}</Empty>
            );
          const places = new Map(rows.map((row, at) => [row, at]));
          return (
            <Table
              label={t.operatorTable}
              columns={columnsOf(columns, rows, view ?? "", sort).sort((a, b) =>
                subject.profile.kind === "torch" ? placeOf(a) - placeOf(b) : 0,
              )}
              rows={rows}
              rowKey={(row) => places.get(row) ?? 0}
              presorted
              sort={{ key: sort ?? "", descending: order !== "ascending" }}
              onSort={({ key, descending }) =>
                setParams({ view, sort: key, order: !descending && "ascending" })
              }
            />
          );
        }}
      </Async>
    </Card>
  );
}
