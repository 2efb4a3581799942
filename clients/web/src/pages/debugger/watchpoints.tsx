import { putJson } from "@/core/api";
import { useCommands } from "@/core/commands";
import { type Resource, useResource } from "@/core/resource";
import { numberParam, setParams } from "@/core/router";
import { refreshSessions } from "@/core/sessions";
import { Badge, Button, CommandButton } from "@/ui/controls";
import { Pane } from "@/ui/panes";
import { lastSegment } from "@/views/graph/source";
import { type Coverage, type Node, sessionPath } from "./api";
import { act, leave, useDebugged } from "./context";
import { expectHit } from "./follow";
import { t } from "./strings";
import { WatchButton } from "./watchform";
import { conditionName, cover, deleteWatchpoint, describe, getCoverage, targetOf } from "./watching";

/** What each watchpoint covers, and how much of the node. Only a paused session's can change. */
export function useCoverage(node = ""): Resource<Coverage[]> {
  const debugged = useDebugged();
  const { session, rank, graph, busy } = debugged;
  return useResource(
    async (abort) => (session.watchpoints.length ? getCoverage(debugged, node, abort) : []),
    [rank, graph, node, busy ? session.watchpoints.length : session.revision],
  );
}

function reach(condition: string, coverage: Coverage | undefined): string {
  if (!coverage?.leaves) return "";
  if (coverage.whole) return t.covers[targetOf(condition)] ?? "";
  const [only, other] = coverage.named;
  return only && !other ? lastSegment(only.name) : t.matchCount(coverage.leaves);
}

function Unmatched({ coverage }: { coverage: Coverage | undefined }) {
  const { graph } = useDebugged();
  if (!coverage || !graph || (coverage.leaves && !coverage.missing.length)) return null;
  const names = coverage.missing.map(({ name }) => name);
  return (
    <Badge tone="warning" title={names.length ? t.notInGraph(names) : undefined}>
      {coverage.leaves ? t.someUnmatched(names.length) : t.matchesNothing}
    </Badge>
  );
}

export function Watchpoints() {
  const { session, busy } = useDebugged();
  const coverage = useCoverage().data;
  const filter = numberParam("watchpoint", 0);
  const locked = !session.ended && busy;
  const recheck = {
    title: t.recheck,
    keys: ["r"],
    disabled: busy || (!session.enable_recheck && t.nothingToRecheck),
    run() {
      expectHit();
      act(() => leave(session, "recheck"));
    },
  };
  useCommands(t.checks, [recheck]);
  return (
    <Pane
      label={t.watchpoints}
      actions={
        <>
          <CommandButton kind="quiet" icon="refresh" command={recheck} />
          <WatchButton
            subject={{ title: t.everything }}
            button={{ kind: "quiet", icon: "plus", title: t.addWatchpoint }}
          />
        </>
      }
    >
      {!session.watchpoints.length && <p class="debug-hint">{t.noWatchpoints}</p>}
      <ul class="debug-watchpoints">
        {session.watchpoints.map(({ id, enabled, watch_condition }) => (
          <li key={id} class="row">
            <label class="debug-switch" title={locked || t.useWatchpoint(id)}>
              <input
                type="checkbox"
                aria-label={t.useWatchpoint(id)}
                checked={enabled}
                disabled={!!locked}
                onChange={() =>
                  act(() =>
                    putJson(sessionPath(session.id, `watchpoints/${id}`), { enabled: !enabled }).then(
                      refreshSessions,
                    ),
                  )
                }
              />
            </label>
            <button
              type="button"
              class="debug-row grow"
              title={`${conditionName(watch_condition.id)}. ${t.onlyItsHits}`}
              aria-pressed={filter === id}
              onClick={() => setParams({ watchpoint: filter !== id && id })}
            >
              <span class="clip">
                {describe(watch_condition)}{" "}
                <span class="muted">
                  {reach(
                    watch_condition.id,
                    coverage?.find((each) => each.id === id),
                  )}
                </span>
              </span>
            </button>
            <Unmatched coverage={coverage?.find((each) => each.id === id)} />
            <Button
              kind="quiet"
              icon="trash"
              title={t.deleteWatchpoint(id)}
              disabled={locked}
              onClick={() => act(() => deleteWatchpoint(session, id))}
            />
          </li>
        ))}
      </ul>
    </Pane>
  );
}

/** A box for each watchpoint, which puts the node in or takes it out. */
export function WatchedBy({ node }: { node: Node }) {
  const debugged = useDebugged();
  const { session, busy } = debugged;
  const coverage = useCoverage(node.name).data;
  if (!session.watchpoints.length || node.kind === "constant") return null;
  return (
    <section class="debug-watched">
      <h3>{t.watchedBy}</h3>
      {session.watchpoints.map(({ id, watch_condition }) => {
        const share = coverage?.find((each) => each.id === id)?.at_node;
        return (
          <label key={id} class="field" title={busy || conditionName(watch_condition.id)}>
            <input
              type="checkbox"
              checked={share === "all"}
              indeterminate={share === "some"}
              disabled={!!busy}
              onChange={() => act(() => cover(debugged, id, [node], share !== "all").then(refreshSessions))}
            />
            <span class="clip">{describe(watch_condition)}</span>
          </label>
        );
      })}
    </section>
  );
}
