import { useMemo } from "preact/hooks";
import { numberParam, param, setParams } from "@/core/router";
import { Charts } from "@/pages/runs/charts";
import { runOfJob, useRuns } from "@/pages/runs/store";
import { Checkbox, Select } from "@/ui/controls";
import { Async, Empty } from "@/ui/states";
import type { Job } from "./api";
import { t } from "./strings";

/** With `other`, that job's last attempt is drawn beside this one. */
export function Curves({ job, other }: { job: Job; other: Job | undefined }) {
  const attempt = numberParam("attempt", job.attempts.length);
  const norms = !!param("norms");
  const ids = [
    runOfJob(job.id, attempt, norms),
    ...(other ? [runOfJob(other.id, other.attempts.length, norms)] : []),
  ];
  const list = useRuns(ids);
  const runs = useMemo(
    () => list.data?.runs.filter(({ id }) => ids.includes(id)) ?? [],
    [list.data, ids.join()],
  );
  return (
    <section class="fill" aria-label={t.curves}>
      <div class="toolbar">
        {job.attempts.length > 1 && (
          <Select
            label={t.attempt}
            value={attempt}
            options={job.attempts.map(({ number, steps }) => ({
              value: number,
              label: t.attemptNamed(number, steps),
            }))}
            onChange={(number) => setParams({ attempt: number })}
          />
        )}
        <Checkbox checked={norms} onChange={(checked) => setParams({ norms: checked })}>
          {t.norms}
        </Checkbox>
      </div>
      <Async of={list}>
        {() =>
          runs.length ? (
            <Charts runs={runs} styleOf={({ id }) => ids.indexOf(id)} />
          ) : (
            <Empty icon="chart" title={t.noCurves}>
              {t.noCurvesHint}
            </Empty>
          )
        }
      </Async>
    </section>
  );
}
