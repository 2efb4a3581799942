import { useState } from "preact/hooks";
import { deleteAt, getJson } from "@/core/api";
import { formatTime } from "@/core/format";
import { useResource } from "@/core/resource";
import { href, navigate, param } from "@/core/router";
import type { Finding } from "@/pages/debugger/api";
import { FindingText } from "@/pages/debugger/finding";
import { ConfirmStop } from "@/pages/debugger/runbar";
import { ProfileNow, profileOfJob } from "@/pages/profile/now";
import { Badge, Button } from "@/ui/controls";
import { Confirm } from "@/ui/overlays";
import { Split } from "@/ui/panes";
import { Async, Banner } from "@/ui/states";
import { JOBS, type Job, liveSession } from "./api";
import { WhatChanged } from "./changes";
import { Curves } from "./curves";
import { durationOf, LEVEL_TONES, State, textOf } from "./parts";
import { t } from "./strings";

const REFRESH_MS = 1000;
/** One that seems lost may only be suspended, or cut off. */
const LOST_REFRESH_MS = 10_000;

function useJob(id: string) {
  return useResource(
    !!id && ((abort) => getJson<Job>(`${JOBS}/${encodeURIComponent(id)}`, {}, abort)),
    [id],
    ({ state }) => (state === "running" ? REFRESH_MS : state === "lost" ? LOST_REFRESH_MS : 0),
  );
}

function Actions({ job, onError }: { job: Job; onError(error: Error): void }) {
  const [confirming, setConfirming] = useState(false);
  const close = () => setConfirming(false);
  const session = job.state === "running" ? liveSession(job.id) : undefined;
  const forget = () => deleteAt(`${JOBS}/${job.id}`).then(() => navigate(href(["jobs"]), "replace"), onError);
  return (
    <>
      {session && (
        <Button
          kind="primary"
          icon="graph"
          onClick={() => navigate(href(["debug", session.id], { id: job.id }))}
        >
          {t.debug}
        </Button>
      )}
      {job.saved_step?.where === "here" && (
        <Button
          kind={session ? undefined : "primary"}
          icon="graph"
          onClick={() => navigate(href(["debug"], { dump: `job:${job.id}` }))}
        >
          {t.openStep(job.saved_step.step)}
        </Button>
      )}
      <ProfileNow job={job.id} />
      {job.has_traces && (
        <a class="button" href={profileOfJob(job.id, job.attempts.length)}>
          {t.profile}
        </a>
      )}
      {session && (
        <Button icon="stop" onClick={() => setConfirming(true)}>
          {t.stop}
        </Button>
      )}
      {job.state !== "running" && (
        <Button icon="trash" onClick={() => setConfirming(true)}>
          {t.forget}
        </Button>
      )}
      {confirming && session && <ConfirmStop session={session} onClose={close} />}
      {confirming && job.state !== "running" && (
        <Confirm
          title={t.forgetTitle(job.name || job.id)}
          action={t.forgetJob}
          onClose={close}
          onConfirm={forget}
        >
          {t.forgetWarning}
        </Confirm>
      )}
    </>
  );
}

function Notices({ job: { id, state, damage, watched, saved_step: saved } }: { job: Job }) {
  return (
    <>
      {state === "lost" && <Banner tone="warning">{t.lostHint}</Banner>}
      {state !== "lost" && state !== "running" && watched.reason && (
        <Banner tone="warning">{t.notWatched(watched.reason)}</Banner>
      )}
      {Object.entries(damage).map(([file, reason]) => (
        <Banner key={file} tone="warning">
          {t.lostFile(file, reason)}
        </Banner>
      ))}
      {saved?.where === "host" && (
        <Banner tone="accent">{t.stepElsewhere(saved.step, saved.host, id)}</Banner>
      )}
      {saved?.where === "evicted" && <Banner tone="accent">{t.stepEvicted(saved.step)}</Banner>}
    </>
  );
}

function Card({ finding, hasAttempts }: { finding: Finding; hasAttempts: boolean }) {
  const { level, kind, headline, step, ranks = [], attempt, count = 1, file, line, code } = finding;
  return (
    <article class="card debug-finding jobs-finding" data-tone={LEVEL_TONES[level]}>
      <h3>{headline}</h3>
      <div class="row">
        <Badge tone={LEVEL_TONES[level]}>{`${level}: ${kind}`}</Badge>
        <span class="muted">{t.where(step, ranks, hasAttempts ? attempt : undefined, count)}</span>
      </div>
      {file && (
        <div class="debug-source">
          <span class="muted">{`${file}:${line}`}</span>
          {code && <code>{code}</code>}
        </div>
      )}
      <FindingText finding={finding} />
    </article>
  );
}

function Setup({ job }: { job: Job }) {
  const rows: [string, unknown][] = [
    [t.command, job.command],
    [t.folder, job.folder],
    [t.commit, job.commit],
    [t.began, job.began && formatTime(job.began)],
    [t.duration, durationOf(job)],
    [t.hosts, job.hosts.join(", ")],
    [t.versions, job.versions],
    ...(job.optimizers ?? []).map((settings): [string, unknown] => [t.optimizer, settings]),
    [t.id, job.id],
  ];
  return (
    <section class="stack" aria-label={t.setup}>
      <h2>{t.setup}</h2>
      <dl class="jobs-setup">
        {rows
          .filter(([, value]) => value)
          .map(([title, value], index) => (
            <div key={index}>
              <dt>{title}</dt>
              <dd>{textOf(value)}</dd>
            </div>
          ))}
      </dl>
    </section>
  );
}

function Details({ job }: { job: Job }) {
  const [error, setError] = useState<Error>();
  const since = useJob(param("since")).data;
  const other = since?.id === param("since") ? since : undefined;
  return (
    <>
      <section class="toolbar" aria-label={t.job}>
        <a href={href(["jobs"])}>{t.allJobs}</a>
        <h2 class="clip jobs-name">{job.name || job.id}</h2>
        <State job={job} />
        <span class="grow" />
        <Actions job={job} onError={setError} />
      </section>
      {error && (
        <Banner tone="danger" onClose={() => setError(undefined)}>
          {error.message}
        </Banner>
      )}
      <Notices job={job} />
      <Split id="jobs.findings" side="left" label={t.findings} percent={40}>
        <div class="scroll jobs-side" tabIndex={0}>
          <section class="stack" aria-label={t.findings}>
            <h2>{t.findings}</h2>
            {job.findings.map((finding) => (
              <Card key={finding.id} finding={finding} hasAttempts={job.attempts.length > 1} />
            ))}
            {!job.findings.length && <p class="muted">{t.foundNothing(job.watched.steps)}</p>}
          </section>
          <WhatChanged job={job} other={other} />
          <Setup job={job} />
        </div>
        <Curves job={job} other={other} />
      </Split>
    </>
  );
}

export const JobPage = ({ id }: { id: string }) => (
  <Async of={useJob(id)}>{(job) => <Details job={job} />}</Async>
);
