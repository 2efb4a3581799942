/** MindSpore's data pipeline: its queues, its operators and the processors that run them. */
import { useState } from "preact/hooks";
import { useResource } from "@/core/resource";
import { Badge } from "@/ui/controls";
import { Async, Empty } from "@/ui/states";
import { type Column, Table } from "@/ui/table";
import { ask, type Subject, useRoute } from "./api";
import { Card, figures, formatShare, Grid, SeriesChart } from "./parts";
import { t } from "./strings";

type Series = Record<string, number[]>;
type Counts = { summary: { empty_batch_count: number; total_batch: number } };

interface Stages {
  data_process?: { status: string };
  data_transmission?: { status: string };
  device_queue_info?: Counts;
  get_next_queue_info?: Counts;
}

function Flow(subject: Subject) {
  const stages = useRoute<Stages>(subject, "process_summary");
  const stage = (title: string, state?: { status: string }) => (
    <li>
      <b>{title}</b>
      {state?.status === "warning" && <Badge tone="warning">{t.bottleneck}</Badge>}
    </li>
  );
  const queue = (title: string, { summary }: Counts) => (
    <li class="queue">
      <b>{title}</b>
      <span class="muted">{t.emptyFor(summary.empty_batch_count, summary.total_batch)}</span>
    </li>
  );
  return (
    <Async of={stages}>
      {({ data_process, data_transmission, device_queue_info, get_next_queue_info }) => (
        <ol class="profile-flow" aria-label={t.flow}>
          {stage(t.processing, data_process)}
          {device_queue_info && queue(t.hostQueue, device_queue_info)}
          {data_transmission && stage(t.transmission, data_transmission)}
          {get_next_queue_info && queue(t.deviceQueue, get_next_queue_info)}
          {stage(t.training)}
        </ol>
      )}
    </Async>
  );
}

/** The series of both queues from one route, under our own names. */
function QueueChart({ subject, route, label }: { subject: Subject; route: string; label: string }) {
  const series = useResource(
    async (abort) => {
      const lists = ["device_queue", "get_next"].map(async (type) => {
        const { info = {} } = await ask<{ info?: Series }>(subject, route, abort, { type });
        return Object.entries(info).map(
          ([name, values]) => [t.queueSeries[`${type} ${name}`] ?? name, values] as const,
        );
      });
      return Object.fromEntries((await Promise.all(lists)).flat());
    },
    [subject.run, subject.device.id],
  );
  return (
    <div class="card fill profile-card">
      <Async of={series}>{(all) => <SeriesChart label={label} series={all} />}</Async>
    </div>
  );
}

type Operator = [
  id: number,
  type: string,
  workers: number,
  samples: number[] | null,
  mean: number | null,
  length: number | null,
  usage: number,
  interval: number,
  parent: number | null,
];

function Operators({ operators }: { operators: Operator[] }) {
  const queued = operators.filter((row) => row[3]?.length);
  const [chosen, choose] = useState(queued[0]);
  const nameOf = ([id, type]: Operator) => `${type} ${id}`;

  const columns: Column<Operator>[] = [
    { key: "name", title: t.name, value: nameOf },
    { key: "feeds", title: t.feeds, width: 64, numeric: true, value: (row) => row[8] },
    { ...figures(t.workers, (row: Operator) => row[2], String), width: 80 },
    { ...figures(t.queueUse, (row: Operator) => row[5] && row[6], formatShare, 1), width: 170 },
  ];
  return (
    <>
      <Card label={t.datasetOperators}>
        <Table
          label={t.datasetTable}
          columns={columns}
          rows={operators}
          rowKey={([id]) => id}
          isSelected={(row) => row === chosen}
          onPick={(row) => choose(row)}
        />
      </Card>
      <div class="card fill profile-card">
        {chosen?.[3] ? (
          <SeriesChart
            label={t.queueOf(nameOf(chosen), chosen[7])}
            axis="index"
            series={{ [t.rowsWaiting]: chosen[3], [t.capacity]: chosen[3].map(() => chosen[5] ?? 0) }}
          />
        ) : (
          <Empty title={t.noQueue}>{t.noQueueHint}</Empty>
        )}
      </div>
    </>
  );
}

function Pipeline(subject: Subject) {
  const table = useRoute<{ object: Operator[] }>(
    subject,
    "minddata-pipeline/op-queue",
    {},
    { filter_condition: { is_display_op_detail: true } },
  );
  if (table.data) return <Operators operators={table.data.object} />;
  return (
    <Card label={t.datasetOperators} wide>
      <Async of={table}>{() => null}</Async>
    </Card>
  );
}

type Loads = Record<string, { metrics: number[] }>;

interface CpuUse {
  sampling_interval: number;
  device_info: Loads;
  process_info: Loads;
}

function Processors(subject: Subject) {
  const use = useRoute<CpuUse>(subject, "minddata-cpu-utilization-summary", {}, {});
  const percentages = (whose: string, loads: Loads) =>
    Object.entries(loads).flatMap(([name, { metrics }]) => {
      const kind = /^(user|sys|io)_utilization$/.exec(name)?.[1];
      return kind ? [[`${whose}, ${kind}`, metrics] as const] : [];
    });
  return (
    <div class="card fill profile-card wide">
      <Async of={use}>
        {({ sampling_interval, device_info, process_info }) => (
          <SeriesChart
            label={t.cpuUse(sampling_interval)}
            axis="index"
            series={Object.fromEntries([
              ...percentages(t.machine, device_info),
              ...percentages(t.job, process_info),
            ])}
          />
        )}
      </Async>
    </div>
  );
}

export function Input(subject: Subject) {
  const { has } = subject.device;
  return (
    <>
      {has.includes("queues") && (
        <div>
          <Flow {...subject} />
        </div>
      )}
      <Grid>
        {has.includes("queues") && <QueueChart subject={subject} route="queue_info" label={t.queueSizes} />}
        {has.includes("queues") && <QueueChart subject={subject} route="minddata_op" label={t.queueCosts} />}
        {has.includes("pipeline") && <Pipeline {...subject} />}
        {has.includes("cpu") && <Processors {...subject} />}
      </Grid>
    </>
  );
}
