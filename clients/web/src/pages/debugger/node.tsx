import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { announce } from "@/core/announce";
import { useCommands } from "@/core/commands";
import { useResource } from "@/core/resource";
import { setParams } from "@/core/router";
import { CommandButton, classes, Name } from "@/ui/controls";
import { Pane } from "@/ui/panes";
import { Async, Banner, Empty } from "@/ui/states";
import { lastSegment } from "@/views/graph/source";
import { type Node, type NodeDetail, nonFinite, type Trace } from "./api";
import { act, describeNode, leave, select, useDebugged } from "./context";
import { SlotRows } from "./slots";
import { SourceLine } from "./source";
import { t } from "./strings";
import { WatchButton } from "./watchform";
import { WatchedBy } from "./watchpoints";

const isFaulty = ({ slots }: Node) => slots.some(({ statistics }) => nonFinite(statistics));

function Group({ title, nodes, count = nodes.length }: { title: string; nodes: Node[]; count?: number }) {
  if (!nodes.length) return null;
  return (
    <section>
      <h3>{title}</h3>
      <ul aria-label={title}>
        {nodes.map((node) => (
          <SlotRows key={node.name} node={node} />
        ))}
      </ul>
      {count > nodes.length && <p class="debug-hint">{t.more(count - nodes.length)}</p>}
    </section>
  );
}

const Fold = ({ title, children }: { title: string; children: ComponentChildren }) => (
  <details>
    <summary>{title}</summary>
    {children}
  </details>
);

function Details({ node }: { node: NodeDetail }) {
  const attributes = Object.entries(node.attributes);
  return (
    <>
      {node.slots.length > 0 && <Group title={`${t.output} · ${node.type}`} nodes={[node]} />}
      <Group title={t.inputs} nodes={node.inputs} count={node.input_count} />
      {node.source && <SourceLine frame={node.source} />}
      <Group title={t.users} nodes={node.outputs} count={node.output_count} />
      <WatchedBy node={node} />
      {node.stack.length > 1 && (
        <Fold title={t.stack}>
          {node.stack.map((frame, index) => (
            <SourceLine key={index} frame={frame} />
          ))}
        </Fold>
      )}
      {attributes.length > 0 && (
        <Fold title={t.attributes}>
          <dl class="facts">
            {attributes.map(([name, text]) => (
              <>
                <dt>{name}</dt>
                <dd class="mono">{text}</dd>
              </>
            ))}
          </dl>
        </Fold>
      )}
    </>
  );
}

const verdictOf = ({ end, path }: Trace) => t.traceEnds[end](path.length - 1);

/** The selected node: its tensors, those of its inputs, and its source. */
export function NodePane({ trace, onTrace }: { trace: Trace | undefined; onTrace(trace: Trace): void }) {
  const debugged = useDebugged();
  const { session, rank, graph, node: path, busy, moment, get } = debugged;
  const shown = useRef("");
  const subject = JSON.stringify([rank, graph, path]);
  // While the job runs, the figures of its last stop stay.
  const loaded = useResource(
    !!path &&
      (!busy || shown.current !== subject) &&
      (async (abort) => ({ rank, ...(await describeNode(debugged, path, abort)) })),
    [subject, moment, busy],
  );
  const detail = { ...loaded, data: loaded.data?.rank === rank ? loaded.data : undefined };
  const node = path && !detail.loading ? detail.data : undefined;
  useEffect(() => {
    if (!node) return;
    shown.current = subject;
    if (node.name !== path) setParams({ node: node.name }, "replace"); // the address had a tail of its name
  }, [node]);

  const notLeaf = (!node || node.kind === "scope") && t.needsLeaf;
  const walk = (title: string, key: string, nodes: Node[] | undefined, none: string) => {
    const target =
      nodes?.find(isFaulty) ??
      nodes?.find(({ hits }) => hits) ??
      nodes?.find(({ kind }) => kind === "operator") ??
      nodes?.[0];
    return {
      title,
      keys: [key],
      disabled: !target && (node ? none : t.needsNode),
      run: () => target && select(target),
    };
  };
  const toInput = walk(t.goToInput, "i", node?.inputs, t.hasNoInputs);
  const toOutput = walk(t.goToOutput, "o", node?.outputs, t.hasNoUsers);
  async function runTrace() {
    const found = await get<Trace>("trace", { node: path });
    const origin = found.path.at(-1);
    onTrace(found);
    if (origin) select(origin);
    announce(verdictOf(found));
  }
  const upstream = {
    title: t.trace,
    keys: ["u"],
    disabled: busy || notLeaf || (node && !isFaulty(node) && t.nothingToTrace),
    run: () => act(runTrace),
  };
  const runHere = {
    title: t.runToNode,
    disabled: busy || (node?.kind !== "operator" && t.needsLeaf),
    run: () => act(() => leave(session, "next", { node: path, graph })),
  };
  const openForm = useRef<() => void>(undefined);
  const watch = {
    title: t.watchSelection,
    keys: ["b"],
    disabled: busy || (!path && t.needsNode),
    run: () => openForm.current?.(),
  };
  const deselect = {
    title: t.deselect,
    keys: ["Escape"],
    disabled: !path && t.needsNode,
    run: () => select({ name: "" }),
  };
  const isLive = session.source === "live";
  useCommands(t.node, [toInput, toOutput, upstream, watch, deselect, ...(isLive ? [runHere] : [])]);

  return (
    <Pane collapsible label={t.node} heading={path ? <Name text={lastSegment(path)} title={path} /> : t.node}>
      {path ? (
        <>
          <div class="toolbar debug-actions">
            <CommandButton command={upstream}>{t.trace}</CommandButton>
            <span class="grow" />
            <CommandButton kind="quiet" icon="arrowUp" command={toInput} />
            <CommandButton kind="quiet" icon="arrowDown" command={toOutput} />
            {isLive && <CommandButton kind="quiet" icon="next" command={runHere} />}
            <WatchButton
              subject={{
                title: lastSegment(path),
                node: detail.data?.name === path ? detail.data : undefined,
                tests: { scope: path },
              }}
              button={{ kind: "quiet", icon: "eye", title: watch.title, keys: watch.keys }}
              opener={openForm}
            />
          </div>
          {trace?.path.at(-1)?.name === path && <Banner tone="accent">{verdictOf(trace)}</Banner>}
          <Async of={detail}>
            {(data) => (
              <div class={classes("scroll debug-node", busy && "debug-past")}>
                <Details node={data} />
              </div>
            )}
          </Async>
        </>
      ) : (
        <Empty icon="target" title={t.noNode}>
          {t.noNodeHint}
        </Empty>
      )}
    </Pane>
  );
}
