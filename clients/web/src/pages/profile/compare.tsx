/** The open recording beside another: what got slower, and what faster. */
import { formatBytes } from "@/core/format";
import { param, setParams } from "@/core/router";
import { Badge, Select } from "@/ui/controls";
import { Async, Empty } from "@/ui/states";
import { type Column, Table } from "@/ui/table";
import { type Profile, type Subject, type Times, useProfile, useView } from "./api";
import { formatOf } from "./operators";
import { Card, figures, formatMs, formatShare, Grid, PHASES, RecordingPicker, titleOf } from "./parts";
import { t } from "./strings";

const MOST_ROWS = 2000;
/** A smaller change is within the noise of most recordings, and gets no colour. */
const NOTABLE = 0.05;

type Side = Times & { peak_bytes: number | null };

interface Comparison {
  base: Side;
  device: Side;
  view: string | null;
  views: string[];
  by: string | null;
  columns: string[];
  rows: [name: string, base: number | null, value: number | null][];
  total: number;
}

interface Change {
  name: string;
  base: number | null;
  value: number | null;
  format(value: number): string;
}

const difference = ({ base, value }: Change) => (value ?? 0) - (base ?? 0);
const signed = (value: number, format: Change["format"]) =>
  `${value > 0 ? "+" : value < 0 ? "−" : ""}${format(Math.abs(value))}`;

function Verdict({ change }: { change: Change }) {
  const { base, value } = change;
  if (!base || value === null) return value || base ? <Badge>{base ? t.gone : t.added}</Badge> : null;
  const share = difference(change) / Math.abs(base);
  const text = signed(share, formatShare);
  return Math.abs(share) < NOTABLE ? text : <Badge tone={share > 0 ? "danger" : "good"}>{text}</Badge>;
}

const side = (title: string, key: "base" | "value"): Column<Change> => ({
  ...figures<Change>(title, (row) => row[key], String),
  width: 120,
  cell: (row) => (row[key] === null ? "–" : row.format(row[key])),
});

const COLUMNS: Column<Change>[] = [
  {
    key: "name",
    title: t.name,
    value: ({ name }) => name,
    cell: ({ name }) => <span title={name}>{name}</span>,
  },
  side(t.base, "base"),
  side(t.thisOne, "value"),
  {
    ...figures(t.difference, difference, String),
    width: 120,
    cell: (row) => signed(difference(row), row.format),
  },
  {
    ...figures<Change>(t.change, (row) => row.base && difference(row) / Math.abs(row.base), String),
    width: 120,
    cell: (change) => <Verdict change={change} />,
  },
];

function Phases({ base, device }: Comparison) {
  const rows = [
    { title: t.step, key: "total_ms", format: formatMs } as const,
    ...PHASES.map((phase) => ({ ...phase, format: formatMs })),
    { title: t.peakMemory, key: "peak_bytes", format: formatBytes } as const,
  ].flatMap(({ title, key, format }) =>
    base[key] === null || device[key] === null || !(base[key] || device[key])
      ? []
      : { name: title, base: base[key], value: device[key], format },
  );
  if (!rows.length) return <Empty title={t.noSteps}>{t.noStepsToCompare}</Empty>;
  return <Table label={t.phaseChanges} columns={COLUMNS} rows={rows} rowKey={({ name }) => name} />;
}

function Operators({ view, views, by, columns, rows, total }: Comparison) {
  if (!view || !by) return <Empty title={t.noCommonTable} />;
  const format = formatOf(by, view);
  const actions = (
    <>
      <span class="muted">{t.rowCount(total, MOST_ROWS)}</span>
      <Select
        label={t.table}
        hideLabel
        value={view}
        options={views.map((value) => ({ value, label: t.tables[value] ?? value }))}
        onChange={(value) => setParams({ compared: value, by: null })}
      />
      <Select
        label={t.comparedBy}
        value={by}
        options={columns.map((value) => ({ value, label: t.columns[value] ?? value }))}
        onChange={(value) => setParams({ compared: view, by: value })}
      />
    </>
  );
  return (
    <Card label={t.greatestChanges} wide actions={actions}>
      {rows.length ? (
        <Table
          label={t.operatorChanges}
          columns={COLUMNS}
          rows={rows.map(([name, base, value]) => ({ name, base, value, format }))}
          rowKey={({ name }) => name}
        />
      ) : (
        <Empty title={t.noOperators} />
      )}
    </Card>
  );
}

function Changes({ subject, run, base }: { subject: Subject; run: string; base: Profile }) {
  const asked = { base_run: run, base_recording: base.recording, view: param("compared"), by: param("by") };
  const comparison = useView<Comparison>(
    subject,
    "comparison",
    { ...asked, limit: MOST_ROWS },
    base.revision,
  );
  return (
    <Async of={comparison}>
      {(loaded) => (
        <Grid>
          <Card label={t.meanStep} wide>
            <Phases {...loaded} />
          </Card>
          <Operators {...loaded} />
        </Grid>
      )}
    </Async>
  );
}

/** The recording before this one, or else another of the run's. */
export function otherRecording({ recording, recordings }: Profile): string | undefined {
  const ids = recordings.filter(({ empty }) => !empty).map(({ id }) => id);
  return ids[ids.indexOf(recording ?? "") + 1] ?? ids.find((id) => id !== recording);
}

export function Compare(subject: Subject) {
  const earlier = otherRecording(subject.profile);
  const run =
    param("base") || (earlier ? subject.run : (subject.runs.find((id) => id !== subject.run) ?? subject.run));
  const base = useProfile(run, param("base_recording") || (run === subject.run && earlier) || "");
  const choose = (id: string, recording?: string) =>
    setParams({ base: id, base_recording: recording, compared: null, by: null });
  return (
    <>
      <div class="toolbar">
        <Select
          ofNames
          label={t.comparedWith}
          value={run}
          options={[...new Set([...subject.runs, run])].map((id) => ({ value: id, label: titleOf(id) }))}
          onChange={choose}
        />
        {base.data && !base.loading && (
          <RecordingPicker label={t.baseRecording} profile={base.data} onChange={(id) => choose(run, id)} />
        )}
      </div>
      <Async of={base}>
        {(profile) => !base.loading && <Changes subject={subject} run={run} base={profile} />}
      </Async>
    </>
  );
}
