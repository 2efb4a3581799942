/** What changed since another job. */
import { getJson } from "@/core/api";
import { formatNumber, formatTime } from "@/core/format";
import { useResource } from "@/core/resource";
import { href, param, setParams } from "@/core/router";
import { runOfJob } from "@/pages/runs/store";
import { Select } from "@/ui/controls";
import { type Changes, JOBS, type Job, type JobList } from "./api";
import { stateText, textOf } from "./parts";
import { t } from "./strings";

const OFFERED = 200;
const LOSS_DIGITS = 7;

function verdictOf({ compared, parted, step, value, other }: Changes["losses"]): string {
  if (parted) return t.parted(step, formatNumber(other, LOSS_DIGITS), formatNumber(value, LOSS_DIGITS));
  return compared ? t.sameUpTo(step) : t.noCommonStep;
}

function Differences({ setup }: Pick<Changes, "setup">) {
  if (!setup.length) return <p>{t.alike}</p>;
  return (
    <table class="jobs-changes" aria-label={t.whatChanged}>
      <thead>
        <tr>
          {[t.setting, t.before, t.now].map((title) => (
            <th key={title} scope="col">
              {title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {setup.map(({ name, value, other }) => (
          <tr key={name}>
            <th scope="row">{name}</th>
            <td>{textOf(other)}</td>
            <td>{textOf(value)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function WhatChanged({ job, other }: { job: Job; other: Job | undefined }) {
  const since = param("since");
  const offered =
    useResource((abort) => getJson<JobList>(JOBS, { limit: OFFERED }, abort), []).data?.jobs ?? [];
  const changes = useResource(
    !!since && ((abort) => getJson<Changes>(`${JOBS}/${job.id}/changes`, { other: since }, abort)),
    [job.id, since, job.state],
  );
  const others = other && !offered.some(({ id }) => id === other.id) ? [...offered, other] : offered;
  const options = others
    .filter(({ id }) => id !== job.id)
    .map((each) => ({
      value: each.id,
      label: `${each.name} ${formatTime(each.began ?? 0)}, ${stateText(each)}`,
    }));
  if (!options.length) return null;
  const shown = since && !changes.loading ? changes.data : undefined;
  return (
    <section class="stack" aria-label={t.whatChanged}>
      <h2>{t.whatChanged}</h2>
      <Select
        label={t.since}
        value={since}
        options={[{ value: "", label: t.chooseJob }, ...options]}
        onChange={(id) => setParams({ since: id })}
      />
      {since && changes.error && (
        <p class="danger" role="alert">
          {changes.error.message}
        </p>
      )}
      {shown && (
        <>
          <p>{verdictOf(shown.losses)}</p>
          <Differences setup={shown.setup} />
          {other && (
            <a
              href={href(["runs"], {
                sel: [other, job].map(({ id, attempts }) => runOfJob(id, attempts.length)),
              })}
            >
              {t.compareRuns}
            </a>
          )}
        </>
      )}
    </section>
  );
}
