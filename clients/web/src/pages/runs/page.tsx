/** `#/runs?sel=&hide=&filter=&brush=&cols=&group=&sort=&desc=&tags=&pins=&chart=&x=&range=&zoomed=&smooth=&log=&outliers=&still=` */
import { useSignal } from "@preact/signals";
import { Split } from "@/ui/panes";
import { Charts } from "./charts";
import { useChoice } from "./choice";
import { WithRuns } from "./frame";
import type { Run } from "./store";
import { t } from "./strings";
import { RunsTable } from "./table";

function Comparison({ runs }: { runs: readonly Run[] }) {
  const choice = useChoice(runs);
  const hovered = useSignal<string | undefined>(undefined);
  return (
    <Split id="runs.table" side="left" label={t.runs} percent={40}>
      <RunsTable choice={choice} hovered={hovered} />
      <Charts runs={choice.shown} styleOf={choice.styleOf} group={choice.group} hovered={hovered} />
    </Split>
  );
}

export default function RunsPage() {
  return <WithRuns>{(runs) => <Comparison runs={runs} />}</WithRuns>;
}
