/** How closely each parameter goes with a result, over the runs that are shown. */
import { postJson } from "@/core/api";
import { param, setParams } from "@/core/router";
import { byInterest } from "@/pages/runs/fields";
import { type Run, useGrowing } from "@/pages/runs/store";
import { Select } from "@/ui/controls";
import { Meter } from "@/ui/meter";
import { Pane } from "@/ui/panes";
import { Async, Empty } from "@/ui/states";
import { type Column, Table } from "@/ui/table";
import { t } from "./strings";

interface Parameter {
  name: string;
  importance: number;
  reason_code?: number;
}

interface Target {
  name: string;
  hyper_parameters: Parameter[];
}

const unmarked = (name: string) => name.replace(/^\[[MU]\]/, "");

const COLUMNS: Column<Parameter>[] = [
  { key: "name", title: t.parameter, cell: ({ name }) => unmarked(name) },
  {
    key: "importance",
    title: t.correlation,
    cell: ({ importance, reason_code }) =>
      reason_code ? (
        <span class="muted">{t.reasons[reason_code]}</span>
      ) : (
        <Meter value={importance} of={1} text={importance.toFixed(2)} />
      ),
  },
];

export function Importance({ runs }: { runs: readonly Run[] }) {
  const ids = runs.map(({ id }) => id);
  const load = (abort: AbortSignal) =>
    postJson<{ targets: Target[] }>(
      "v1/mindinsight/optimizer/targets/search",
      { summary_dir: { in: ids } },
      abort,
    );
  const found = useGrowing(load, [ids.join("\n")], runs.map(({ revision }) => revision).join());
  const targets = found.data?.targets.toSorted((a, b) => byInterest(a.name, b.name)) ?? [];
  const target = targets.find(({ name }) => name === param("target")) ?? targets[0];
  const options = targets.map(({ name }) => ({ value: name, label: unmarked(name) }));
  const picker = target && (
    <Select
      ofNames
      label={t.target}
      value={target.name}
      options={options}
      onChange={(name) => setParams({ target: name })}
    />
  );
  return (
    <Pane label={t.importance} actions={picker}>
      <Async of={found}>
        {() =>
          target?.hyper_parameters.length ? (
            <Table
              label={t.importance}
              columns={COLUMNS}
              rows={target.hyper_parameters}
              rowKey={({ name }) => name}
            />
          ) : (
            <Empty title={t.noTargets}>{t.noTargetsHint}</Empty>
          )
        }
      </Async>
    </Pane>
  );
}
