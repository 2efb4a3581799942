/**
 * The server's debugger sessions, kept current by one long poll. A browser allows only six connections
 * to a host, so one visible tab polls for all of them, and a hidden one only asks now and then.
 */
import { effect, signal } from "@preact/signals";
import { catchingUp, connection, getJson, sleep } from "./api";

export interface WatchCondition {
  id: string;
  abbr: string;
  params: { name: string; value: number; actual_value?: number | string | null }[];
}

export interface Watchpoint {
  id: number;
  watch_condition: WatchCondition;
  enabled: boolean;
}

export interface Rank {
  rank: number;
  step: number;
  stopped: boolean;
  graph_names: string[];
  hit_count: number;
}

/** See docs/api/jobs.md. */
export interface Session {
  id: string;
  revision: number;
  source: "live" | "dump";
  name: string | null;
  job_id: string | null;
  state: "pending" | "mismatch" | "waiting" | "sending" | "running" | "node_too_large";
  step: number;
  total_steps: number | null;
  node_name: string | null;
  graph_name: string | null;
  backend: string;
  enable_recheck: boolean;
  stops: number;
  graph_revision: number;
  ended: { reason: "done" | "terminated" | "lost" | "replaced"; time: number } | null;
  replaced_at: number | null;
  /** The first few, and some that have hits. */
  ranks: Rank[];
  rank_count: number;
  awaited_count: number;
  hang: "deadlock" | "idle" | "collective" | null;
  watchpoints: Watchpoint[];
  hit_count: number;
  finding_count: number;
  finding_revision: number;
}

interface Listing {
  revision: number;
  sessions: Session[];
}

/** Undefined until the server has first answered. */
export const sessions = signal<Session[] | undefined>(undefined);

/** A running job changes with each step, which is more often than anyone can read. */
const RUNNING_PAUSE_MS = 150;
const FAILED_PAUSE_MS = 2000;
const HIDDEN_PAUSE_MS = 5000;
const RANKS_LISTED = 64;

const scope = `stepscope ${location.pathname}`;
const tabs = new BroadcastChannel(scope);
let latest = 0;

/** Replies may overtake each other. Revisions come from the server's clock, so they rise across a restart too. */
function accept(listing: Listing): void {
  if (listing.revision <= latest) return;
  latest = listing.revision;
  sessions.value = listing.sessions;
}

/** Asks once, for a caller that has just changed a session and cannot wait for the poll. */
export async function refreshSessions(): Promise<void> {
  const listing = await getJson<Listing>("api/v1/sessions", { ranks: RANKS_LISTED }).catch(() => undefined);
  if (listing) accept(listing);
}

async function poll(abort: AbortSignal): Promise<void> {
  let after: number | undefined;
  while (!abort.aborted) {
    try {
      const listing = await getJson<Listing>("api/v1/sessions", { after, ranks: RANKS_LISTED }, abort);
      after = listing.revision;
      accept(listing);
      tabs.postMessage(listing);
      if (listing.sessions.some(({ state }) => state === "running")) await sleep(RUNNING_PAUSE_MS, abort);
    } catch {
      after = undefined;
      latest = 0;
      if (!abort.aborted) await sleep(FAILED_PAUSE_MS, abort);
    }
  }
}

export function followSessions(): void {
  catchingUp.add(refreshSessions);
  tabs.onmessage = ({ data }: MessageEvent<Listing>) => accept(data);
  const visible = signal(!document.hidden);
  document.addEventListener("visibilitychange", () => {
    visible.value = !document.hidden;
  });
  effect(() => {
    if (connection.value !== "open") return undefined;
    if (!visible.value) {
      const timer = setInterval(refreshSessions, HIDDEN_PAUSE_MS);
      return () => clearInterval(timer);
    }
    const controller = new AbortController();
    const abort = controller.signal;
    // Locks exist only on localhost and over HTTPS. Elsewhere each visible tab polls for itself.
    if (navigator.locks) {
      refreshSessions();
      navigator.locks.request(scope, { signal: abort }, () => poll(abort)).catch(() => {});
    } else {
      poll(abort);
    }
    return () => controller.abort();
  });
}
