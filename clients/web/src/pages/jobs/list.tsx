import { useMemo } from "preact/hooks";
import { getJson } from "@/core/api";
import { formatCount, formatNumber, formatTime } from "@/core/format";
import { useResource } from "@/core/resource";
import { href, param, setParams } from "@/core/router";
import { hasWords } from "@/pages/runs/fields";
import { Button, Copyable, SearchField } from "@/ui/controls";
import { Async, Empty } from "@/ui/states";
import { type Column, Table } from "@/ui/table";
import { JOBS, type JobList, type JobSummary } from "./api";
import { durationOf, Levels, State, secondsOf, stateText } from "./parts";
import { t } from "./strings";

const NEWEST = 1000;
const REFRESH_MS = 2000;
/** An error outranks any number of warnings. */
const ERROR_WEIGHT = 10_000;

const COLUMNS: Column<JobSummary>[] = [
  {
    key: "name",
    title: t.name,
    value: ({ name }) => name,
    cell: ({ id, name }) => <a href={href(["jobs", id])}>{name || id}</a>,
  },
  { key: "state", title: t.state, width: 170, value: stateText, cell: (job) => <State job={job} /> },
  {
    key: "findings",
    title: t.findings,
    width: 230,
    value: ({ levels }) => -(levels.error * ERROR_WEIGHT + levels.warning),
    cell: (job) => <Levels job={job} />,
  },
  {
    key: "step",
    title: t.step,
    width: 90,
    numeric: true,
    value: ({ step }) => step,
    cell: ({ step }) => formatCount(step),
  },
  {
    key: "loss",
    title: t.loss,
    width: 100,
    numeric: true,
    value: ({ loss }) => (loss === null ? null : Number(loss)),
    cell: ({ loss }) => formatNumber(loss),
  },
  {
    key: "began",
    title: t.began,
    width: 170,
    numeric: true,
    value: ({ began }) => began,
    cell: ({ began }) => (began ? formatTime(began) : "–"),
  },
  { key: "duration", title: t.duration, width: 100, numeric: true, value: secondsOf, cell: durationOf },
];

function Listing({ list: { jobs, total } }: { list: JobList }) {
  const filter = param("filter");
  const rows = useMemo(
    () => jobs.filter((job) => hasWords(`${job.name} ${job.id} ${stateText(job)}`, filter)),
    [jobs, filter],
  );
  if (!total) {
    return (
      <Empty icon="play" title={t.noJobs}>
        <p>{t.howTo}</p>
        <Copyable text={t.example} />
      </Empty>
    );
  }
  return (
    <div class="fill jobs-list">
      <div class="toolbar">
        <SearchField
          primary
          label={t.filter}
          value={filter}
          onInput={(text) => setParams({ filter: text }, "replace")}
        />
        {jobs.length < total && (
          <>
            <span class="muted">{t.showing(jobs.length, total)}</span>
            <Button onClick={() => setParams({ all: true })}>{t.showAll}</Button>
          </>
        )}
      </div>
      <Table label={t.jobs} columns={COLUMNS} rows={rows} rowKey={({ id }) => id} />
    </div>
  );
}

export function Jobs() {
  const limit = param("all") ? undefined : NEWEST;
  const list = useResource(
    (abort) => getJson<JobList>(JOBS, { limit }, abort),
    [limit],
    () => REFRESH_MS,
  );
  return <Async of={list}>{(loaded) => <Listing list={loaded} />}</Async>;
}
