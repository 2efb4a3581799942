/** The replies of docs/api/jobs.md and docs/api/inspection.md. */
import { postJson } from "@/core/api";
import type { WireNumber } from "@/core/format";
import type { WatchCondition } from "@/core/sessions";
import type { Kind } from "@/views/graph/source";

export interface Statistics {
  count: number;
  nan: number;
  neg_inf: number;
  pos_inf: number;
  zero: number;
  min: WireNumber | null;
  max: WireNumber | null;
  mean: WireNumber | null;
}

export interface Slot {
  dtype: string | null;
  shape: number[];
  statistics?: Statistics | null;
  status?: "ok" | "missing" | "not_paused";
}

export interface Frame {
  file: string | null;
  line: number | null;
  code: string | null;
}

export interface NodeName {
  graph_name: string;
  name: string;
}

export interface Node extends NodeName {
  type: string;
  kind: Kind;
  hits: number;
  source: Frame | null;
  slots: Slot[];
  control?: boolean;
}

export interface NodeDetail extends Node {
  attributes: Record<string, string>;
  stack: Frame[];
  inputs: Node[];
  outputs: Node[];
  input_count: number;
  output_count: number;
}

export interface Finding extends Frame {
  id?: string;
  ranks?: number[];
  attempt?: number;
  secondhand?: boolean;
  kind: string;
  level: "error" | "warning" | "note";
  step: number;
  rank: number;
  name: string;
  message: string;
  headline: string;
  detail: string | null;
  advice: string | null;
  count?: number;
  related?: { file: string; line: number; what: string }[];
  evidence?: Record<string, unknown>;
  graph_name: string | null;
  node_name: string | null;
  /** Of a difference between dumps: the output, and where in it the largest is. */
  slot?: number;
  index?: number[] | null;
  /** What the other dump calls it. */
  other_name?: string;
}

export interface Hit {
  rank: number;
  graph_name: string;
  node_name: string;
  slot: number | string;
  watchpoint: { id: number; watch_condition: WatchCondition; error_list: string[] };
}

export interface Hits {
  total: number;
  outdated: boolean;
  hits: Hit[];
}

export interface Trace {
  end: "origin" | "parameter" | "constant" | "unknown" | "finite" | "limit";
  path: Node[];
}

export interface TensorSummary {
  step: number;
  has_previous: boolean;
  dtype: string;
  shape: number[];
  statistics: Statistics;
  std: WireNumber | null;
  histogram: number[];
  first: Record<"nan" | "pos_inf" | "neg_inf", number[][]>;
}

export interface Coverage {
  id: number;
  leaves: number;
  /** Whether it covers all of its condition's category. */
  whole: boolean;
  named: NodeName[];
  /** Nodes that were added to it by name, and that the graph lacks. */
  missing: NodeName[];
  at_node: "all" | "some" | "none" | null;
}

export const nonFinite = (statistics: Statistics | null | undefined): number =>
  statistics ? statistics.nan + statistics.pos_inf + statistics.neg_inf : 0;

export const sessionPath = (session: string, route: string): string => `api/v1/sessions/${session}/${route}`;

/** Gives the id of the dump's session. */
export const openDump = async (dump: string, abort?: AbortSignal): Promise<string> =>
  (await postJson<{ id: string }>("api/v1/sessions", { dump }, abort)).id;
