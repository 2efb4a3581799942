/** docs/api/jobs.md has the shapes. */
import type { WireNumber } from "@/core/format";
import { type Session, sessions } from "@/core/sessions";
import type { Finding } from "@/pages/debugger/api";

export interface JobSummary {
  id: string;
  name: string;
  state: "running" | "finished" | "failed" | "stopped" | "stopped_at_finding" | "lost";
  status: number | null;
  signal: number | null;
  began: number | null;
  ended: number | null;
  step: number;
  loss: WireNumber | null;
  levels: Record<Finding["level"], number>;
  damaged?: boolean;
}

export interface JobList {
  jobs: JobSummary[];
  total: number;
}

export interface Job extends JobSummary {
  command: string[] | null;
  folder: string | null;
  commit: string | null;
  hosts: string[];
  versions: Record<string, string> | null;
  optimizers: Record<string, unknown>[] | null;
  attempts: { number: number; steps: number; world_size: number }[];
  saved_step: { step: number; host: string; where: "here" | "host" | "evicted" } | null;
  has_traces: boolean;
  damage: Record<string, string>;
  findings: Finding[];
  watched: { steps: number; complete: boolean; reason?: string };
}

export interface Changes {
  setup: { name: string; value: unknown; other: unknown }[];
  losses: { compared: number; parted: boolean; step: number; value: WireNumber; other: WireNumber };
}

export const JOBS = "api/v1/jobs";

/** The job's session, while it is connected to this server. */
export const liveSession = (id: string): Session | undefined =>
  sessions.value?.find(({ job_id, ended }) => job_id === id && !ended);
