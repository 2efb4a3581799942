/** Watchpoints: how they read, and how they are made. */
import { deleteAt, getJson, postJson } from "@/core/api";
import { formatNumber, type WireNumber } from "@/core/format";
import type { Params } from "@/core/router";
import { refreshSessions, type Session, type WatchCondition } from "@/core/sessions";
import { type Coverage, type NodeName, sessionPath } from "./api";
import type { Debugged } from "./context";
import type { ScopeReply } from "./graph";
import { t } from "./strings";

export type Condition = Pick<WatchCondition, "id" | "params">;

const COMPARISONS: Record<string, string> = { gt: ">", lt: "<", ge: "≥" };

/** "max_gt" is the measure "max" and the comparison ">". */
export function splitParameter(name: string): { measure: string; label: string } {
  const [, measure = name, comparison = ""] = /^(.*)_(gt|lt|ge)$/.exec(name) ?? [];
  return { measure, label: `${t.measures[measure] ?? measure} ${COMPARISONS[comparison] ?? ""}`.trim() };
}

export const conditionName = (id: string): string => t.conditions[id] ?? id;

/** "tensor", "operator", "weight", "gradient" or "activation". */
export const targetOf = (id: string): string => id.split("_", 1)[0] ?? "";

/** As many as tell the two apart. */
function digitsFor(limit: WireNumber, actual: WireNumber | null | undefined): number {
  const all = Array.from({ length: 14 }, (_, more) => 4 + more);
  return all.find((digits) => formatNumber(limit, digits) !== formatNumber(actual, digits)) ?? 4;
}

/** Its thresholds, each with the value that met it if there is one; or else its name. */
export function describe({ id, params }: Condition): string {
  const parts = params.map(({ name, value, actual_value }) => {
    const digits = digitsFor(value, actual_value);
    const threshold = `${splitParameter(name).label} ${formatNumber(value, digits)}`;
    return actual_value == null ? threshold : `${threshold}, ${t.was(formatNumber(actual_value, digits))}`;
  });
  return params.some(({ name }) => name !== "rtol") ? parts.join(" ") : conditionName(id);
}

export async function getCoverage({ get }: Debugged, node = "", abort?: AbortSignal): Promise<Coverage[]> {
  return (await get<{ watchpoints: Coverage[] }>("watchpoints", { node }, abort)).watchpoints;
}

/** Adds or removes the leaves at or below each node. A live job's ranks share the change; a dump's do not. */
export async function cover(
  { session, rank }: Debugged,
  id: number,
  nodes: readonly NodeName[],
  watched: boolean,
  ranks = [rank],
): Promise<void> {
  for (const each of session.source === "dump" ? ranks : [rank]) {
    for (const graph of new Set(nodes.map((node) => node.graph_name))) {
      const names = nodes.filter((node) => node.graph_name === graph).map(({ name }) => name);
      await postJson(sessionPath(session.id, `watchpoints/${id}/nodes`), {
        nodes: names,
        watched,
        graph,
        rank: each,
      });
    }
  }
}

const ALL = 1_000_000;

async function uncoverAll(debugged: Debugged, id: number): Promise<void> {
  const { session, get } = debugged;
  for (const { rank, graph_names } of session.ranks.filter(
    ({ rank }) => session.source === "dump" || rank === debugged.rank,
  )) {
    for (const graph_name of graph_names) {
      const { children } = await get<ScopeReply>("scope", { rank, graph: graph_name, limit: ALL });
      await cover(
        debugged,
        id,
        children.name.map((name) => ({ graph_name, name })),
        false,
        [rank],
      );
    }
  }
}

/** Without `only`, it covers its condition's whole category. One that cannot be narrowed is not left behind. */
export async function createWatchpoint(
  debugged: Debugged,
  { id, params }: Condition,
  only?: readonly NodeName[],
): Promise<void> {
  const condition = { id, params: params.map(({ name, value }) => ({ name, value })) };
  const created = await postJson<{ id: number }>(sessionPath(debugged.session.id, "watchpoints"), {
    condition,
  });
  try {
    if (only) await uncoverAll(debugged, created.id);
    if (only) await cover(debugged, created.id, only, true);
  } catch (error) {
    await deleteWatchpoint(debugged.session, created.id);
    throw error;
  } finally {
    await refreshSessions();
  }
}

export const deleteWatchpoint = (session: Session, id: number): Promise<unknown> =>
  deleteAt(sessionPath(session.id, `watchpoints/${id}`)).finally(refreshSessions);

/** The leaves that pass the tests of the nodes route, and that the condition makes sense for. */
export async function leavesFor({ get }: Debugged, condition: string, tests: Params): Promise<NodeName[]> {
  const target = targetOf(condition);
  const category = { weight: "parameter", gradient: target, activation: target }[target];
  const list = async (more: Params) =>
    (await get<{ nodes: NodeName[] }>("nodes", { ...tests, ...more, brief: "true", limit: ALL })).nodes;
  const nodes = await list(tests.category || !category ? {} : { category });
  if (!nodes.length) throw new Error(t.noneOfKind(category ?? target));
  return nodes;
}

/** For the next run only. MindSpore's devices cannot tell a mask from a fault. */
export async function watchUntilNaN({ session }: Debugged): Promise<void> {
  const { conditions } = await getJson<{ conditions: { id: string }[] }>(
    sessionPath(session.id, "conditions"),
  );
  const id = conditions.find((each) => each.id === "tensor_overflow_unmasked")?.id ?? "tensor_overflow";
  await postJson(sessionPath(session.id, "watchpoints"), { condition: { id, params: [] }, temporary: true });
}
