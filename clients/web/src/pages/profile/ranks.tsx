import { formatBytes, formatNumber } from "@/core/format";
import { numberParam, setParams } from "@/core/router";
import { Badge, Select } from "@/ui/controls";
import { Async } from "@/ui/states";
import { type Column, Table } from "@/ui/table";
import { type Device, type Subject, useRoute } from "./api";
import { Marey } from "./marey";
import { Card, figures, formatMs, Grid, greatest, phaseColumns } from "./parts";
import { t } from "./strings";

const MOST_STEPS = 1000;

/** Ranks wait for each other, so their totals are alike and this is what tells the slowest. */
const ownWork = ({ total_ms, wait_ms, communication_ms }: Device) =>
  total_ms && total_ms - (wait_ms ?? communication_ms ?? 0);

function SideBySide({ profile: { devices, slowest }, device }: Subject) {
  const optional = (
    title: string,
    value: (row: Device) => number | null,
    format: (value: number) => string,
  ) => (greatest(devices, value) ? [figures(title, value, format)] : []);
  const columns: Column<Device>[] = [
    {
      key: "rank",
      title: t.rank,
      width: 110,
      value: ({ id }) => id,
      cell: ({ id }) => (
        <>
          {id}{" "}
          {id === slowest && (
            <Badge tone="warning" title={t.slowestHint}>
              {t.slowest}
            </Badge>
          )}
        </>
      ),
    },
    ...phaseColumns(devices),
    ...(greatest(devices, (row) => row.communication_ms)
      ? [{ ...figures(t.ownWork, ownWork, formatMs, greatest(devices, ownWork)), width: 150 }]
      : []),
    ...optional(t.communication, (row) => row.communication_ms, formatMs),
    ...optional(t.peakMemory, (row) => row.peak_bytes, formatBytes),
  ];
  return (
    <Table
      label={t.rankTable}
      columns={columns}
      rows={devices}
      rowKey={({ id }) => id}
      isSelected={(row) => row === device}
      onPick={({ id }) => setParams({ device: id })}
    />
  );
}

interface OfStep {
  subject: Subject;
  step: number;
}

type Costs = { rank_id: number; communication_info: [communication: number, wait: number] };
type Split = { rank_id: number; step_bottleneck_info?: number[] };

function Communication({ subject, step }: OfStep) {
  const body = { filter_condition: { step_id: step } };
  const costs = useRoute<{ communication: Costs[] }>(subject, "search-cluster-communication", {}, body);
  const splits = useRoute<{ info?: Split[] }>(subject, "cluster-step-trace-summary", {}, body);
  const byRank = new Map(splits.data?.info?.map((row) => [row.rank_id, row.step_bottleneck_info]));
  const splitColumns = t.splits.flatMap((title, at) =>
    title && at < (splits.data?.info?.[0]?.step_bottleneck_info?.length ?? 0)
      ? figures(title, ({ rank_id }: Costs) => byRank.get(rank_id)?.[at], formatMs)
      : [],
  );
  return (
    <Async of={costs}>
      {({ communication: rows }) => {
        const most = greatest(rows, ({ communication_info: [cost, wait] }) => Math.max(cost, wait));
        const columns: Column<Costs>[] = [
          { key: "rank", title: t.rank, width: 64, value: (row) => row.rank_id },
          {
            ...figures(t.transferring, (row: Costs) => row.communication_info[0], formatMs, most),
            width: undefined,
          },
          {
            ...figures(t.waiting, (row: Costs) => row.communication_info[1], formatMs, most),
            width: undefined,
          },
          ...splitColumns,
        ];
        return (
          <Table label={t.communicationTable} columns={columns} rows={rows} rowKey={(row) => row.rank_id} />
        );
      }}
    </Async>
  );
}

type Link = [ends: string, type: string, ms: number, kilobytes: number, kilobytesPerSecond: number];

function Links({ subject, step }: OfStep) {
  const links = useRoute<{ cluster_link_info: Link[] }>(
    subject,
    "search-cluster-link",
    {},
    { filter_condition: { step_id: step } },
  );
  return (
    <Async of={links}>
      {({ cluster_link_info }) => {
        const rows = cluster_link_info.filter(([ends]) => new Set(ends.split("-")).size > 1);
        const speed = figures(
          t.bandwidth,
          (row: Link) => row[4],
          (rate) => `${formatNumber(rate / 1e6, 3)} GB/s`,
          greatest(rows, (row) => row[4]),
        );
        const columns: Column<Link>[] = [
          { key: "ends", title: t.link, width: 100, value: ([ends]) => ends.replace("-", " → ") },
          { key: "type", title: t.kind, width: 80, value: ([, type]) => type },
          { ...speed, width: undefined },
          figures(t.size, (row) => 1e3 * row[3], formatBytes),
          figures(t.duration, (row) => row[2], formatMs),
        ];
        return (
          <Table
            label={t.linkTable}
            columns={columns}
            rows={rows}
            rowKey={(row) => row.join()}
            sort={{ key: t.bandwidth, descending: false }}
          />
        );
      }}
    </Async>
  );
}

export function Ranks(subject: Subject) {
  const { devices } = subject.profile;
  const everyHas = (extra: "links" | "marey") =>
    devices.every(({ has, steps }) => has.includes(extra) && steps);
  const steps = Math.min(MOST_STEPS, ...devices.map((device) => device.steps));
  const step = Math.min(Math.floor(Math.max(numberParam("step", 0), 0)), steps);
  const picker = (first: number) => (
    <Select
      label={t.step}
      value={Math.max(step, first)}
      options={Array.from({ length: steps + 1 }, (_, value) => ({
        value,
        label: `${value || t.mean}`,
      })).slice(first)}
      onChange={(value) => setParams({ step: value || null })}
    />
  );
  return (
    <Grid>
      <Card label={t.sideBySide} wide>
        <SideBySide {...subject} />
      </Card>
      {everyHas("marey") && (
        <Card label={t.marey} wide actions={picker(1)}>
          <Marey subject={subject} step={step || 1} />
        </Card>
      )}
      {everyHas("links") && (
        <>
          <Card label={t.communication} wide actions={picker(0)}>
            <Communication subject={subject} step={step} />
          </Card>
          <Card label={t.links} wide>
            <Links subject={subject} step={step} />
          </Card>
        </>
      )}
    </Grid>
  );
}
