/** Fetches one tag's curves, and afterwards only what they have gained. */
import { getJson } from "@/core/api";
import type { Curve } from "@/views/chart/curve";
import type { Range } from "@/views/chart/scale";
import { own, type Run } from "./store";

export type Axis = "step" | "relative" | "time" | "index";

export interface CurveQuery {
  tag: string;
  x: Axis;
  /** Instead of `x`. */
  x_tag?: string;
  range: Range | undefined;
  smooth: number;
  width: number;
}

const LISTS = [
  "x",
  "x_last",
  "first",
  "last",
  "min",
  "max",
  "smoothed",
  "nonfinite",
  "fault",
  "fault_x",
] as const;

type Lists = Omit<Curve, "label" | "style"> & {
  total: number;
  faults: [index: number, x: number, value: string][];
};

export type Buckets = Lists & {
  run: string;
  edition: number;
  others: (Lists & { strand: number; strands: number; superseded: boolean })[];
};

interface Known {
  buckets: Buckets;
  /** The points that the whole curve had when it was asked for. */
  count: number;
  /** What the tag of its axis was then. */
  axis: string;
}

const RUNS_PER_REQUEST = 25;
/** Buckets are added at the end until there are this many times the width; then all are made again. */
const MOST_GROWTH = 1.25;

/** As lists like the others, so that a curve's new buckets can be added to all alike. */
function spreadFaults(lists: Lists): void {
  const faults = new Map(lists.faults.map(([index, ...rest]) => [index, rest]));
  lists.fault_x = lists.x.map((_, index) => faults.get(index)?.[0] ?? null);
  lists.fault = lists.x.map((_, index) => faults.get(index)?.[1] ?? null);
}

/** It changes whenever the tag does. */
export function revisionOf(run: Run, tag: string | undefined): string {
  const last = tag === undefined ? undefined : own(run.scalars, tag);
  return `${last?.edition}:${last?.count}`;
}

async function fetchBuckets(query: CurveQuery, runs: readonly Run[], abort: AbortSignal): Promise<Buckets[]> {
  const { range, ...rest } = query;
  const [from, to] = (range ?? []).map((end) => (Number.isFinite(end) ? end : undefined));
  const requests = [];
  for (let at = 0; at < runs.length; at += RUNS_PER_REQUEST) {
    const run = runs.slice(at, at + RUNS_PER_REQUEST).map(({ id }) => id);
    requests.push(getJson<{ curves: Buckets[] }>("api/v1/runs/curves", { ...rest, from, to, run }, abort));
  }
  const found = (await Promise.all(requests)).flatMap(({ curves }) => curves);
  for (const buckets of found) [buckets, ...buckets.others].forEach(spreadFaults);
  return found;
}

export class CurveCache {
  private readonly known = new Map<string, Known>();

  constructor(private readonly query: CurveQuery) {}

  /** The query for a curve's new points, or undefined if it must be fetched whole. */
  private tailOf(run: Run): CurveQuery | undefined {
    const { query } = this;
    const [known, now] = [this.known.get(run.id), own(run.scalars, query.tag)];
    const last = known?.buckets.x_last?.at(-1);
    const to = query.range?.[1] ?? Infinity;
    const isByStep = query.x === "step" && !query.x_tag;
    if (!known || !now || last === undefined || !isByStep || now.edition !== known.buckets.edition)
      return undefined;
    const width = Math.ceil((now.count - known.count) / Math.max(1, known.buckets.total / query.width));
    const fits = width > 0 && last + 1 <= to && known.buckets.x.length + width <= MOST_GROWTH * query.width;
    return fits ? { ...query, range: [last + 1, to], width } : undefined;
  }

  private isCurrent(run: Run): boolean {
    const [known, now] = [this.known.get(run.id), own(run.scalars, this.query.tag)];
    return (
      known?.count === now?.count &&
      known?.buckets.edition === now?.edition &&
      known?.axis === revisionOf(run, this.query.x_tag)
    );
  }

  private async update(
    runs: readonly Run[],
    tail: CurveQuery | undefined,
    abort: AbortSignal,
  ): Promise<void> {
    for (const buckets of await fetchBuckets(tail ?? this.query, runs, abort)) {
      abort.throwIfAborted();
      const run = runs.find(({ id }) => id === buckets.run);
      if (!run) continue;
      const before = tail && this.known.get(buckets.run)?.buckets;
      if (before) {
        for (const key of LISTS)
          Object.assign(buckets, before[key] && { [key]: [before[key], buckets[key]].flat() });
        buckets.total += before.total;
        buckets.edition = before.edition;
        buckets.others = before.others;
      }
      this.known.set(buckets.run, {
        buckets,
        count: own(run.scalars, this.query.tag)?.count ?? 0,
        axis: revisionOf(run, this.query.x_tag),
      });
    }
  }

  /** By run. */
  async load(runs: readonly Run[], abort: AbortSignal): Promise<Map<string, Buckets>> {
    const stale = runs.filter((run) => !this.isCurrent(run)).map((run) => ({ run, tail: this.tailOf(run) }));
    await Promise.all([
      this.update(
        stale.flatMap(({ run, tail }) => (tail ? [] : run)),
        undefined,
        abort,
      ),
      ...stale.map(({ run, tail }) => tail && this.update([run], tail, abort)),
    ]);
    return new Map([...this.known].map(([id, { buckets }]) => [id, buckets]));
  }
}
