/** `#/lineage?x=&y=&target=`, with the same choice of runs as `#/runs`. */
import "./lineage.css";
import { useSignal } from "@preact/signals";
import { useMemo } from "preact/hooks";
import { useChoice } from "@/pages/runs/choice";
import { WithRuns } from "@/pages/runs/frame";
import type { Run } from "@/pages/runs/store";
import { t as runsWords } from "@/pages/runs/strings";
import { RunsTable } from "@/pages/runs/table";
import { Split } from "@/ui/panes";
import { Empty } from "@/ui/states";
import { Importance } from "./importance";
import { Parallel } from "./parallel";
import { Scatter } from "./scatter";
import { t } from "./strings";

function Lineage({ runs }: { runs: readonly Run[] }) {
  const choice = useChoice(runs);
  const hovered = useSignal<string | undefined>(undefined);
  // Causes stand to the left of results.
  const fields = useMemo(
    () =>
      ["hparam", "metric", "scalar", "best"].flatMap((wanted) =>
        choice.columns.filter(({ kind }) => kind === wanted),
      ),
    [choice],
  );
  const plot = { choice, fields, hovered };
  return (
    <Split id="lineage.table" side="bottom" label={runsWords.runs} percent={48}>
      {fields.length > 1 ? (
        <Split id="lineage.scatter" side="right" label={t.scatter} percent={36}>
          <Parallel {...plot} />
          <Scatter {...plot} />
        </Split>
      ) : (
        <Empty icon="chart" title={t.nothingDiffers}>
          {t.nothingDiffersHint}
        </Empty>
      )}
      <div class="fill lineage-lower">
        <RunsTable choice={choice} hovered={hovered} />
        <Importance runs={choice.shown} />
      </div>
    </Split>
  );
}

export default function LineagePage() {
  return <WithRuns>{(runs) => <Lineage runs={runs} />}</WithRuns>;
}
