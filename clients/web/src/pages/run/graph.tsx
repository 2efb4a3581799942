import { getJson } from "@/core/api";
import { formatTime } from "@/core/format";
import { useResource } from "@/core/resource";
import { param, setParams } from "@/core/router";
import type { Run } from "@/pages/runs/store";
import { Button, Name, SearchField, Select } from "@/ui/controls";
import { VirtualList } from "@/ui/list";
import { Pane, Split } from "@/ui/panes";
import { Async, Empty } from "@/ui/states";
import { type LoggedGraph, type LoggedNode, loggedGraph, RUN_GRAPH, shapeText } from "@/views/graph/logged";
import { useGraphModel } from "@/views/graph/model";
import { GraphTree } from "@/views/graph/tree";
import { GraphView } from "@/views/graph/view";
import { Properties } from "./parts";
import { t } from "./strings";

const MOST_MATCHES = 1000;
const MOST_EDGES = 100;

interface Match {
  name: string;
  nodes: Match[];
}

const tipsOf = (matches: Match[]): string[] =>
  matches.flatMap(({ name, nodes }) => (nodes.length ? tipsOf(nodes) : name));
const select = (node: string) => setParams({ node });

function Edges({ node, side }: { node: LoggedNode; side: "input" | "output" }) {
  const edges = Object.entries(node[side]).slice(0, MOST_EDGES);
  return edges.length ? (
    <div class="run-edges">
      <h3>{t[side]}</h3>
      {edges.map(([name, { shape }]) => (
        <Button key={name} kind="quiet" onClick={() => select(name)}>
          <Name text={name} />
          <span class="grow" />
          {shape.map(shapeText).filter(Boolean).join(", ")}
        </Button>
      ))}
    </div>
  ) : null;
}

function NodeDetails({ graph, path }: { graph: LoggedGraph; path: string }) {
  const found = useResource(async () => (path && (await graph.node(path))) || null, [graph, path]);
  return (
    <Pane label={t.node} heading={path ? <Name text={path} /> : undefined} collapsible>
      <Async of={found}>
        {(node) =>
          node ? (
            <div class="scroll stack padded" tabIndex={0}>
              <Properties of={{ [t.type]: node.type }} />
              <Edges node={node} side="input" />
              <Edges node={node} side="output" />
              <Properties of={node.attr} />
            </div>
          ) : (
            <Empty title={t.chooseNode} />
          )
        }
      </Async>
    </Pane>
  );
}

export function Graph({ run }: { run: Run }) {
  const files = [...run.tags.graph, ...run.tags.optimized_graph];
  const tag = files.find((name) => name === param("graph")) ?? files[0];
  const mode = run.tags.graph.includes(tag ?? "") ? "normal" : "optimize";
  const [selected, search] = [param("node"), param("find")];
  const model = useGraphModel(() => loggedGraph(run.id, mode, tag), [run.id, tag], selected);
  const query = { run: run.id, mode, tag, search, limit: MOST_MATCHES };
  const matches = useResource(
    async (abort) =>
      search ? tipsOf((await getJson<Match>(`${RUN_GRAPH}/search`, query, abort)).nodes) : [],
    [run.id, tag, search],
  );
  const onKeyDown = ({ key }: KeyboardEvent) =>
    key === "Enter" && matches.data?.[0] && select(matches.data[0]);
  const picker = (
    <Select
      hideLabel
      label={t.graphFile}
      value={tag}
      options={files.map((value) => ({
        value,
        label: value.replace(/^.*(?:summary|tfevents)\.(\d+)\S*/, (_, start) =>
          t.loggedAt(formatTime(Number(start))),
        ),
      }))}
      onChange={(graph) => setParams({ graph, node: "" })}
    />
  );
  return (
    <Split id="run.nodes" side="left" label={t.nodes} percent={22} keys={["/"]}>
      <Pane label={t.nodes} collapsible>
        <div class="toolbar">
          <SearchField
            primary
            label={t.findNode}
            value={search}
            onInput={(find) => setParams({ find }, "replace")}
            input={{ onKeyDown }}
          />
        </div>
        {search ? (
          <Async of={matches}>
            {(names) =>
              names.length ? (
                <VirtualList label={t.nodes} items={names} selected={names.indexOf(selected)} onPick={select}>
                  {(name) => <Name text={name} />}
                </VirtualList>
              ) : (
                !matches.loading && <Empty icon="search" title={t.noNode} />
              )
            }
          </Async>
        ) : (
          <GraphTree model={model} selected={selected} onSelect={select} />
        )}
      </Pane>
      <Split id="run.node" side="right" label={t.node} percent={28}>
        <GraphView model={model} selected={selected} onSelect={select} actions={picker} />
        <NodeDetails graph={model.source as LoggedGraph} path={selected} />
      </Split>
    </Split>
  );
}
