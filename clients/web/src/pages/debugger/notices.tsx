/** The banners under the run bar. */
import { signal } from "@preact/signals";
import { useEffect, useState } from "preact/hooks";
import { connection, serverEpoch } from "@/core/api";
import { formatTime } from "@/core/format";
import { param, setParams } from "@/core/router";
import type { Session } from "@/core/sessions";
import { stored } from "@/core/storage";
import { Button } from "@/ui/controls";
import { Banner } from "@/ui/states";
import type { NodeName } from "./api";
import { DumpCheck } from "./check";
import { act, actionError, change, type Debugged, useDebugged } from "./context";
import { RanksNotice } from "./ranks/pane";
import { t } from "./strings";
import { type Condition, createWatchpoint } from "./watching";
import { useCoverage } from "./watchpoints";

interface Remembered {
  condition: Condition;
  only?: NodeName[];
}

/** The server keeps a named job's watchpoints. Those of session 0 go with its job, so the page keeps them. */
const remembered = signal({ graphs: 0, list: [] as Remembered[] });

function useOldWatchpoints({ session, busy }: Debugged): [Remembered[], () => void] {
  const coverage = useCoverage();
  const old = remembered.value;
  function remember(list: Remembered[]) {
    remembered.value = { graphs: session.graph_revision, list };
  }
  const { graph_revision, watchpoints } = session;
  useEffect(() => {
    if (
      busy ||
      session.name !== null ||
      coverage.loading ||
      (!watchpoints.length && old.graphs !== graph_revision)
    )
      return;
    const list = watchpoints.map(({ id, watch_condition }) => {
      const covered = coverage.data?.find((each) => each.id === id);
      return {
        condition: watch_condition,
        only: covered?.whole || !covered?.named.length ? undefined : covered.named,
      };
    });
    remember(list);
  }, [coverage.data]);
  const isOffered = !busy && session.name === null && !watchpoints.length && old.graphs !== graph_revision;
  return [isOffered ? old.list : [], () => remember([])];
}

function Offers() {
  const debugged = useDebugged();
  const { session, busy } = debugged;
  const [old, dropOld] = useOldWatchpoints(debugged);
  const suggests = stored("suggestWatchpoints", true);
  const [accepted, setAccepted] = useState(-1);

  async function restore() {
    for (const { condition, only } of old) await createWatchpoint(debugged, condition, only);
  }
  function accept() {
    setAccepted(session.graph_revision);
    return change(session, "recommended-watchpoints");
  }
  function decline() {
    suggests.value = false;
  }
  if (old.length) {
    return (
      <Banner
        tone="accent"
        actions={<Button onClick={() => act(restore)}>{t.restore}</Button>}
        onClose={dropOld}
      >
        {t.hadWatchpoints(old.length)}
      </Banner>
    );
  }
  const isFresh = !busy && !session.step && !session.watchpoints.length && !session.finding_count;
  return isFresh && suggests.value && accepted !== session.graph_revision ? (
    <Banner
      tone="accent"
      actions={<Button onClick={() => act(accept)}>{t.acceptSuggestion}</Button>}
      onClose={decline}
    >
      {t.suggestion}
    </Banner>
  ) : null;
}

function Ending({ session: { ended, replaced_at, name } }: { session: Session }) {
  const [dismissed, setDismissed] = useState<number>();
  if (ended) {
    return (
      <Banner tone={ended.reason === "lost" ? "warning" : "accent"}>
        {t.endings[ended.reason](formatTime(ended.time))} {name !== null && t.namedEnding}
      </Banner>
    );
  }
  return replaced_at && replaced_at !== dismissed ? (
    <Banner tone="accent" onClose={() => setDismissed(replaced_at)}>
      {t.endings.replaced(formatTime(replaced_at))}
    </Banner>
  ) : null;
}

/** Where this tab last saw each live job paused. */
const pauses = new Map<string | null, { epoch: number; graphs: number; step: number }>();

/** A paused job trains on when its server goes, and the stop that was being looked at is over. */
function WentOn({ session: { name, state, step, graph_revision: graphs } }: { session: Session }) {
  const [from, setFrom] = useState<number>();
  const [epoch, isConnected] = [serverEpoch.value, connection.value === "open"];
  useEffect(() => {
    if (!isConnected) return;
    const last = pauses.get(name);
    if (last && last.epoch !== epoch && last.graphs !== graphs && step >= last.step) setFrom(last.step);
    if (state === "waiting") pauses.set(name, { epoch, graphs, step });
    else if (state !== "pending") pauses.delete(name);
  });
  return from === undefined ? null : (
    <Banner tone="warning" onClose={() => setFrom(undefined)}>
      {t.wentOn(from)}
    </Banner>
  );
}

function dismissError() {
  actionError.value = undefined;
}

export function Notices() {
  const { session, rank } = useDebugged();
  const wantedRank = param("rank");
  const refusal = t.refusals[session.state];
  useEffect(() => dismissError, []);
  return (
    <>
      {actionError.value && (
        <Banner tone="danger" onClose={dismissError}>
          {actionError.value.message}
        </Banner>
      )}
      {refusal && <Banner tone="danger">{refusal}</Banner>}
      {wantedRank && Number(wantedRank) !== rank && session.state === "waiting" && (
        <Banner tone="warning" onClose={() => setParams({ rank: "" }, "replace")}>
          {t.noSuchRank(wantedRank, rank)}
        </Banner>
      )}
      <RanksNotice session={session} />
      <Ending session={session} />
      {session.source === "live" && <WentOn session={session} />}
      {session.source === "live" ? <Offers /> : !param("against") && <DumpCheck />}
    </>
  );
}
