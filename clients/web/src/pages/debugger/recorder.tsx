/** The flight recorder's curves. */
import { useSignal } from "@preact/signals";
import { useMemo, useState } from "preact/hooks";
import { type Resource, useResource } from "@/core/resource";
import { Select } from "@/ui/controls";
import { Chart } from "@/views/chart/chart";
import type { Curve } from "@/views/chart/curve";
import { extentOf, type Range } from "@/views/chart/scale";
import { useDebugged } from "./context";
import { t } from "./strings";

interface Series {
  name: string;
  min: (number | null)[];
  max: (number | null)[];
  nonfinite: number[];
}

interface Recording {
  steps: number[];
  last_steps: number[];
  series: Series[];
}

export interface Recorder extends Resource<Recording> {
  range: Range | undefined;
  onRange(range: Range | undefined): void;
}

const BUCKETS = 300;
const RUNNING_REFRESH_MS = 1000;
const NORM = "grad_norm/";
const MOST_NORMS = 10;
/** Values that span more than this factor get a logarithmic axis. */
const WIDE_SPAN = 300;

export function useRecorder(): Recorder {
  const { session, rank, moment, get } = useDebugged();
  const [range, onRange] = useState<Range>();
  const [from, to] = range ? [Math.max(0, Math.floor(range[0])), Math.max(0, Math.ceil(range[1]))] : [];
  const isLive = session.source === "live";
  const running = isLive && session.state === "running";
  const recording = useResource(
    (abort) => get<Recording>("recorder", { from, to, width: BUCKETS }, abort),
    [rank, from, to, isLive ? moment : session.graph_revision, running, !session.ended],
    () => (running ? RUNNING_REFRESH_MS : 0),
  );
  return { ...recording, range, onRange };
}

function curveOf(
  { steps, last_steps }: Recording,
  { name, min, max, nonfinite }: Series,
  style: number,
): Curve {
  const last = min.map((low, index) => (low === null ? null : low / 2 + (max[index] ?? low) / 2));
  return { label: name.replace(NORM, ""), style, x: steps, x_last: last_steps, last, min, max, nonfinite };
}

/** That of the parameter at fault comes first, then those that met a NaN, then the largest. */
function mostTelling(norms: Series[], culprit: string | undefined): Series[] {
  const score = (series: Series) => [
    Number(series.name === NORM + culprit),
    Number(series.nonfinite.some(Boolean)),
    extentOf([series.max])?.[1] ?? 0,
  ];
  const scored = norms.map((series) => ({ series, score: score(series) }));
  scored.sort((a, b) => b.score.map((part, index) => part - (a.score[index] ?? 0)).find(Boolean) ?? 0);
  const kept = new Set(scored.slice(0, MOST_NORMS).map(({ series }) => series));
  return norms.filter((series) => kept.has(series));
}

function wantsLog(curves: Curve[]): boolean {
  const lists = curves.flatMap(({ min = [], max = [] }) => [min, max]);
  const [low = 1, high = 1] = extentOf(lists, true) ?? [];
  return high > WIDE_SPAN * low && !lists.some((list) => list.some((value) => Number(value) < 0));
}

export function RecorderCharts({
  recorder: { data, range, onRange },
  marker,
  culprit,
}: {
  recorder: Recorder;
  marker?: number;
  culprit?: string;
}) {
  const cursor = useSignal<number | undefined>(undefined);
  const [chosen, setChosen] = useState("loss");
  const others = data?.series.filter(({ name }) => !name.startsWith(NORM)) ?? [];
  const own = others.find(({ name }) => name === chosen) ?? others[0];
  const charts = useMemo(() => {
    const norms = data?.series.filter(({ name }) => name.startsWith(NORM)) ?? [];
    const normsLabel = norms.length > MOST_NORMS ? t.largestNorms(MOST_NORMS) : t.gradientNorms;
    const groups: [string, Series[]][] = [
      [own?.name ?? "", own ? [own] : []],
      [normsLabel, mostTelling(norms, culprit)],
    ];
    return groups.map(([label, group]) => {
      const curves = data ? group.map((series, style) => curveOf(data, series, style)) : [];
      return { label, curves, log: wantsLog(curves) };
    });
  }, [data, own, culprit]);
  const picker = others.length > 1 && (
    <Select
      hideLabel
      label={t.series}
      value={own?.name ?? ""}
      options={others.map(({ name }) => ({ value: name, label: name }))}
      onChange={setChosen}
    />
  );
  return (
    <section class="debug-recorder" aria-label={t.recorder}>
      {charts.map(
        (chart, index) =>
          chart.curves.length > 0 && (
            <Chart
              key={index}
              {...chart}
              {...{ range, onRange, cursor, marker }}
              highlight={culprit}
              actions={!index && picker}
            />
          ),
      )}
    </section>
  );
}
