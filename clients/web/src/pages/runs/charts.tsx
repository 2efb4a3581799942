/** A chart for each scalar tag of some runs. They share a cursor and a zoom. */
import { type ReadonlySignal, type Signal, useSignal } from "@preact/signals";
import { useEffect, useMemo, useRef } from "preact/hooks";
import { serverEpoch, urlOf } from "@/core/api";
import { useCommands } from "@/core/commands";
import { download } from "@/core/download";
import { clamp } from "@/core/format";
import { listParam, numberParam, param, setParams } from "@/core/router";
import { Button, Checkbox, CommandButton, Select } from "@/ui/controls";
import { useInSight, useSize } from "@/ui/measure";
import { Pane, Split } from "@/ui/panes";
import { Banner, Empty, Failure, Progress } from "@/ui/states";
import { Chart, type Mark } from "@/views/chart/chart";
import type { Curve } from "@/views/chart/curve";
import type { Range } from "@/views/chart/scale";
import { ChartValues } from "@/views/chart/values";
import { Cards, matchingTags, TagFilter } from "./cards";
import { type Axis, CurveCache } from "./curves";
import { namesIn } from "./fields";
import { downloadChart } from "./picture";
import { isLive, nameOf, own, type Run, useGrowing } from "./store";
import { t } from "./strings";

const MOST_RUNS = 100;
const MOST_BUCKETS = 30_000; // of all the curves in a chart
const WIDTH_STEP = 100;
const MOST_SMOOTHING = 0.999;
const AXES: Axis[] = ["step", "relative", "time"];

const axisParam = (): Axis => AXES.find((axis) => axis === param("x")) ?? "step";
const smoothParam = (): number => clamp(numberParam("smooth", 0), 0, MOST_SMOOTHING);

function rangeParam(): Range | undefined {
  const [low = NaN, high = NaN] = param("range").split(",").map(Number.parseFloat);
  return low < high && Number.isFinite(high - low) ? [low, high] : undefined;
}

const marksOf = ({ id, job }: Run): Mark[] =>
  (job?.findings ?? []).map(({ step, level, headline }) => ({
    step,
    tone: level === "error" ? "danger" : "warning",
    text: t.mark(nameOf(id), step, headline),
  }));

/** The chart that the table of values is about. */
interface Active {
  tag: string;
  curves: readonly Curve[];
  ids: string[];
  card: HTMLElement | null;
}

interface ChartsProps {
  runs: readonly Run[];
  styleOf(run: Run): number;
  hovered?: ReadonlySignal<string | undefined>;
}

interface CardProps extends ChartsProps {
  tag: string;
  isActive: boolean;
  onActivate(): void;
  active: Signal<Active | undefined>;
  cursor: Signal<number | undefined>;
}

function CurveCard({ tag, styleOf, hovered, isActive, onActivate, active, cursor, ...props }: CardProps) {
  const card = useRef<HTMLDivElement>(null);
  const runs = props.runs.filter((run) => own(run.scalars, tag));
  const ids = runs.map(({ id }) => id);
  const pixels = WIDTH_STEP * Math.ceil(useSize(card).width / WIDTH_STEP);
  const width = Math.min(pixels, Math.ceil(MOST_BUCKETS / runs.length));
  const query = { tag, x: axisParam(), range: rangeParam(), smooth: smoothParam(), width };
  const cache = useMemo(() => new CurveCache(query), [JSON.stringify(query), serverEpoch.value]);
  const revision = runs.map(({ scalars }) => `${scalars[tag]?.edition}:${scalars[tag]?.count}`).join();
  const wanted = useInSight(card) && width > 0;
  const loaded = useGrowing((abort) => cache.load(runs, abort), [cache, ids.join("\n")], revision, wanted);
  const curves = useMemo(
    () =>
      runs.flatMap((run) => {
        const buckets = loaded.data?.get(run.id);
        return buckets ? { ...buckets, label: nameOf(run.id), style: styleOf(run) } : [];
      }),
    [loaded.data, runs.map((run) => run.id + styleOf(run)).join("\n")],
  );
  useEffect(() => {
    if (isActive) active.value = { tag, curves, ids, card: card.current };
  }, [isActive, curves]);

  const pins = listParam("pins");
  const togglePin = () =>
    setParams({ pins: pins.includes(tag) ? pins.filter((pin) => pin !== tag) : [...pins, tag] });
  return (
    <div
      ref={card}
      class="card runs-card"
      aria-busy={loaded.loading}
      onPointerEnter={onActivate}
      onFocusIn={onActivate}
    >
      {loaded.error ? (
        <Failure error={loaded.error} onRetry={loaded.reload} />
      ) : (
        <Chart
          label={tag}
          curves={curves}
          axis={query.x}
          log={!!param("log")}
          range={query.range}
          onRange={(range) => setParams({ range: range?.join() }, "replace")}
          outliers={{ shown: !!param("outliers"), onShow: (outliers) => setParams({ outliers }) }}
          cursor={cursor}
          marks={runs.flatMap(marksOf)}
          highlight={hovered?.value}
          actions={
            <Button
              kind="quiet"
              icon="pin"
              title={t.pin(tag)}
              pressed={pins.includes(tag)}
              onClick={togglePin}
            />
          }
        />
      )}
      {loaded.loading && <Progress />}
    </div>
  );
}

