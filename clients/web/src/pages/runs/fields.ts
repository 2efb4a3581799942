/** What can be said of each run: the table's columns, and the axes of the lineage plots. */
import { byName, formatExact } from "@/core/format";
import { listParam } from "@/core/router";
import { own, type Run } from "./store";
import { t } from "./strings";

export type Value = number | string | undefined;

export interface Field {
  /** As the address has it. */
  key: string;
  title: string;
  kind: "scalar" | "best" | "metric" | "hparam" | "note";
  of(run: Run): Value;
}

const MOST_DEFAULTS = { scalar: 2, best: 0, metric: 2, hparam: 6, note: 2 };

function plain(value: unknown): Value {
  if (value == null) return undefined;
  if (typeof value === "string") return /^(NaN|-?Infinity)$/.test(value) ? Number(value) : value;
  return typeof value === "number" ? value : JSON.stringify(value);
}

export const formatValue = (value: Value): string => (typeof value === "string" ? value : formatExact(value));

const rank = (name: string) => [/loss/i, /acc/i, /(?:)/].findIndex((pattern) => pattern.test(name));

/** Losses first, since they are what people came for. */
export const byInterest = (a: string, b: string): number => rank(a) - rank(b) || byName(a, b);

/** A scalar that no run logged twice, such as a result for `add_hparams`, comes after the curves. */
export function namesIn(runs: readonly Run[], part: "scalars" | "metrics" | "hparams"): string[] {
  const names = [...new Set(runs.flatMap((run) => Object.keys(run[part])))];
  if (part !== "scalars") return names.sort(part === "hparams" ? byName : byInterest);
  const curves = new Set(
    runs.flatMap(({ scalars }) => Object.keys(scalars).filter((name) => scalars[name]?.count !== 1)),
  );
  return names.sort((a, b) => Number(curves.has(b)) - Number(curves.has(a)) || byInterest(a, b));
}

const RISES =
  /acc|auc|f1|(?<![a-z])m?ap(?![a-z])|precision|recall|reward|return|score|bleu|rouge|iou|dice|psnr|ssim|r2/i;

/** Which end is the best is known by the name, so the other end is offered too. */
function extremesOf(tag: string): Field[] {
  const rises = RISES.test(tag) && !/loss|err/i.test(tag);
  const ends = rises ? (["max", "min"] as const) : (["min", "max"] as const);
  return ends.flatMap((end, index) =>
    (["value", "step"] as const).map((part): Field => {
      const title = `${index ? end : "best"}${part === "step" ? "_step" : ""}(${tag})`;
      return { key: `best:${title}`, title, kind: "best", of: (run) => own(run.scalars, tag)?.[end]?.[part] };
    }),
  );
}

export function fieldsOf(runs: readonly Run[]): Field[] {
  const group = (kind: Field["kind"], names: string[], read: (run: Run, name: string) => unknown) =>
    names.map(
      (title): Field => ({ key: `${kind}:${title}`, title, kind, of: (run) => plain(read(run, title)) }),
    );
  return [
    ...group("scalar", namesIn(runs, "scalars"), (run, name) => own(run.scalars, name)?.value).flatMap(
      (field) => [field, ...extremesOf(field.title)],
    ),
    ...group("metric", namesIn(runs, "metrics"), (run, name) => own(run.metrics, name)),
    ...group("hparam", namesIn(runs, "hparams"), (run, name) => own(run.hparams, name)),
    { key: "note:tag", title: t.tag, kind: "note", of: (run) => run.tag || undefined },
    { key: "note:remark", title: t.remark, kind: "note", of: (run) => run.remark || undefined },
  ];
}

function isTelling({ kind, of }: Field, runs: readonly Run[]): boolean {
  const values = new Set(runs.map(of));
  values.delete(undefined);
  return values.size > (kind === "hparam" ? 1 : 0);
}

/** Those that the address names, or else a few that most runs have and that tell the runs apart. */
export function chosenFields(fields: readonly Field[], runs: readonly Run[]): Field[] {
  const keys = listParam("cols");
  if (keys.length) return fields.filter(({ key }) => keys.includes(key));
  const room = { ...MOST_DEFAULTS };
  const offered = fields.filter(({ kind }) => room[kind]);
  const holders = new Map(
    offered.map((field) => [field, runs.filter((run) => field.of(run) !== undefined).length]),
  );
  const widest = offered.sort((a, b) => (holders.get(b) ?? 0) - (holders.get(a) ?? 0));
  // An accuracy beside a loss says more than a second loss.
  const leading = ["scalar", "metric"].flatMap((kind) =>
    [0, 1].flatMap(
      (wanted) => widest.find((field) => field.kind === kind && rank(field.title) === wanted) ?? [],
    ),
  );
  const chosen = [...new Set([...leading, ...widest])].filter(
    (field) => room[field.kind] > 0 && isTelling(field, runs) && room[field.kind]--,
  );
  return fields.filter((field) => chosen.includes(field));
}

/** Whether the text holds each of the words, in any case. */
export const hasWords = (text: string, words: string): boolean =>
  words
    .toLowerCase()
    .split(" ")
    .every((word) => text.toLowerCase().includes(word));
