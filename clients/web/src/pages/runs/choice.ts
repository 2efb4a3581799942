/** Which runs the user is looking at. It lives in the address, and follows from Runs to Lineage and back. */
import { useLayoutEffect, useMemo } from "preact/hooks";
import { listParam, param, route, setParams } from "@/core/router";
import { chosenFields, type Field, fieldsOf, formatValue, type Value } from "./fields";
import { filterOf } from "./filter";
import { type Run, styleOf } from "./store";

/** Keeps the runs whose value lies between the two ends, which are both numbers or both text. */
export type Brush = readonly [key: string, low: number | string, high: number | string];

export interface Choice {
  runs: readonly Run[];
  fields: Field[];
  columns: Field[];
  group: Field | undefined;
  brushes: Brush[];
  /** Those that the filter lets through; those that the brushes do too; and the ticked ones of these. */
  named: Run[];
  matching: Run[];
  shown: Run[];
  styleOf(run: Run): number;
}

const NONE = "none";
const SHARED = ["sel", "hide", "filter", "brush", "cols", "group"];

function parseBrush(text: string): Brush[] {
  try {
    const brush: unknown = JSON.parse(text);
    return Array.isArray(brush) && brush.length === 3 ? [brush as unknown as Brush] : [];
  } catch {
    return [];
  }
}

export function setBrush(key: string, ends?: readonly [Brush[1], Brush[2]]): void {
  const others = listParam("brush").filter((text) => parseBrush(text)[0]?.[0] !== key);
  setParams({ brush: ends ? [...others, JSON.stringify([key, ...ends])] : others });
}

function isWithin(value: Value, [, low, high]: Brush): boolean {
  const comparable = typeof low === "string" && value !== undefined ? formatValue(value) : value;
  return comparable !== undefined && comparable >= low && comparable <= high;
}

/** Watched jobs may be of any project, so they begin unticked where the log folder has runs of its own. */
let hasFolders = false;
const beginsTicked = ({ job }: Run) => !job || !hasFolders;

export function isTicked(run: Run): boolean {
  const ids = listParam("sel");
  return ids.length ? ids.includes(run.id) : beginsTicked(run) && !listParam("hide").includes(run.id);
}

/** The address names those that the user picked out, so a new run is shown unless all were unticked first. */
export function setTicked({ runs }: Choice, changed: readonly Run[], ticked: boolean): void {
  const on = new Set(runs.filter((run) => (changed.includes(run) ? ticked : isTicked(run))));
  const hidden = runs.filter((run) => beginsTicked(run) && !on.has(run)).map(({ id }) => id);
  if (on.size && [...on].every(beginsTicked) && (!hidden.length || !param("sel")))
    setParams({ sel: "", hide: hidden });
  else setParams({ sel: on.size ? [...on].map(({ id }) => id) : NONE, hide: "" });
}

function choose(runs: readonly Run[]): Choice {
  hasFolders = runs.some(({ job }) => !job);
  const fields = fieldsOf(runs);
  const fieldAt = (wanted: string) => fields.find(({ key }) => key === wanted);
  const group = fieldAt(param("group"));
  const groups = [...new Set(runs.map((run) => group?.of(run)))];
  const brushes = listParam("brush").flatMap(parseBrush);
  const named = runs.filter(filterOf(param("filter"), fields));
  const columns = chosenFields(fields, named.length > 1 ? named : runs);
  const matching = brushes.reduce((left, brush) => {
    const field = fieldAt(brush[0]);
    return left.filter((run) => isWithin(field?.of(run), brush));
  }, named);
  return {
    runs,
    fields,
    columns: group ? [group, ...columns.filter((field) => field !== group)] : columns,
    group,
    brushes,
    named,
    matching,
    shown: matching.filter(isTicked),
    styleOf: (run) => (group ? Math.max(0, groups.indexOf(group.of(run))) : styleOf(run.id)),
  };
}

const describe = () => JSON.stringify(Object.fromEntries(SHARED.map((name) => [name, listParam(name)])));
const leftWith = new Map<string, string>();
let latest: string | undefined;

export function useChoice(runs: readonly Run[]): Choice {
  const page = route.value.path[0] ?? "runs";
  const now = describe();
  // An address that says something new is obeyed. One that is as it was left takes over the other page's.
  useLayoutEffect(() => {
    const isUnchanged = leftWith.has(page)
      ? leftWith.get(page) === now
      : SHARED.every((name) => !param(name));
    if (latest && isUnchanged) setParams(JSON.parse(latest), "replace");
  }, []);
  useLayoutEffect(() => {
    if (page !== "runs" && page !== "lineage") return;
    latest = describe();
    leftWith.set(page, latest);
  }, [now]);
  return useMemo(() => choose(runs), [runs, now]);
}
