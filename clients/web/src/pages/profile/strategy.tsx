/** A pipeline stage's graph, with how each operator is split over the ranks. */
import { param, setParams } from "@/core/router";
import { Name, Select } from "@/ui/controls";
import { Pane, Split } from "@/ui/panes";
import { Async } from "@/ui/states";
import { type Column, Table } from "@/ui/table";
import { useGraphModel } from "@/views/graph/model";
import { type GraphNode, type GraphSource, type Scope, scopesAround } from "@/views/graph/source";
import { GraphView } from "@/views/graph/view";
import { type Subject, useRoute } from "./api";
import { t } from "./strings";

interface Operator {
  node_id: string;
  name: string;
  type: string;
  input: string[];
  instance_type: string;
  parallel_shard: string | [];
  parallel_group_rank: string;
}

const splitOf = ({ parallel_shard, parallel_group_rank: ranks }: Operator) =>
  `${parallel_shard}` || (ranks && t.among(ranks));

const nodeOf = (operator: Operator): GraphNode => ({
  path: operator.name,
  type: operator.type,
  kind: "operator",
  note: splitOf(operator),
  hits: 0,
});

function sourceOf(operators: readonly Operator[]): GraphSource {
  const byId = new Map(operators.map((operator) => [operator.node_id, operator]));
  const inputsOf = ({ input }: Operator) => input.flatMap((id) => byId.get(id) ?? []);
  return {
    async scope(path) {
      const scope: Scope = { children: [], edges: [], controlEdges: [] };
      const places = new Map<string, number>();
      const prefix = path && `${path}/`;
      function placeOf(operator: Operator): number | undefined {
        if (!operator.name.startsWith(prefix)) return undefined;
        const inner = scopesAround(operator.name).find(({ length }) => length > prefix.length);
        const node: GraphNode = inner
          ? { path: inner, type: "", kind: "scope", note: "", hits: 0 }
          : nodeOf(operator);
        if (!places.has(node.path)) places.set(node.path, scope.children.push(node) - 1);
        return places.get(node.path);
      }
      const seen = new Set<string>();
      for (const operator of operators) {
        const to = placeOf(operator);
        for (const from of inputsOf(operator).map(placeOf)) {
          if (from === undefined || to === undefined || from === to || seen.has(`${from} ${to}`)) continue;
          seen.add(`${from} ${to}`);
          scope.edges.push(from, to);
        }
      }
      return scope;
    },
    async links(path) {
      const own = operators.find(({ name }) => name === path);
      if (!own)
        return { node: { path, type: "", kind: "scope", note: "", hits: 0 }, inputs: [], outputs: [] };
      const outputs = operators.filter(({ input }) => input.includes(own.node_id));
      return { node: nodeOf(own), inputs: inputsOf(own).map(nodeOf), outputs: outputs.map(nodeOf) };
    },
  };
}

const COLUMNS: Column<Operator>[] = [
  { key: "name", title: t.name, value: ({ name }) => name, cell: ({ name }) => <Name text={name} /> },
  { key: "split", title: t.split, width: 130, value: splitOf },
  { key: "role", title: t.role, width: 120, value: ({ instance_type }) => t.inserted[instance_type] ?? "" },
];

function Stage({ operators }: { operators: Operator[] }) {
  const selected = param("node") || (operators.find(splitOf)?.name ?? "");
  const model = useGraphModel(() => sourceOf(operators), [operators], selected);
  const onSelect = (node: string) => setParams({ node });
  return (
    <Split id="profile-strategy" side="right" label={t.operators} percent={42}>
      <GraphView model={model} selected={selected} onSelect={onSelect} />
      <Pane label={t.operators} collapsible>
        <Table
          label={t.splitTable}
          columns={COLUMNS}
          rows={operators}
          rowKey={({ node_id }) => node_id}
          isSelected={({ name }) => name === selected}
          onPick={({ name }) => onSelect(name)}
        />
      </Pane>
    </Split>
  );
}

interface Layout {
  parallel_type: string;
  stage_devices: Record<string, number[]>;
}

function Stages({ subject, layout }: { subject: Subject; layout: Layout }) {
  const stage = param("stage") in layout.stage_devices ? param("stage") : "0";
  const graph = useRoute<{ data: { op_nodes: Operator[] } }>(subject, "parallel-strategy/graphs", {
    stage_id: stage,
  });
  return (
    <>
      <div class="toolbar">
        <Select
          label={t.stage}
          value={stage}
          options={Object.entries(layout.stage_devices).map(([value, ranks]) => ({
            value,
            label: t.stageOf(value, ranks[0], ranks.at(-1)),
          }))}
          onChange={(value) => setParams({ stage: value, node: null })}
        />
        <span class="muted">{layout.parallel_type.replaceAll("_", " ")}</span>
      </div>
      <Async of={graph}>{({ data }) => <Stage operators={data.op_nodes} />}</Async>
    </>
  );
}

export function Strategy(subject: Subject) {
  const layout = useRoute<{ data: Layout }>(subject, "parallel-strategy/graphs");
  return <Async of={layout}>{({ data }) => <Stages subject={subject} layout={data} />}</Async>;
}
