/** A chart for each scalar tag of some runs. They share a cursor and a zoom. */
import { type Signal, useSignal } from "@preact/signals";
import { useMemo } from "preact/hooks";
import { urlOf } from "@/core/api";
import { useCommands } from "@/core/commands";
import { download } from "@/core/download";
import { listParam, param, setParams } from "@/core/router";
import { Checkbox, CommandButton, Select } from "@/ui/controls";
import { Pane, Split } from "@/ui/panes";
import { Banner, Empty } from "@/ui/states";
import { ChartValues } from "@/views/chart/values";
import { type ChartsProps, type Chosen, CurveCard } from "./card";
import { Cards, matchingTags, TagFilter } from "./cards";
import { namesIn } from "./fields";
import { downloadChart } from "./picture";
import { isLive, own } from "./store";
import { t } from "./strings";
import { AXES, chartsOf, smoothParam, TAG_AXIS } from "./view";

const MOST_RUNS = 100;

function Options({ isPrimary, tags }: { isPrimary: boolean; tags: readonly string[] }) {
  const smooth = smoothParam();
  return (
    <div class="toolbar">
      <TagFilter primary={isPrimary} />
      <Select
        ofNames
        label={t.axis}
        value={param("x") || "step"}
        options={[
          ...AXES.map((value) => ({ value, label: t.axes[value] })),
          ...tags.map((tag) => ({ value: TAG_AXIS + tag, label: tag })),
        ]}
        onChange={(x) => setParams({ x, range: "", zoomed: "" })}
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

function Values({ chosen: { value: chosen } }: { chosen: Signal<Chosen | undefined> }) {
  const { label = "", tags = [], runs = [], curves = [], card } = chosen ?? {};
  const csv = {
    title: t.csvHint,
    run() {
      const strands = runs.some((run) => tags.some((tag) => (own(run.scalars, tag)?.strands ?? 0) > 1));
      download(urlOf("api/v1/runs/csv", { run: runs.map(({ id }) => id), tag: tags, strands }));
    },
  };
  const png = {
    title: t.pngHint,
    run() {
      const plot = card?.querySelector("canvas");
      if (plot) downloadChart(plot, label, curves);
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
      heading={<span class="clip">{t.valuesOf(label)}</span>}
      actions={actions}
      collapsible
    >
      {chosen && <ChartValues {...chosen} />}
    </Pane>
  );
}

export function Charts(props: ChartsProps) {
  const cursors = [
    useSignal<number | undefined>(undefined),
    useSignal<number | undefined>(undefined),
  ] as const;
  const chosen = useSignal<Chosen | undefined>(undefined);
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
  const charts = useMemo(() => chartsOf(all), [all, listParam("chart").join()]);
  const tags = [...new Set([...pins, ...leading, ...matching].map((tag) => charts.get(tag)?.[0] ?? tag))];
  const chosenTag = tags.find((tag) => tag === touched.value) ?? tags[0];
  const cards = (
    <Cards tags={tags}>
      {(tag) => (
        <CurveCard
          key={tag}
          {...props}
          {...{ cursors, chosen }}
          tags={charts.get(tag) ?? [tag]}
          allTags={all}
          runs={runs.drawn}
          isChosen={tag === chosenTag}
          onChoose={() => {
            touched.value = tag;
          }}
        />
      )}
    </Cards>
  );
  return (
    <div class="fill">
      <Options isPrimary={!props.hovered} tags={all} />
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
          <Values chosen={chosen} />
        </Split>
      ) : (
        cards
      )}
    </div>
  );
}