function Options({ isPrimary }: { isPrimary: boolean }) {
  const smooth = smoothParam();
  return (
    <div class="toolbar">
      <TagFilter primary={isPrimary} />
      <Select
        label={t.axis}
        value={axisParam()}
        options={AXES.map((value) => ({ value, label: t.axes[value] }))}
        onChange={(x) => setParams({ x, range: "" })}
      />
      <label class="field">
        <span class="muted">{t.smooth}</span>
        <input
          type="range"
          class="runs-smooth"
          min={0}
          max={3}
          step={0.1}
          value={-Math.log10(1 - smooth)}
          aria-valuetext={`${smooth}`}
          onInput={({ currentTarget }) =>
            setParams(
              { smooth: Number((1 - 10 ** -currentTarget.valueAsNumber).toFixed(4)) || "" },
              "replace",
            )
          }
        />
        <span class="runs-weight">{Number(smooth.toFixed(3))}</span>
      </label>
      <Checkbox checked={!!param("log")} onChange={(log) => setParams({ log })}>
        {t.log}
      </Checkbox>
      <Checkbox checked={isLive()} onChange={(live) => setParams({ still: !live })}>
        {t.live}
      </Checkbox>
    </div>
  );
}

function Values({ active: { value: active }, cursor }: Pick<CardProps, "active" | "cursor">) {
  const { tag = "", curves = [], ids, card } = active ?? {};
  const csv = { title: t.csvHint, run: () => download(urlOf("api/v1/runs/csv", { run: ids, tag })) };
  const png = {
    title: t.pngHint,
    run() {
      const plot = card?.querySelector("canvas");
      if (plot) downloadChart(plot, tag, curves);
    },
  };
  useCommands(t.charts, [csv, png]);
  const actions = (
    <>
      <CommandButton kind="quiet" icon="download" command={csv}>
        {t.csv}
      </CommandButton>
      <CommandButton kind="quiet" icon="image" command={png}>
        {t.png}
      </CommandButton>
    </>
  );
  return (
    <Pane
      label={t.values}
      heading={<span class="clip">{t.valuesOf(tag)}</span>}
      actions={actions}
      collapsible
    >
      <ChartValues label={tag} curves={curves} axis={axisParam()} cursor={cursor} />
    </Pane>
  );
}

export function Charts(props: ChartsProps) {
  const cursor = useSignal<number | undefined>(undefined);
  const active = useSignal<Active | undefined>(undefined);
  const touched = useSignal<string | undefined>(undefined);
  const runs = useMemo(() => {
    const charted = props.runs.filter(({ scalars }) => Object.keys(scalars).length);
    const newest = new Set(charted.toSorted((a, b) => b.created - a.created).slice(0, MOST_RUNS));
    return { drawn: charted.filter((run) => newest.has(run)), isCut: charted.length > MOST_RUNS };
  }, [props.runs]);
  const all = useMemo(() => namesIn(runs.drawn, "scalars"), [runs]);
  const pins = listParam("pins").filter((pin) => all.includes(pin));
  const matching = matchingTags(all);
  const leading = runs.drawn.some(({ job }) => job) ? matching.filter((tag) => tag === "loss") : [];
  const tags = [...new Set([...pins, ...leading, ...matching])];
  const activeTag = tags.find((tag) => tag === touched.value) ?? tags[0];
  const cards = (
    <Cards tags={tags}>
      {(tag) => (
        <CurveCard
          key={tag}
          {...props}
          {...{ tag, cursor, active }}
          runs={runs.drawn}
          isActive={tag === activeTag}
          onActivate={() => {
            touched.value = tag;
          }}
        />
      )}
    </Cards>
  );
  return (
    <div class="fill">
      <Options isPrimary={!props.hovered} />
      {runs.isCut && <Banner tone="accent">{t.mostShown(MOST_RUNS)}</Banner>}
      {!all.length ? (
        <Empty icon="chart" title={t.noCurves}>
          {t.chooseRuns}
        </Empty>
      ) : tags.length ? (
        <Split
          id={props.hovered ? "runs.values" : "run.values"}
          side="bottom"
          label={t.values}
          percent={props.hovered ? 30 : 16}
        >
          {cards}
          <Values active={active} cursor={cursor} />
        </Split>
      ) : (
        cards
      )}
    </div>
  );
}
