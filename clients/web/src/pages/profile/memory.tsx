import { type Signal, useSignal } from "@preact/signals";
import { useEffect, useMemo, useState } from "preact/hooks";
import { clamp, formatBytes } from "@/core/format";
import { useSettled } from "@/core/resource";
import { setParams } from "@/core/router";
import { Name } from "@/ui/controls";
import { Async, Empty } from "@/ui/states";
import { type Column, Table } from "@/ui/table";
import { Chart } from "@/views/chart/chart";
import { type Subject, useRoute, useView } from "./api";
import { Holders, useHolders } from "./holders";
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

interface PoolProps {
  subject: Subject;
  pool: Pool;
}

interface CurveProps extends PoolProps {
  cursor?: Signal<number | undefined>;
  /** In the unit of the pool's points. By default it is at the peak. */
  marker?: number;
  onPick?(): void;
}

const peakOf = ({ points, peak_bytes }: Pool) => points.find(([, bytes]) => bytes === peak_bytes)?.[0] ?? 0;

function Curve({ subject, pool, cursor, marker, onPick }: CurveProps) {
  const { name, graph, points, peak_bytes } = pool;
  const peakAt = peakOf(pool);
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
  const capacity = name !== "host" && subject.device.capacity_bytes;
  return (
    <section
      class="card fill profile-card wide"
      aria-label={name}
      onClick={({ target }) => target instanceof HTMLCanvasElement && onPick?.()}
      onKeyDown={({ target, key }) => target instanceof HTMLCanvasElement && key === "Enter" && onPick?.()}
    >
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
        marker={(marker ?? peakAt) * scale}
      />
    </section>
  );
}

function GraphPool({ subject, pool }: PoolProps) {
  const { graph, points } = pool;
  const cursor = useSignal<number | undefined>(undefined);
  const [node, setNode] = useState(peakOf(pool));
  useEffect(
    () =>
      cursor.subscribe((x) => x !== undefined && setNode(clamp(Math.round(x), 0, points.at(-1)?.[0] ?? 0))),
    [points],
  );
  const settled = useSettled(node, 120);
  return (
    <>
      <Curve subject={subject} pool={pool} cursor={cursor} marker={settled} />
      {graph !== null && points.length > 0 && <Tensors subject={subject} graph={graph} node={settled} />}
    </>
  );
}

function TracePool({ subject, pool }: PoolProps) {
  const cursor = useSignal<number | undefined>(undefined);
  const held = useHolders(subject, pool.name);
  const pick = () => cursor.value !== undefined && setParams({ at: (1e6 * cursor.value).toFixed(3) });
  return (
    <>
      <Curve subject={subject} pool={pool} cursor={cursor} marker={held.data?.at_us} onPick={pick} />
      <Holders pool={pool.name} held={held} />
    </>
  );
}

export function Memory(subject: Subject) {
  const memory = useView<{ pools: Pool[] }>(subject, "memory", { width: 4000 });
  return (
    <Async of={memory}>
      {({ pools }) =>
        pools.length ? (
          <Grid>
            {pools.map((pool) => {
              const Cards =
                subject.profile.kind === "torch" ? TracePool : pool.graph === null ? Curve : GraphPool;
              return <Cards key={pool.name} subject={subject} pool={pool} />;
            })}
          </Grid>
        ) : (
          <Empty title={t.notRecorded}>{t.tabs.memory[subject.profile.kind]}</Empty>
        )
      }
    </Async>
  );
}
