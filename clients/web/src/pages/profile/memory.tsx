import { useSignal } from "@preact/signals";
import { useEffect, useMemo, useState } from "preact/hooks";
import { clamp, formatBytes } from "@/core/format";
import { useSettled } from "@/core/resource";
import { Name } from "@/ui/controls";
import { Async, Empty } from "@/ui/states";
import { type Column, Table } from "@/ui/table";
import { Chart } from "@/views/chart/chart";
import { type Cell, type Subject, useRoute, useView } from "./api";
import { columnsOf } from "./operators";
import { Card, figures, formatShare, formatUs, Grid, greatest, Properties } from "./parts";
import { t } from "./strings";

interface Pool {
  name: string;
  graph: string | null;
  peak_bytes: number;
  points: [x: number, bytes: number][];
}

interface Tensor {
  tensor_name: string;
  size: number;
  type: string;
  shape: string;
  data_type: string;
}

const GIB = 2 ** 30;

/** What is alive at one operator of a MindSpore graph. */
function Tensors({ subject, graph, node }: { subject: Subject; graph: string; node: number }) {
  const graphs = useRoute<Record<string, { graph_id: number; nodes?: { name: string }[] }>>(
    subject,
    "memory-graphics",
  );
  const alive = useRoute<{ breakdowns: Tensor[] }>(subject, "memory-breakdowns", {
    graph_id: graph,
    node_id: node,
  });
  const nodes = Object.values(graphs.data ?? {}).find(({ graph_id }) => `${graph_id}` === graph)?.nodes;
  const columns = (tensors: Tensor[]): Column<Tensor>[] => [
    {
      key: "name",
      title: t.name,
      value: (row) => row.tensor_name,
      cell: (row) => <Name text={row.tensor_name} />,
    },
    figures(t.size, ({ size }) => size * GIB, formatBytes, GIB * greatest(tensors, ({ size }) => size)),
    { key: "type", title: t.role, width: 110, value: ({ type }) => type },
    { key: "shape", title: t.shape, width: 200, value: (row) => `${row.data_type} [${row.shape}]` },
  ];
  return (
    <Card
      label={t.aliveAt(nodes?.[node]?.name ?? `${node}`)}
      wide
      actions={<span class="muted">{t.aliveHint}</span>}
    >
      <Async of={alive}>
        {({ breakdowns }) => (
          <Table
            label={t.tensorTable}
            columns={columns(breakdowns)}
            rows={breakdowns}
            rowKey={(row) => row.tensor_name}
            sort={{ key: t.size, descending: true }}
          />
        )}
      </Async>
    </Card>
  );
}

function PoolCards({ subject, pool }: { subject: Subject; pool: Pool }) {
  const { name, graph, points, peak_bytes } = pool;
  const peakAt = points.find(([, bytes]) => bytes === peak_bytes)?.[0] ?? 0;
  const power = clamp(Math.floor(Math.log2(peak_bytes) / 10), 0, 3);
  const scale = graph === null ? 1e-6 : 1;
  const curves = useMemo(() => {
    // What is allocated stays so until the next point.
    const corners =
      graph !== null
        ? points
        : points.flatMap((point, at) => [[point[0], (points[at - 1] ?? point)[1]] as const, point]);
    return [
      {
        label: name,
        style: 0,
        x: corners.map(([x]) => x * scale),
        last: corners.map(([, bytes]) => bytes / 1024 ** power),
      },
    ];
  }, [points]);
  const cursor = useSignal<number | undefined>(undefined);
  const [node, setNode] = useState(peakAt);
  useEffect(
    () =>
      cursor.subscribe((x) => x !== undefined && setNode(clamp(Math.round(x), 0, points.at(-1)?.[0] ?? 0))),
    [points],
  );
  const settled = useSettled(node, 120);
  const capacity = name !== "host" && subject.device.capacity_bytes;
  return (
    <>
      <section class="card fill profile-card wide" aria-label={name}>
        <div class="padded">
          <Properties
            facts={[
              [t.peakOf(name), formatBytes(peak_bytes)],
              [t.reachedAt, graph === null ? formatUs(peakAt) : t.operatorNumber(peakAt)],
              ...(capacity
                ? [[t.ofCapacity(formatBytes(capacity)), formatShare(peak_bytes / capacity)] as const]
                : []),
            ]}
          />
        </div>
        <Chart
          label={t.allocated(["B", "KiB", "MiB", "GiB"][power] ?? "", graph !== null)}
          curves={curves}
          axis={graph === null ? "relative" : "index"}
          cursor={cursor}
          marker={graph === null ? peakAt * scale : settled}
        />
      </section>
      {graph !== null && points.length > 0 && <Tensors subject={subject} graph={graph} node={settled} />}
    </>
  );
}

/** What each operator of a trace allocated itself, less what it freed. */
function Allocators(subject: Subject) {
  const sort = subject.device.capacity_bytes ? "self_device_bytes" : "self_host_bytes";
  const table = useView<{ columns: string[]; rows: Cell[][] }>(subject, "operators", {
    view: "operators",
    sort,
    limit: 50,
  });
  return (
    <Card label={t.allocators} wide>
      <Async of={table}>
        {({ columns, rows }) => {
          const shown = columnsOf(columns, rows, "operators", sort).filter(({ key }) => !key.endsWith("_us"));
          const allocating = rows.filter((row) => Number(row[columns.indexOf(sort)]) > 0);
          return (
            <Table
              label={t.allocatorTable}
              columns={shown}
              rows={allocating}
              rowKey={([name]) => `${name}`}
              sort={{ key: sort, descending: true }}
            />
          );
        }}
      </Async>
    </Card>
  );
}

export function Memory(subject: Subject) {
  const memory = useView<{ pools: Pool[] }>(subject, "memory", { width: 4000 });
  return (
    <Async of={memory}>
      {({ pools }) =>
        pools.length ? (
          <Grid>
            {pools.map((pool) => (
              <PoolCards key={pool.name} subject={subject} pool={pool} />
            ))}
            {subject.profile.kind === "torch" && <Allocators {...subject} />}
          </Grid>
        ) : (
          <Empty title={t.notRecorded}>{t.tabs.memory[subject.profile.kind]}</Empty>
        )
      }
    </Async>
  );
}
