import { formatDuration } from "@/core/format";
import { Badge, type Tone } from "@/ui/controls";
import { type JobSummary, liveSession } from "./api";
import { t } from "./strings";

const TONES: Partial<Record<keyof typeof t.states, Tone>> = {
  running: "good",
  paused: "warning",
  failed: "danger",
  stopped_at_finding: "danger",
  lost: "warning",
};

export const LEVEL_TONES = { error: "danger", warning: "warning", note: undefined } as const;

const stateOf = ({ id, state }: JobSummary) =>
  state === "running" && liveSession(id)?.state === "waiting" ? "paused" : state;

export function stateText(job: JobSummary): string {
  if (job.state === "failed" && job.signal) return t.withSignal(job.signal);
  return job.state === "failed" && job.status ? t.withStatus(job.status) : t.states[stateOf(job)];
}

export const State = ({ job }: { job: JobSummary }) => (
  <Badge tone={TONES[stateOf(job)]} title={job.state === "lost" ? t.lostHint : undefined}>
    {stateText(job)}
  </Badge>
);

export const Levels = ({ job }: { job: JobSummary }) => (
  <span class="jobs-levels">
    {(["error", "warning", "note"] as const)
      .filter((level) => job.levels[level])
      .map((level) => (
        <Badge key={level} tone={LEVEL_TONES[level]}>
          {t.count(job.levels[level], level)}
        </Badge>
      ))}
    {job.damaged && <Badge tone="warning">{t.damaged}</Badge>}
  </span>
);

export const secondsOf = ({ began, ended }: JobSummary): number | null =>
  began && Math.max(0, (ended ?? Date.now() / 1000) - began);

export const durationOf = (job: JobSummary): string =>
  job.began ? formatDuration(secondsOf(job) ?? 0, 2) : "–";

const quoted = (word: string) =>
  /^[\w./:=@%+,-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

/** A list of words is a command, as a shell would take it. */
export function textOf(value: unknown): string {
  if (value == null) return t.none;
  if (Array.isArray(value))
    return value.every((each) => typeof each === "string")
      ? value.map(quoted).join(" ")
      : `(${value.map(textOf).join(", ")})`;
  if (typeof value !== "object") return String(value);
  return Object.entries(value)
    .map(([key, item]) => `${key} ${textOf(item)}`)
    .join(", ");
}
