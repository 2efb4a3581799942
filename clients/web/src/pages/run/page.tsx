/** `#/run?id=&tab=`, and what each tab keeps there. */
import "./run.css";
import type { ComponentChildren, ComponentType } from "preact";
import { href, navigate, param } from "@/core/router";
import { Charts } from "@/pages/runs/charts";
import { WithRuns } from "@/pages/runs/frame";
import { nameOf, type Run, styleOf } from "@/pages/runs/store";
import { t as runsWords } from "@/pages/runs/strings";
import { Select } from "@/ui/controls";
import { Icon, type IconName } from "@/ui/icon";
import { Popover } from "@/ui/overlays";
import { Banner, Empty } from "@/ui/states";
import { Tabs } from "@/ui/tabs";
import { Details } from "./details";
import { Graph } from "./graph";
import { Histograms } from "./histograms";
import { Landscape } from "./landscape";
import { Images, Sounds } from "./media";
import { Pipeline } from "./pipeline";
import { PrCurves } from "./precision";
import { t } from "./strings";
import { Tensors } from "./tensors";
import { Texts } from "./texts";

interface Tab {
  key: keyof typeof t.tabs;
  icon: IconName;
  View: ComponentType<{ run: Run }>;
  has(run: Run): unknown;
  /** It has a tab only where there is something to see. */
  isRare?: boolean;
}

const Scalars = ({ run }: { run: Run }) => <Charts runs={[run]} styleOf={({ id }) => styleOf(id)} />;

const TABS: [Tab, ...Tab[]] = [
  { key: "scalars", icon: "chart", View: Scalars, has: (run) => Object.keys(run.scalars).length },
  { key: "histograms", icon: "chart", View: Histograms, has: ({ tags }) => tags.histogram.length },
  { key: "images", icon: "image", View: Images, has: ({ tags }) => tags.image.length },
  { key: "audio", icon: "play", View: Sounds, has: ({ tags }) => tags.audio.length, isRare: true },
  { key: "pr", icon: "chart", View: PrCurves, has: ({ tags }) => tags.pr_curve.length, isRare: true },
  { key: "tensors", icon: "grid", View: Tensors, has: ({ tags }) => tags.tensor.length },
  { key: "text", icon: "info", View: Texts, has: ({ tags }) => tags.text.length },
  { key: "graph", icon: "graph", View: Graph, has: ({ tags }) => tags.graph.length },
  { key: "pipeline", icon: "graph", View: Pipeline, has: (run) => run.has_pipeline },
  { key: "landscape", icon: "target", View: Landscape, has: ({ tags }) => tags.loss_landscape.length },
];

function Heading({ run, runs, children }: { run: Run; runs: readonly Run[]; children: ComponentChildren }) {
  return (
    <div class="toolbar">
      <Select
        hideLabel
        ofNames
        label={t.run}
        value={run.id}
        options={runs.map(({ id }) => ({ value: id, label: nameOf(id) }))}
        onChange={(id) => navigate(href(["run"], { id, tab: param("tab") }))}
      />
      {children}
      <span class="grow clip muted">{run.remark}</span>
      {run.dumps.slice(0, 3).map((dump) => (
        <a key={dump} class="button" href={href(["debug"], { dump })}>
          <Icon name="play" />
          {t.openDump(dump.split("/").at(-1) || nameOf(dump))}
        </a>
      ))}
      {run.profile && (
        <a class="button" href={href(["profile"], { run: run.id })}>
          {t.profile}
        </a>
      )}
      <Popover button={{ icon: "info", children: t.details }}>
        {(close) => <Details run={run} onSaved={close} />}
      </Popover>
    </div>
  );
}

function RunView({ runs }: { runs: readonly Run[] }) {
  const run = runs.find(({ id }) => id === param("id"));
  if (!run) {
    return (
      <Empty icon="folder" title={t.noSuchRun(nameOf(param("id")))}>
        {t.noSuchRunHint}
        <a href={href(["runs"])}>{t.allRuns}</a>
      </Empty>
    );
  }
  const tab = TABS.find(({ key }) => key === param("tab")) ?? TABS.find(({ has }) => has(run)) ?? TABS[0];
  const [fault] = run.damage;
  return (
    <>
      <Heading run={run} runs={runs}>
        <Tabs
          label={t.views}
          value={tab.key}
          options={TABS.filter((each) => !each.isRare || each === tab || each.has(run)).map(
            ({ key, has }) => ({
              value: key,
              label: t.tabs[key][0],
              disabled: !has(run) && t.nothingLogged,
            }),
          )}
          onChange={(key) => navigate(href(["run"], { id: run.id, tab: key }))}
        />
      </Heading>
      {tab.has(run) ? (
        <tab.View key={run.id} run={run} />
      ) : (
        <Empty icon={tab.icon} title={t.nothingLogged}>
          {t.tabs[tab.key][1]}
        </Empty>
      )}
      {run.skipped.length > 0 && (
        <Banner tone="accent">
          {t.skipped(run.skipped.map(({ what, count }) => (count > 1 ? `${what} (${count})` : what)))}
        </Banner>
      )}
      {fault && <Banner tone="warning">{runsWords.damage(fault.file, fault.offset, fault.reason)}</Banner>}
    </>
  );
}

export default function RunPage() {
  return <WithRuns within={param("id")}>{(runs) => <RunView runs={runs} />}</WithRuns>;
}
