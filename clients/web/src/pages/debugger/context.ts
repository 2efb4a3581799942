/** What every pane needs: the session, and the part of it that the address selects. */
import { signal } from "@preact/signals";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { getJson, postJson } from "@/core/api";
import { type HistoryMode, numberParam, type Params, param, setParams } from "@/core/router";
import { refreshSessions, type Session, sessions } from "@/core/sessions";
import { type NodeDetail, nonFinite, type Slot, sessionPath } from "./api";
import { t } from "./strings";

export interface Debugged {
  session: Session;
  rank: number;
  graphs: string[];
  /** "" until the job has sent one. */
  graph: string;
  /** The selected node's path, or "". */
  node: string;
  /** Why the job cannot be asked or changed now. */
  busy: string | false;
  /** Changes whenever values and hits may have. */
  moment: string;
  /** One of the session's routes under /api/v1, for this rank and graph. */
  get<T>(route: string, params?: Params, abort?: AbortSignal): Promise<T>;
}

export const DebuggedContext = createContext<Debugged | undefined>(undefined);

export const useDebugged = (): Debugged => useContext(DebuggedContext) as Debugged;

/** The session that this tab is telling to go on, until it has heard what became of that. */
const leaving = signal("");

function whyBusy(session: Session): string | false {
  if (session.state === "waiting") return leaving.value === session.id && t.isRunning;
  if (session.state === "running" || session.state === "sending") return t.isRunning;
  return session.ended ? t.isGone : t.isAbsent;
}

export function debuggedOf(session: Session): Debugged {
  const ranked = session.ranks.find((each) => each.rank === numberParam("rank", -1)) ?? session.ranks[0];
  const rank = ranked?.rank ?? 0;
  const graphs = ranked?.graph_names ?? [];
  const graph = graphs.find((name) => name === param("graph")) ?? graphs[0] ?? "";
  return {
    session,
    rank,
    graphs,
    graph,
    node: graph && param("node"),
    busy: whyBusy(session),
    moment: `${session.id}/${session.graph_revision}/${session.stops}`,
    get: (route, params, abort) => getJson(sessionPath(session.id, route), { rank, graph, ...params }, abort),
  };
}

const MOST_NEIGHBOURS = 50;

/** With statistics, unless the job is busy. */
export const describeNode = (
  { get, busy }: Debugged,
  node: string,
  abort: AbortSignal,
): Promise<NodeDetail> => get("node", { node, statistics: `${!busy}`, limit: MOST_NEIGHBOURS }, abort);

export interface Selection {
  name: string;
  graph_name?: string | null;
  rank?: number;
  slot?: number | string;
  slots?: Slot[];
  at?: Start;
}

/** The element that a tensor opens at, as the address has it. Without one, it is the first NaN or infinity. */
export type Start = "max" | "min" | "largest" | "zero";

const NO_PLACE: Params = { slice: "", cell: "", swap: "", view: "", at: "" };

/** Where the tensor viewer looks, which the address leaves out until the user has moved it. */
export const viewed = signal<{ shape: readonly number[]; place: Params; isFaulty: boolean } | undefined>(
  undefined,
);

/**
 * A finite tensor of the shape in view opens at the same element, which is often the cause of a NaN. One of
 * another shape, such as a divisor that was broadcast, opens at its zero.
 */
export function placeFor(slot: Slot | undefined): Params {
  const { shape, place, isFaulty } = viewed.peek() ?? {};
  if (!slot?.statistics || nonFinite(slot.statistics)) return NO_PLACE;
  if (`${slot.shape}` === `${shape}`) return { ...NO_PLACE, ...place };
  return { ...NO_PLACE, at: isFaulty && slot.statistics.zero ? "zero" : "" };
}

/** Selects a node and shows its tensor. The place in that tensor stays if it is shown already. */
export function select({ name, graph_name, rank, slot, slots, at }: Selection, mode?: HistoryMode): void {
  const tensor = Number(slot) ? `${name}:${slot}` : "";
  setParams(
    {
      ...(graph_name && { graph: graph_name }),
      ...(rank !== undefined && { rank: rank || "" }),
      node: name,
      tensor,
      ...((name !== param("node") || tensor !== param("tensor")) && placeFor(slots?.[0])),
      ...(at && { ...NO_PLACE, at }),
    },
    mode,
  );
}

/** What went wrong with the last thing that the user asked for. */
export const actionError = signal<Error | undefined>(undefined);

export async function act(action: () => Promise<unknown>): Promise<void> {
  actionError.value = undefined;
  try {
    await action();
  } catch (error) {
    actionError.value = error as Error;
  }
}

/** Posts to a route of the session, and then fetches its new state. */
export async function change<T>(session: Session, route: string, body: object = {}): Promise<T> {
  try {
    return await postJson<T>(sessionPath(session.id, route), body);
  } finally {
    await refreshSessions();
  }
}

async function whileLeaving(session: Session, action: () => Promise<unknown>): Promise<void> {
  leaving.value = session.id;
  try {
    await action();
  } finally {
    leaving.value = "";
  }
}

/** As `change`, for what makes the session go on. Requests for the values that it leaves are dropped first. */
export const leave = (session: Session, route: string, body: object = {}): Promise<void> =>
  whileLeaving(session, () => change(session, route, body));

/** Whether this tab has jumped since the selection last followed a stop. A jump leaves the selection alone. */
export const hasJumped = signal(false);

/** The new step is checked, so that the hits in view are its own. */
export const jumpTo = (session: Session, step: number): Promise<void> =>
  whileLeaving(session, async () => {
    await change(session, "jump", { step });
    hasJumped.value = true;
    const now = sessions.peek()?.find(({ id }) => id === session.id);
    if (now?.enable_recheck && (now.hit_count || now.watchpoints.some(({ enabled }) => enabled)))
      await change(session, "recheck");
  });
