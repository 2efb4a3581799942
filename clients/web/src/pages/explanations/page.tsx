/** `#/explanations?job=&tab=&label=&outcome=&order=&bare=&page=` */
import "./explanations.css";
import { useState } from "preact/hooks";
import { getJson } from "@/core/api";
import { useResource } from "@/core/resource";
import { href, navigate, param } from "@/core/router";
import { nameOf } from "@/pages/runs/store";
import { Select } from "@/ui/controls";
import { Async, Empty } from "@/ui/states";
import { Tabs } from "@/ui/tabs";
import { EXPLAINER, type Job } from "./job";
import { Samples } from "./samples";
import { Scores } from "./scores";
import { t } from "./strings";

const TABS = ["saliency", "hoc", "scores"] as const;
const MOST_JOBS = 999;
const LISTING_MS = 3000;
const LOADING_MS = 500;

const open = (job: string, tab?: string) => navigate(href(["explanations"], { job, tab }));

function JobView({ ids, job }: { ids: string[]; job: Job }) {
  const lacks = {
    saliency: job.classes.every((each) => !each.saliency_sample_count),
    hoc: job.classes.every((each) => !each.hoc_sample_count),
    scores: false,
  };
  const tab = TABS.find((key) => key === param("tab")) ?? (lacks.saliency && !lacks.hoc ? "hoc" : "saliency");
  return (
    <>
      <div class="toolbar">
        <Select
          ofNames
          label={t.job}
          value={job.train_id}
          options={ids.map((value) => ({ value, label: nameOf(value) }))}
          onChange={open}
        />
        <Tabs
          label={t.views}
          value={tab}
          options={TABS.map((value) => ({
            value,
            label: t.tabs[value],
            disabled: lacks[value] && t.notRecorded,
          }))}
          onChange={(key) => open(job.train_id, key)}
        />
      </div>
      {tab === "scores" ? (
        <Scores job={job} />
      ) : (
        <Samples key={`${tab} ${job.train_id}`} job={job} kind={tab} />
      )}
    </>
  );
}

function JobOf({ ids, train_id }: { ids: string[]; train_id: string }) {
  const job = useResource(
    (abort) => getJson<Job>(`${EXPLAINER}/explain-job`, { train_id }, abort),
    [train_id],
    ({ status }) => (status === "LOADED" ? 0 : LOADING_MS),
  );
  return <Async of={job}>{(loaded) => <JobView ids={ids} job={loaded} />}</Async>;
}

/** With no job in the address it is the one that was newest, which a newer one does not replace. */
function Jobs({ ids }: { ids: string[] }) {
  const [first = ""] = useState(ids[0]);
  const id = param("job") || (ids.includes(first) ? first : (ids[0] ?? ""));
  if (ids.includes(id)) return <JobOf key={id} ids={ids} train_id={id} />;
  return (
    <Empty icon="folder" title={t.noSuchJob(nameOf(id))}>
      {t.noSuchJobHint}
      <a href={href(["explanations"])}>{t.otherJobs}</a>
    </Empty>
  );
}

export default function ExplanationsPage() {
  const jobs = useResource(
    (abort) =>
      getJson<{ explain_jobs: { train_id: string }[] }>(
        `${EXPLAINER}/explain-jobs`,
        { limit: MOST_JOBS },
        abort,
      ),
    [],
    () => LISTING_MS,
  );
  return (
    <Async of={jobs}>
      {({ explain_jobs }) =>
        explain_jobs.length ? (
          <Jobs ids={explain_jobs.map(({ train_id }) => train_id)} />
        ) : (
          <Empty icon="image" title={t.noJobs}>
            {t.noJobsHint}
          </Empty>
        )
      }
    </Async>
  );
}
