/** One table for the selection, the legend, the last values and the lineage. */
import type { Signal } from "@preact/signals";
import { useEffect, useRef, useState } from "preact/hooks";
import { formatDuration, formatResult, formatTime } from "@/core/format";
import { href, param, setParams } from "@/core/router";
import { cssValue } from "@/core/theme";
import { Badge, Button, Checkbox, Name, SearchField, Select } from "@/ui/controls";
import { useSize } from "@/ui/measure";
import { Popover } from "@/ui/overlays";
import { CollapseButton } from "@/ui/panes";
import { Empty } from "@/ui/states";
import { type Column, FADE, Table } from "@/ui/table";
import { Swatch } from "@/views/chart/values";
import { type Brush, type Choice, isTicked, setBrush, setTicked } from "./choice";
import { type Field, formatValue, hasWords } from "./fields";
import { labelOf, linkTo, nameOf, own, type Run } from "./store";
import { t } from "./strings";

const MOST_LISTED_COLUMNS = 200;
const MEASURED = 8;
const LEAST_NAME_WIDTH = 150;
const MOST_NAME_SHARE = 0.4;
const CLOCK_MS = 5000;

function Age({ time }: { time: number }) {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), CLOCK_MS);
    return () => clearInterval(timer);
  }, []);
  const age = Date.now() / 1000 - time;
  const rounded = formatDuration(age, 9).replace(/\.\d+/, "");
  return <span title={formatTime(time)}>{age < CLOCK_MS / 1000 ? t.now : rounded}</span>;
}

/** A curve that met a NaN says where, even if it recovered. */
function cellOf(field: Field, run: Run): { text: string; fault?: string } {
  const value = field.of(run);
  const text =
    field.kind === "hparam" || typeof value === "string" ? formatValue(value) : formatResult(value);
  const last = field.kind === "scalar" ? own(run.scalars, field.title) : undefined;
  if (last?.first_nonfinite == null) return { text };
  return {
    text: `${text}${typeof last.value === "string" ? "" : " ×"}@${last.first_nonfinite}`,
    fault: t.firstFault(last.first_nonfinite, last.nonfinite),
  };
}

const ruler = new OffscreenCanvas(0, 0).getContext("2d");

/** Only the longest few texts are measured. */
function widthFor(texts: readonly string[], padding: number, most: number): number {
  if (ruler) ruler.font = `13px ${cssValue("font")}`;
  const longest = [...texts].sort((a, b) => b.length - a.length).slice(0, MEASURED);
  const width = Math.max(0, ...longest.map((text) => ruler?.measureText(text).width ?? most));
  return Math.min(most, padding + Math.ceil(width));
}

function fieldColumn(field: Field, runs: readonly Run[]): Column<Run> {
  const cells = runs.map((run) => cellOf(field, run).text);
  return {
    key: field.key,
    title: field.title,
    width: Math.max(widthFor(cells, 20, 200), widthFor([field.title], 30, 160)),
    numeric: runs.every((run) => typeof field.of(run) !== "string"),
    value: field.of,
    cell(run) {
      const { text, fault } = cellOf(field, run);
      return (
        <span class={fault && "danger"} title={fault ?? formatValue(field.of(run))}>
          {text}
        </span>
      );
    },
  };
}

/** Half a number reads as another, so the names take up what a cut column would. */
function endingWhole(columns: Column<Run>[], room: number): Column<Run>[] {
  if (columns.reduce((sum, { width = 0 }) => sum + width, 0) <= room) return columns;
  let spare = room - FADE;
  for (const { width = 0 } of columns) {
    if (width > spare)
      return columns.map((column) =>
        column.key === "run" ? { ...column, width: (column.width ?? 0) + spare } : column,
      );
    spare -= width;
  }
  return columns;
}

const hasCurves = ({ scalars }: Run) => Object.keys(scalars).length > 0;

/** A run with no curves is often there for its dump or its profile. */
function shortcutsOf(run: Run): [label: string, address: string][] {
  const [dump] = run.dumps;
  const shortcuts: [string, string][] = [];
  if (dump) shortcuts.push([t.dump, href(["debug"], { dump })]);
  if (run.profile) shortcuts.push([t.profile, href(["profile"], { run: run.id })]);
  return hasCurves(run) ? [] : shortcuts;
}

function NameCell({ run, style }: { run: Run; style: number }) {
  const damage = run.damage.map(({ file, offset, reason }) => t.damage(file, offset, reason)).join("\n");
  return (
    <span class="row">
      {hasCurves(run) ? <Swatch style={style} /> : <span class="chart-swatch" />}
      <a class="runs-link" href={linkTo(run.id)}>
        <Name text={labelOf(run.id)} title={nameOf(run.id)} />
      </a>
      {shortcutsOf(run).map(([label, address]) => (
        <a key={label} class="badge runs-shortcut" href={address}>
          {label}
        </a>
      ))}
      {damage && (
        <Badge tone="warning" title={damage}>
          {t.damaged}
        </Badge>
      )}
    </span>
  );
}

function Tick(props: { label: string; choice: Choice; runs: readonly Run[] }) {
  const ticked = props.runs.filter(isTicked).length;
  return (
    <input
      type="checkbox"
      class="runs-tick"
      aria-label={props.label}
      checked={ticked === props.runs.length}
      indeterminate={ticked > 0 && ticked < props.runs.length}
      onChange={({ currentTarget }) => setTicked(props.choice, props.runs, currentTarget.checked)}
    />
  );
}

