/** What holds a trace's memory at one moment. */
import { formatBytes, formatCount } from "@/core/format";
import type { Resource } from "@/core/resource";
import { param, setParams } from "@/core/router";
import { Segmented } from "@/ui/controls";
import { Async, Empty } from "@/ui/states";
import { type Column, Table } from "@/ui/table";
import { type Subject, useView } from "./api";
import { Card, figures, formatShare, formatUs, greatest } from "./parts";
import { t } from "./strings";

const MOST_ROWS = 2000;

interface Holder {
  operator: string | null;
  inside: string | null;
  source: string | null;
  bytes: number;
  blocks: number | null;
}

export interface Held {
  at_us: number;
  bytes: number;
  earlier_bytes: number;
  total: number;
  holders: Holder[];
}

const chosenMoment = () => param("at") || "peak";

export const useHolders = (subject: Subject, pool: string): Resource<Held> =>
  useView(subject, "holders", { pool, at: chosenMoment(), limit: MOST_ROWS });

function HolderTable({ held: { holders, earlier_bytes, bytes } }: { held: Held }) {
  const earlier = { operator: t.earlier, inside: null, source: null, bytes: earlier_bytes, blocks: null };
  const rows = earlier_bytes ? [...holders, earlier] : holders;
  if (!rows.length) return <Empty title={t.nothingHeld} />;
  const words = (title: string, value: (row: Holder) => string | null): Column<Holder>[] =>
    rows.some(value)
      ? [{ key: title, title, value, cell: (row) => <span title={value(row) ?? ""}>{value(row)}</span> }]
      : [];
  const columns = [
    ...words(t.operator, ({ operator }) => operator ?? t.noOperator),
    ...words(t.source, ({ source }) => source),
    ...words(t.inside, ({ inside }) => inside),
    figures<Holder>(
      t.size,
      (row) => row.bytes,
      formatBytes,
      greatest(rows, (row) => row.bytes),
    ),
    figures<Holder>(t.share, (row) => bytes && row.bytes / bytes, formatShare),
    figures<Holder>(t.blocks, (row) => row.blocks, formatCount),
  ];
  return (
    <Table
      label={t.holderTable}
      columns={columns}
      rows={rows}
      rowKey={({ operator, inside, source }) => JSON.stringify([operator, inside, source])}
      sort={{ key: t.size, descending: true }}
    />
  );
}

export function Holders({ pool, held }: { pool: string; held: Resource<Held> }) {
  const { data } = held;
  const lacksLines = data?.holders.every(({ source }) => !source);
  const actions = (
    <>
      <span class="muted">{data && t.heldAt(formatBytes(data.bytes), formatUs(data.at_us))}</span>
      <span class="muted">{data && data.total > MOST_ROWS && t.rowCount(data.total, MOST_ROWS)}</span>
      <Segmented
        label={t.moment}
        value={chosenMoment()}
        options={[
          { value: "peak", label: t.atPeak },
          { value: "end", label: t.atEnd },
        ]}
        onChange={(at) => setParams({ at: at !== "peak" && at })}
      />
    </>
  );
  return (
    <Card label={t.holdersOf(pool)} wide actions={actions}>
      <Async of={held}>{(loaded) => <HolderTable held={loaded} />}</Async>
      <p class="profile-legend">
        {t.momentHint} {lacksLines && t.stackHint}
      </p>
    </Card>
  );
}
