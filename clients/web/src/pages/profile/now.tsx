/** Has a watched job record its next steps, and opens the result. */
import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { getJson, postJson } from "@/core/api";
import { useCommands } from "@/core/commands";
import { useResource } from "@/core/resource";
import { href, navigate } from "@/core/router";
import { type Session, sessions } from "@/core/sessions";
import { JOBS } from "@/pages/jobs/api";
import { runOfJob } from "@/pages/runs/store";
import { Button, Checkbox, CommandButton, Select } from "@/ui/controls";
import { Dialog } from "@/ui/overlays";
import { Banner } from "@/ui/states";
import { t } from "./now_strings";

const STEP_COUNTS = [1, 2, 3, 5, 10, 20];
const POLL_MS = 400;

interface Asked {
  request: number;
  job_id: string;
}

interface Job {
  state: string;
  attempts: unknown[];
  profile: {
    request: number;
    state: "waiting" | "recording" | "done" | "failed";
    recording: string | null;
    notes: { rank: number; text: string }[];
  } | null;
}

export const profileOfJob = (id: string, attempts: number, recording?: string | null): string =>
  href(["profile"], { run: runOfJob(id, attempts), recording });

function Progress({ asked, isPaused, onClose }: { asked: Asked; isPaused: boolean; onClose(): void }) {
  const progressOf = (job?: Job) =>
    job?.profile && job.profile.request >= asked.request ? job.profile : undefined;
  const stateOf = (job?: Job) =>
    progressOf(job)?.state ?? (job && job.state !== "running" ? "failed" : "waiting");
  const isOver = (job?: Job) => stateOf(job) === "done" || stateOf(job) === "failed";
  const { data: job, error } = useResource(
    (abort) => getJson<Job>(`${JOBS}/${asked.job_id}`, {}, abort),
    [asked],
    (loaded) => (isOver(loaded) ? 0 : POLL_MS),
  );
  const state = stateOf(job);
  const notes = progressOf(job)?.notes ?? [];
  function open() {
    onClose();
    navigate(profileOfJob(asked.job_id, job?.attempts.length ?? 1, job?.profile?.recording));
  }
  useEffect(() => {
    if (state === "done" && !notes.length) open();
  }, [state]);
  return (
    <div class="stack padded">
      <p role="status">{isPaused && !isOver(job) ? t.paused : t.states[state]}</p>
      {error && <Banner tone="danger">{error.message}</Banner>}
      {notes.map(({ rank, text }) => (
        <p key={rank}>{t.note(rank, text)}</p>
      ))}
      <div class="row">
        <span class="grow" />
        <Button onClick={onClose}>{t.close}</Button>
        {state === "done" && (
          <Button kind="primary" onClick={open}>
            {t.open}
          </Button>
        )}
      </div>
    </div>
  );
}

function Form({ jobs, onAsked }: { jobs: readonly Session[]; onAsked(asked: Asked): void }) {
  const [id, setId] = useState<string>();
  const [steps, setSteps] = useState(5);
  const [ranks, setRanks] = useState("");
  const [stacks, setStacks] = useState(false);
  const [error, setError] = useState<Error>();
  const session = jobs.find((each) => each.id === id) ?? jobs[0];
  if (!session) return <p class="padded">{t.noJob}</p>;
  function submit(event: Event) {
    event.preventDefault();
    const body = {
      steps,
      stacks,
      ranks: ranks
        .split(/[\s,]+/)
        .filter(Boolean)
        .map(Number),
    };
    postJson<Asked>(`api/v1/sessions/${session?.id}/profile`, body).then(onAsked, setError);
  }
  return (
    <form class="stack padded" onSubmit={submit}>
      <p>{t.explanation}</p>
      <Select
        ofNames
        label={t.job}
        value={session.id}
        options={jobs.map((each) => ({ value: each.id, label: each.name ?? each.id }))}
        onChange={setId}
      />
      <Select
        label={t.steps}
        value={steps}
        options={STEP_COUNTS.map((value) => ({ value, label: `${value}` }))}
        onChange={setSteps}
      />
      {session.ranks.length > 1 && (
        <label class="field">
          <span class="muted">{t.ranks}</span>
          <input
            value={ranks}
            placeholder={t.ranksHint}
            onInput={({ currentTarget }) => setRanks(currentTarget.value)}
          />
        </label>
      )}
      <Checkbox checked={stacks} onChange={setStacks}>
        {t.stacks}
      </Checkbox>
      {error && <Banner tone="danger">{error.message}</Banner>}
      <div class="row">
        <span class="grow" />
        <Button kind="primary" submit>
          {t.record}
        </Button>
      </div>
    </form>
  );
}

/** With `job` it offers only that one. The dialog outlasts the job, so that it can say what became of it. */
export function useProfileNow(job?: string): [button: ComponentChildren, dialog: ComponentChildren] {
  const [isOpen, setOpen] = useState(false);
  const [asked, setAsked] = useState<Asked>();
  const jobs = (sessions.value ?? []).filter(
    ({ source, job_id, ended }) => source === "live" && job_id && !ended && (!job || job === job_id),
  );
  const command = { title: t.title, disabled: !jobs.length && t.noJob, run: () => setOpen(true) };
  useCommands(t.title, [command]);
  function close() {
    setOpen(false);
    setAsked(undefined);
  }
  const isPaused = jobs.some(({ job_id, state }) => job_id === asked?.job_id && state === "waiting");
  const button = jobs.length > 0 && (
    <CommandButton icon="target" command={command}>
      {t.title}
    </CommandButton>
  );
  const dialog = isOpen && (
    <Dialog title={t.title} onClose={close}>
      {asked ? (
        <Progress asked={asked} isPaused={isPaused} onClose={close} />
      ) : (
        <Form jobs={jobs} onAsked={setAsked} />
      )}
    </Dialog>
  );
  return [button, dialog];
}

export const ProfileNow = ({ job }: { job: string }) => <>{useProfileNow(job)}</>;