function columnsOf(choice: Choice, room: number): Column<Run>[] {
  const names = choice.matching.map((run) =>
    [
      labelOf(run.id),
      ...shortcutsOf(run).map(([label]) => label),
      ...(run.damage.length ? [t.damaged] : []),
    ].join("      "),
  );
  return [
    {
      key: "tick",
      title: t.showAll,
      width: 32,
      header: <Tick label={t.showAll} choice={choice} runs={choice.matching} />,
      cell: (run) => <Tick label={t.show(nameOf(run.id))} choice={choice} runs={[run]} />,
    },
    {
      key: "run",
      title: t.run,
      width: widthFor([t.run, ...names], 50, Math.max(LEAST_NAME_WIDTH, MOST_NAME_SHARE * room)),
      value: (run) => (run.title ? nameOf(run.id) : run.id),
      cell: (run) => <NameCell run={run} style={choice.styleOf(run)} />,
    },
    ...choice.columns.map((field) => fieldColumn(field, choice.matching)),
    {
      key: "seen",
      title: t.seen,
      width: 70,
      numeric: true,
      value: (run) => run.updated,
      cell: (run) => <Age time={run.updated} />,
    },
  ];
}

function ColumnPicker({ choice: { fields, columns } }: { choice: Choice }) {
  const [words, setWords] = useState("");
  function toggle(changed: Field, checked: boolean) {
    const kept = fields.filter((field) => (field === changed ? checked : columns.includes(field)));
    setParams({ cols: kept.length ? kept.map(({ key }) => key) : "none" });
  }
  return (
    <div class="stack runs-picker">
      <SearchField label={t.filterColumns} value={words} onInput={setWords} />
      <div>
        {fields
          .filter(({ key }) => hasWords(key, words))
          .sort((a, b) => Number(a.kind === "best") - Number(b.kind === "best"))
          .slice(0, MOST_LISTED_COLUMNS)
          .map((field) => (
            <Checkbox
              key={field.key}
              checked={columns.includes(field)}
              onChange={(checked) => toggle(field, checked)}
            >
              <span class="clip grow">{field.title}</span>
              <span class="muted">{t.kinds[field.kind]}</span>
            </Checkbox>
          ))}
      </div>
      <Button onClick={() => setParams({ cols: "" })}>{t.defaultColumns}</Button>
    </div>
  );
}

function formatRange([, low, high]: Brush): string {
  if (low === -Number.MAX_VALUE) return `≤ ${formatValue(high)}`;
  if (high === Number.MAX_VALUE) return `≥ ${formatValue(low)}`;
  return low === high ? formatValue(low) : `${formatValue(low)} – ${formatValue(high)}`;
}

function BrushChip({ brush }: { brush: Brush }) {
  const [key] = brush;
  const text = `${`${key}`.replace(/^\w+:/, "")}: ${formatRange(brush)}`;
  return (
    <Button icon="close" title={t.dropFilter(text)} pressed onClick={() => setBrush(key)}>
      {text}
    </Button>
  );
}

/** `hovered` is the name of the run under the pointer, for the plots to bring forward. */
export function RunsTable({ choice, hovered }: { choice: Choice; hovered: Signal<string | undefined> }) {
  const groups = choice.fields.filter(({ kind }) => kind === "hparam" || kind === "note");
  const pane = useRef<HTMLElement>(null);
  const { width } = useSize(pane);
  return (
    <section ref={pane} class="pane" aria-label={t.runs}>
      <div class="toolbar">
        <SearchField
          primary
          label={t.filterRuns}
          value={param("filter")}
          onInput={(filter) => setParams({ filter }, "replace")}
        />
        <Popover button={{ icon: "columns", title: t.columns }}>
          {() => <ColumnPicker choice={choice} />}
        </Popover>
        <CollapseButton />
      </div>
      {choice.brushes.length > 0 && (
        <div class="toolbar">
          {choice.brushes.map((brush) => (
            <BrushChip key={brush[0]} brush={brush} />
          ))}
        </div>
      )}
      {choice.matching.length ? (
        <Table
          label={t.runs}
          columns={endingWhole(columnsOf(choice, width), width)}
          rows={choice.matching}
          rowKey={({ id }) => id}
          sort={{ key: param("sort") || (choice.group?.key ?? "run"), descending: !!param("desc") }}
          onSort={({ key, descending }) => setParams({ sort: key, desc: descending }, "replace")}
          onHover={(run) => {
            hovered.value = run && nameOf(run.id);
          }}
        />
      ) : (
        <Empty icon="search" title={t.noMatch}>
          {t.noMatchHint}
        </Empty>
      )}
      <div class="toolbar runs-foot">
        <Select
          label={t.groupBy}
          value={choice.group?.key ?? ""}
          options={[
            { value: "", label: t.nothing },
            ...groups.map(({ key, title }) => ({ value: key, label: title })),
          ]}
          onChange={(group) => setParams({ group, sort: "", desc: "" })}
        />
        <span class="grow" />
        <span class="muted">{t.shownOf(choice.shown.length, choice.runs.length)}</span>
      </div>
    </section>
  );
}
