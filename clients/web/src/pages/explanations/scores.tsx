/** How well each explainer does by each metric, over all samples or one label's. */
import { getJson } from "@/core/api";
import { formatNumber, type WireNumber } from "@/core/format";
import { useResource } from "@/core/resource";
import { param, setParams } from "@/core/router";
import { Select } from "@/ui/controls";
import { Meter } from "@/ui/meter";
import { Async, Empty } from "@/ui/states";
import { type Column, Table } from "@/ui/table";
import { EXPLAINER, type Job } from "./job";
import { t } from "./strings";

interface Evaluated {
  evaluations: { metric: string; score: WireNumber }[];
}

interface Explainer extends Evaluated {
  explainer: string;
  class_scores: (Evaluated & { label: string })[];
}

function columnsOf(explainers: readonly Explainer[], label: string): Column<Explainer>[] {
  const metrics = new Set(explainers.flatMap(({ evaluations }) => evaluations.map(({ metric }) => metric)));
  const scoreColumn = (name: string): Column<Explainer> => {
    function value(row: Explainer) {
      const within = label ? row.class_scores.find((each) => each.label === label) : row;
      const score = within?.evaluations.find(({ metric }) => metric === name)?.score;
      return score === undefined ? undefined : Number(score);
    }
    const cell = (row: Explainer) => (
      <Meter value={Math.min(1, value(row) || 0)} of={1} text={formatNumber(value(row), 3)} />
    );
    return { key: `metric ${name}`, title: name, value, cell };
  };
  return [
    { key: "name", title: t.explainer, width: 200, value: (row) => row.explainer },
    ...[...metrics].map(scoreColumn),
  ];
}

export function Scores({ job: { train_id, classes, status } }: { job: Job }) {
  const label = param("label");
  const found = useResource(
    (abort) => getJson<{ explainer_scores: Explainer[] }>(`${EXPLAINER}/evaluation`, { train_id }, abort),
    [train_id, status],
  );
  const options = [
    { value: "", label: t.everyLabel },
    ...classes.map((each) => ({ value: each.label, label: each.label })),
  ];
  return (
    <div class="pane">
      <div class="toolbar">
        <Select
          label={t.label}
          value={label}
          options={options}
          onChange={(value) => setParams({ label: value })}
        />
      </div>
      <Async of={found}>
        {({ explainer_scores: rows }) =>
          rows.length ? (
            <Table
              key={label}
              label={t.tabs.scores}
              columns={columnsOf(rows, label)}
              rows={rows}
              rowKey={(row) => row.explainer}
            />
          ) : (
            <Empty icon="chart" title={t.noScores}>
              {t.notRecorded}
            </Empty>
          )
        }
      </Async>
    </div>
  );
}
