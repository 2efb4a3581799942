/** The panes, and how they lie. */
import { useState } from "preact/hooks";
import { useResource } from "@/core/resource";
import { Select } from "@/ui/controls";
import { CollapseButton, Split } from "@/ui/panes";
import { Empty, Failure } from "@/ui/states";
import { useGraphModel } from "@/views/graph/model";
import { GraphView } from "@/views/graph/view";
import type { Finding, Trace } from "./api";
import { ComparisonBanner, useComparison } from "./compare";
import { select, useDebugged } from "./context";
import { FindingCard, shownFinding } from "./finding";
import { useFollowing } from "./follow";
import { sessionGraph } from "./graph";
import { HitList } from "./hits";
import { NodePane } from "./node";
import { Nodes } from "./nodes";
import { RanksPane, showsRanks } from "./ranks/pane";
import { RecorderCharts, useRecorder } from "./recorder";
import { t } from "./strings";
import { TensorPane } from "./tensor";
import { showsVariables, VariablesPane } from "./variables/pane";
import { Watchpoints } from "./watchpoints";

const NONE: Finding[] = [];

const isAlarm = ({ level }: Finding) => level !== "note";

function Inspector({ finding }: { finding: Finding | undefined }) {
  const debugged = useDebugged();
  const { session, rank, graph, graphs, node, moment } = debugged;
  const model = useGraphModel(
    () => sessionGraph(debugged),
    [rank, graph],
    node,
    `${moment}/${session.hit_count}`,
  );
  const [traced, setTraced] = useState<{ at: string; trace: Trace }>();
  const at = `${moment}/${rank}/${graph}`;
  const trace = traced?.at === at ? traced.trace : undefined;
  const isPresent = session.source === "live" || finding?.step === session.step;
  const culprit = isPresent && finding?.rank === rank && finding.graph_name === graph && finding.node_name;
  const flagged = [...(culprit ? [culprit] : []), ...(trace?.path.map(({ name }) => name) ?? [])];
  const picker = graphs.length > 1 && (
    <Select
      hideLabel
      label={t.graph}
      value={graph}
      options={graphs.map((name) => ({ value: name, label: name }))}
      onChange={(graph_name) => select({ name: "", graph_name })}
    />
  );
  return (
    <Split id="debug.sidebar" side="left" label={t.sidebar} percent={21} keys={["/", "[", "]", "r"]}>
      <Split id="debug.checks" side="bottom" label={t.checks} percent={44} keys={["[", "]", "r"]}>
        <Nodes model={model} />
        <div class="fill debug-checks">
          <Watchpoints />
          <HitList />
        </div>
      </Split>
      <Split id="debug.tensor" side="bottom" label={t.tensor} percent={43} keys={["x", "g", "p", "e"]}>
        <Split id="debug.node" side="right" label={t.node} percent={34} keys={["i", "o", "u", "b"]}>
          <GraphView
            model={model}
            selected={node}
            onSelect={(name) => select({ name })}
            flagged={flagged}
            actions={picker}
          />
          <NodePane trace={trace} onTrace={(found) => setTraced({ at, trace: found })} />
        </Split>
        <TensorPane />
      </Split>
    </Split>
  );
}

export function Workbench() {
  const debugged = useDebugged();
  const { session, graph, get } = debugged;
  const loaded = useResource(
    async (abort) =>
      session.finding_count
        ? (await get<{ findings: Finding[] }>("findings", {}, abort)).findings.filter(isAlarm)
        : [],
    [session.finding_revision, session.graph_revision],
  );
  const comparison = useComparison();
  const findings = (comparison ? comparison.data?.findings : loaded.data) ?? NONE;
  const areKnown = comparison ? comparison.data?.done || comparison.error : !loaded.loading;
  useFollowing(debugged, areKnown ? findings : undefined);
  const finding = shownFinding(findings);
  const recorder = useRecorder();
  const hasCurves = !!recorder.data?.series.length || !!recorder.range;
  const failed = [loaded, recorder].find(({ error }) => error);

  const overview = (finding || hasCurves || failed) && (
    <div class="debug-overview">
      {finding && <FindingCard findings={findings} finding={finding} />}
      {hasCurves && <RecorderCharts recorder={recorder} marker={finding?.step} culprit={finding?.name} />}
      {failed?.error && <Failure error={failed.error} onRetry={failed.reload} />}
      <CollapseButton />
    </div>
  );
  return (
    <>
      {comparison && <ComparisonBanner of={comparison} />}
      <Split
        id="debug.overview"
        side="top"
        label={finding ? t.finding : t.recorder}
        percent={18}
        keys={["!", "{", "}"]}
      >
        {overview}
        {showsRanks(session) ? (
          <RanksPane />
        ) : showsVariables() ? (
          <VariablesPane />
        ) : graph ? (
          <Inspector finding={finding} />
        ) : (
          <Empty icon="graph" title={t.noGraph}>
            {session.state === "running" ? t.noGraphHints.running : t.noGraphHints.waiting}
          </Empty>
        )}
      </Split>
    </>
  );
}
