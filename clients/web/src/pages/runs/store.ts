/** The server's runs, followed as they change. docs/api/runs.md has the shapes. */
import { useEffect, useRef, useState } from "preact/hooks";
import { getJson } from "@/core/api";
import { formatTime, type WireNumber } from "@/core/format";
import { type Resource, useResource } from "@/core/resource";
import { href, listParam, type Params, param } from "@/core/router";
import { shortNames } from "./names";
import { t } from "./strings";

export const DASHBOARD = "v1/mindinsight/datavisual";

export interface Extreme {
  step: number;
  value: number;
}

export interface LastValue {
  count: number;
  strands: number;
  superseded: number;
  first_step: number;
  last_step: number;
  min: Extreme | null;
  max: Extreme | null;
  step: number;
  value: WireNumber;
  nonfinite: number;
  first_nonfinite: number | null;
  edition: number;
}

export type TagKind =
  | "image"
  | "audio"
  | "pr_curve"
  | "histogram"
  | "tensor"
  | "text"
  | "loss_landscape"
  | "graph"
  | "optimized_graph";

/** Of a run that is one attempt of a watched job. */
export interface WatchedJob {
  id: string;
  name: string | null;
  began: number;
  attempt: number;
  attempts: number;
  norms: boolean;
  findings: { step: number; level: "error" | "warning"; headline: string }[];
}

export interface Run {
  id: string;
  title: string | null;
  revision: number;
  created: number;
  updated: number;
  loaded: boolean;
  damage: { file: string; offset: number; reason: string }[];
  skipped: { what: string; count: number }[];
  scalars: Record<string, LastValue>;
  tags: Record<TagKind, string[]>;
  hparams: Record<string, unknown>;
  metrics: Record<string, unknown>;
  has_lineage: boolean;
  has_pipeline: boolean;
  tag: number;
  remark: string;
  dumps: string[];
  profile: { dir: string; type: string } | null;
  job?: WatchedJob;
}

export interface RunList {
  revision: number;
  name: string;
  folders: { id: string; path: string }[];
  left_out: { id: string; reason: string }[];
  listed: boolean;
  bytes_read: number;
  bytes_total: number;
  ids: string[];
  runs: Run[];
}

const FOLLOWING_MS = 400;
const UNFOCUSED_MS = 1500;

/** A tag may be called "constructor". */
export const own = <T>(record: Record<string, T>, key: string): T | undefined =>
  Object.hasOwn(record, key) ? record[key] : undefined;

const JOB_PREFIX = "job:";
const givenNames = new Map<string, string>();
let labels = new Map<string, string>();

export const runOfJob = (id: string, attempt: number, norms = false): string =>
  `${JOB_PREFIX}${id}:${attempt}${norms ? ":norms" : ""}`;

export const nameOf = (id: string): string => givenNames.get(id) ?? (id.slice(2) || "./");
/** For a table or a legend, where a long name keeps only what tells it from the others. */
export const labelOf = (id: string): string => labels.get(nameOf(id)) ?? nameOf(id);
export const linkTo = (id: string): string => href(["run"], { id });
export const isLoaded = (list: RunList): boolean => list.listed && list.bytes_read >= list.bytes_total;

const styles = new Map<string, number>();

/** A run keeps its colour for as long as the tab lives. */
export const styleOf = (id: string): number => styles.get(id) ?? 0;

/** A browser has six connections for all its tabs, so only the tab in use holds one open. */
async function nextChange(abort: AbortSignal, asked: Params, after: number): Promise<RunList> {
  const blurred = new AbortController();
  const giveUp = () => blurred.abort();
  addEventListener("blur", giveUp);
  abort.addEventListener("abort", giveUp);
  try {
    if (document.hasFocus()) return await getJson("api/v1/runs", { ...asked, after }, blurred.signal);
  } catch (error) {
    if (!blurred.signal.aborted) throw error;
  } finally {
    removeEventListener("blur", giveUp);
    abort.removeEventListener("abort", giveUp);
  }
  return getJson("api/v1/runs", { ...asked, after: after - 1 }, abort);
}

const ID_LETTERS = 6;

function nameRuns(runs: readonly Run[]): void {
  const holders = new Map<string | null, number>();
  for (const { title } of runs) holders.set(title, (holders.get(title) ?? 0) + 1);
  for (const { id, job, title } of runs) {
    const own = id.slice(id.lastIndexOf("/") + 1).slice(0, ID_LETTERS);
    if (job)
      givenNames.set(
        id,
        t.jobRun(job.name ?? job.id, formatTime(job.began), job.attempts > 1 && job.attempt),
      );
    else if (title) givenNames.set(id, holders.get(title) === 1 ? title : `${title} ${own}`);
  }
  labels = shortNames(runs.filter(({ job }) => !job).map(({ id }) => nameOf(id)));
}

async function loadRuns(asked: Params, abort: AbortSignal, previous: RunList | undefined): Promise<RunList> {
  const list = await (previous
    ? nextChange(abort, asked, previous.revision)
    : getJson<RunList>("api/v1/runs", asked, abort));
  if (list.revision === previous?.revision) return previous;
  const known = new Map([...(previous?.runs ?? []), ...list.runs].map((run) => [run.id, run]));
  const runs = list.ids.flatMap((id) => known.get(id) ?? []);
  nameRuns(runs);
  for (const id of list.ids) if (!styles.has(id)) styles.set(id, styles.size);
  return { ...list, runs };
}

export const isLive = (): boolean => !param("still");

/** The server makes runs of its newest jobs, and of those that are named here or in the address. */
export function useRuns(only?: readonly string[]): Resource<RunList> {
  const include = only ?? [...listParam("sel"), param("id")].filter((id) => id.startsWith(JOB_PREFIX));
  const asked = { include, jobs: only && "false" };
  const live = isLive();
  const pace = (list: RunList) =>
    live || !isLoaded(list) ? (document.hasFocus() ? FOLLOWING_MS : UNFOCUSED_MS) : 0;
  return useResource((abort, previous) => loadRuns(asked, abort, previous), [live, include.join()], pace);
}

/**
 * A resource that loads again when `revision` changes, but only after the load before: a busy run cannot
 * starve it. While it is not `wanted` it loads nothing, and keeps what it has.
 */
export function useGrowing<T>(
  load: (abort: AbortSignal) => Promise<T>,
  inputs: readonly unknown[],
  revision: unknown,
  wanted = true,
): Resource<T | undefined> {
  const [taken, take] = useState(revision);
  const asked = useRef<readonly unknown[]>([false, taken, ...inputs]);
  if (wanted) asked.current = [true, taken, ...inputs];
  const resource = useResource(async (abort) => (asked.current[0] ? load(abort) : undefined), asked.current);
  useEffect(() => {
    if (!resource.loading) take(revision);
  }, [resource.loading, revision]);
  return resource;
}
