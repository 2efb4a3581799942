import { useEffect, useState } from "preact/hooks";
import { useResource } from "@/core/resource";
import { type Params, param, setParams } from "@/core/router";
import { Name, SearchField, Select } from "@/ui/controls";
import { moveCursor, VirtualList } from "@/ui/list";
import { CollapseButton } from "@/ui/panes";
import { Async, Empty } from "@/ui/states";
import type { GraphModel } from "@/views/graph/model";
import { GraphTree, HitsBadge } from "@/views/graph/tree";
import type { Node } from "./api";
import { select, useDebugged } from "./context";
import { t } from "./strings";
import { WatchButton } from "./watchform";

interface Matches {
  total: number;
  nodes: Node[];
  nearest: string[];
}

const LIST = "node-matches";
const PAGE = 200;

/** "train.py:41" finds the nodes that the line made. */
function testsOf(text: string, category: string): Params {
  const [, file, line] = /^(.+\.py\w*):(\d*)$/.exec(text) ?? [];
  return { graph: "", category, ...(file ? { file, line } : { q: text }) };
}

/** The tree of nodes, which gives way to a flat list while there is something to search for. */
export function Nodes({ model }: { model: GraphModel }) {
  const { rank, graph, node, moment, get } = useDebugged();
  const [text, category] = [param("q"), param("kind")];
  const searching = !!(text.trim() || category);
  const tests = testsOf(text.trim(), category);
  const [limit, setLimit] = useState(PAGE);
  const [cursor, setCursor] = useState(0);
  const [entered, setEntered] = useState(false);
  const matches = useResource(searching && ((abort) => get<Matches>("nodes", { ...tests, limit }, abort)), [
    text,
    category,
    rank,
    moment,
    limit,
  ]);
  const nodes = matches.data?.nodes ?? [];

  function search(params: Params) {
    setParams(params, "replace");
    setCursor(0);
    setLimit(PAGE);
  }
  // Enter may come before the matches do.
  useEffect(() => {
    if (!entered || matches.loading) return;
    setEntered(false);
    const chosen = searching && nodes[cursor];
    if (!chosen) return;
    select(chosen);
    (document.activeElement as HTMLElement | null)?.blur();
  });
  function onKeyDown(event: KeyboardEvent) {
    const to = moveCursor(event.key, cursor, nodes.length);
    if (to !== undefined) setCursor(to);
    else if (event.key === "Enter") setEntered(true);
    else if (event.key === "Escape") search({ q: "", kind: "" });
    if (to !== undefined) event.preventDefault();
  }
  const listed = searching && nodes.length > 0;

  return (
    <section class="pane" aria-label={t.nodes}>
      <header>
        <SearchField
          primary
          label={t.findNode}
          value={text}
          onInput={(q) => search({ q })}
          input={{
            onKeyDown,
            "aria-controls": listed ? LIST : undefined,
            "aria-activedescendant": listed ? `${LIST}-${cursor}` : undefined,
          }}
        />
        <CollapseButton />
      </header>
      {searching ? (
        <Async of={matches}>
          {({ total, nearest }) => (
            <>
              <div class="toolbar debug-matches">
                <Select
                  hideLabel
                  label={t.category}
                  value={category}
                  options={Object.entries(t.categories).map(([value, label]) => ({ value, label }))}
                  onChange={(kind) => search({ kind })}
                />
                <span class="grow clip muted" role="status">
                  {t.matchCount(total)}
                </span>
                <WatchButton
                  subject={{ title: t.matchCount(total), tests }}
                  button={{
                    kind: "quiet",
                    icon: "eye",
                    title: t.watchMatches,
                    disabled: !total && t.noMatch,
                  }}
                />
              </div>
              {total ? (
                <VirtualList
                  id={LIST}
                  label={t.matches}
                  items={nodes}
                  selected={nodes.findIndex(({ name, graph_name }) => name === node && graph_name === graph)}
                  cursor={cursor}
                  onPick={(match) => {
                    setCursor(nodes.indexOf(match));
                    select(match);
                  }}
                  onCursor={setCursor}
                  onEnd={() => nodes.length < total && setLimit(2 * nodes.length)}
                >
                  {({ name, hits }) => (
                    <>
                      <Name text={name} />
                      <span class="grow" />
                      <HitsBadge hits={hits} />
                    </>
                  )}
                </VirtualList>
              ) : (
                <Empty title={t.noMatch}>{nearest.length ? t.nearest(nearest) : t.noMatchHint}</Empty>
              )}
            </>
          )}
        </Async>
      ) : (
        <GraphTree model={model} selected={node} onSelect={(name) => select({ name })} />
      )}
    </section>
  );
}
