/** When the job stops for a reason, the page goes to that reason. */
import { useEffect, useRef } from "preact/hooks";
import { announce } from "@/core/announce";
import { type Params, param, setParams } from "@/core/router";
import type { Session } from "@/core/sessions";
import type { Finding, Hit, Hits, NodeName } from "./api";
import { act, type Debugged, hasJumped, jumpTo, type Start, select } from "./context";

let wantsHit = false;

/** After a run to a hit it is shown, even if it is the same as at the last stop. After a step, the view stays. */
export function expectHit(): void {
  wantsHit = true;
}

let wantsFinding = false;

/** The user has asked for the next findings, so they may take a dump away from its step. */
export function expectFinding(): void {
  wantsFinding = true;
}

/** The element that decides each measure. */
const STARTS: Record<string, Start | undefined> = {
  max_gt: "max",
  max_lt: "max",
  mean_gt: "max",
  min_gt: "min",
  min_lt: "min",
  mean_lt: "min",
  abs_mean_gt: "largest",
  max_min_gt: "largest",
  zero_percentage_ge: "zero",
};

export function selectHit({ node_name, graph_name, rank, slot, watchpoint }: Hit): void {
  const passed = watchpoint.watch_condition.params.find(({ actual_value }) => actual_value != null);
  select({ name: node_name, graph_name, rank, slot, at: STARTS[passed?.name ?? ""] });
}

/** A dump goes to the finding's step. A live job has stopped at it, or left it for good. */
function showStep(session: Session, { step }: Finding): void {
  if (session.state === "waiting" && step !== session.step && step <= (session.total_steps ?? -1))
    act(() => jumpTo(session, step));
}

/** The plane of the last two axes that holds the element, with the cursor on it. */
const placeOf = (index: readonly number[]): Params => ({
  slice: index.length > 2 && `[${index.slice(0, -2)},:,:]`,
  cell: index.join(),
});

export function openFinding(session: Session, findings: readonly Finding[], index: number): void {
  const finding = findings[index];
  if (!finding) return;
  const { node_name, graph_name, rank, slot } = finding;
  const mode = param("node") ? "push" : "replace";
  if (node_name) select({ name: node_name, graph_name, rank, slot }, mode);
  setParams(
    {
      finding: finding === gravest(findings) ? "" : `${index}`,
      ...(node_name && finding.index && placeOf(finding.index)),
    },
    "replace",
  );
  announce(finding.message);
  showStep(session, finding);
}

/** An error is what a job stops for, so it is shown before an earlier warning. */
export const gravest = (findings: readonly Finding[]): Finding | undefined =>
  findings.find(({ level }) => level === "error") ?? findings[0];

const keyOf = ({ kind, name, rank, step }: Finding) => JSON.stringify([kind, name, rank, step]);

/** `findings` is undefined while they load. An address that names a node is left as it is. */
export function useFollowing(
  { session, busy, moment, get }: Debugged,
  findings: readonly Finding[] | undefined,
): void {
  const seen = useRef<{ findings: string[]; hit?: string; moment?: string } | undefined>(undefined);
  const settled = !busy || !!session.ended;

  useEffect(() => {
    if (!findings) return undefined;
    const keepsAddress = !seen.current && !!param("node");
    seen.current ??= { findings: keepsAddress ? findings.map(keyOf) : [] };
    const memory = seen.current;
    if (!settled) return undefined;
    const isAsked = wantsFinding;
    wantsFinding = false;
    const unseen = gravest(
      findings.filter((finding) => isAsked || !memory.findings.includes(keyOf(finding))),
    );
    const isNewStop = memory.moment !== moment;
    memory.findings = findings.map(keyOf);
    // A dump's findings may come late, and another tab may have taken it to a step. Neither is disturbed.
    const isBrowsing =
      !isAsked && session.source === "dump" && (session.step > 0 || !!param("node") || !!param("step"));
    const chief = gravest(findings);
    // An address that names a node and no step would show no values.
    if (isBrowsing && !memory.moment && !session.step && !param("step") && chief) showStep(session, chief);
    if (unseen && !(isBrowsing && unseen.step !== session.step))
      openFinding(session, findings, findings.indexOf(unseen));

    const controller = new AbortController();
    async function follow(stays: boolean) {
      const [hit] = session.hit_count
        ? (await get<Hits>("hits", { rank: "", limit: 1 }, controller.signal)).hits
        : [];
      const key = hit && JSON.stringify([hit.rank, hit.node_name, hit.slot, hit.watchpoint.id]);
      if (!stays && hit && (wantsHit || key !== memory.hit)) selectHit(hit);
      else if (!stays && session.node_name)
        select(
          await get<NodeName>(
            "node",
            { node: session.node_name, graph: session.graph_name, limit: 0 },
            controller.signal,
          ),
        );
      Object.assign(memory, { hit: key, moment });
      wantsHit = false;
      hasJumped.value = false;
    }
    // A failure here only leaves the selection where it was; the panes show their own.
    if (isNewStop) follow(keepsAddress || !!unseen || (hasJumped.peek() && !wantsHit)).catch(() => {});
    return () => controller.abort();
  }, [settled, moment, findings]);
}
