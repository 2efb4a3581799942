/** The small pictures that the tabs share. */
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { formatDuration, formatTime } from "@/core/format";
import { nameOf } from "@/pages/runs/store";
import { classes, Select } from "@/ui/controls";
import { Meter, percentOf } from "@/ui/meter";
import type { Column } from "@/ui/table";
import { Chart, type ChartProps } from "@/views/chart/chart";
import { Swatch } from "@/views/chart/values";
import type { Profile, Times } from "./api";
import { t } from "./strings";

export const formatMs = (ms: number | null | undefined): string =>
  ms == null ? "–" : formatDuration(ms / 1e3);
export const formatUs = (us: number | null | undefined): string => formatMs(us == null ? us : us / 1e3);
export const formatShare = (share: number): string => `${Number((100 * share).toFixed(1))}%`;

/** A job that is not among the listed runs has no name here but its id. */
export const titleOf = (run: string): string =>
  run.startsWith("job:") && run.endsWith(nameOf(run)) ? run : nameOf(run);

export const greatest = <T,>(items: readonly T[], value: (item: T) => number | null | undefined): number =>
  items.reduce((most, item) => Math.max(most, value(item) ?? 0), 0);

interface CardProps {
  label: string;
  /** It takes a whole row of the grid. */
  wide?: boolean;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ label, wide, actions, children }: CardProps) {
  return (
    <section class={classes("card pane profile-card", wide && "wide")} aria-label={label}>
      <header>
        <h2>{label}</h2>
        {actions}
      </header>
      {children}
    </section>
  );
}

export const Grid = ({ children }: { children: ComponentChildren }) => (
  <div class="profile-grid">{children}</div>
);

/** A sortable column of figures. With `of`, each has a bar. */
export function figures<T>(
  title: string,
  value: (row: T) => number | null | undefined,
  format: (value: number) => string,
  of?: number,
): Column<T> {
  return {
    key: title,
    title,
    numeric: true,
    width: of === undefined ? Math.max(92, 34 + 7 * title.length) : 190,
    value,
    cell(row) {
      const figure = value(row);
      if (figure == null) return "–";
      return of === undefined ? format(figure) : <Meter value={figure} of={of} text={format(figure)} />;
    },
  };
}

export const PHASES = [
  { key: "input_ms", title: t.input, color: "series-1" },
  { key: "compute_ms", title: t.compute, color: "series-0" },
  { key: "update_ms", title: t.update, color: "series-2" },
  { key: "wait_ms", title: t.waiting, color: "series-4" },
  { key: "other_ms", title: t.unexplained, color: "series-9" },
] as const;

/** MindSpore knows only three phases, and a job with one rank never waits for another. */
export const phasesOf = (rows: readonly Times[]) =>
  PHASES.filter(({ key }) => rows.some((row) => (key === "wait_ms" ? row[key] : row[key] !== null)));

/** A step's phases from left to right, on a scale of `of` ms. */
export function PhaseBar({ times, of }: { times: Times; of: number }) {
  const parts = phasesOf([times])
    .map(({ key, title }) => `${title} ${formatMs(times[key])}`)
    .join(", ");
  return (
    <span class="profile-phases" role="img" aria-label={parts} title={parts}>
      {PHASES.map(({ key, color }) => (
        <span key={key} style={{ width: percentOf(times[key] ?? 0, of), background: `var(--${color})` }} />
      ))}
    </span>
  );
}

export const PhaseKey = ({ color }: { color: string }) => (
  <span class="profile-key" style={{ background: `var(--${color})` }} />
);

export function PhaseList({ times }: { times: Times }) {
  const total = times.total_ms ?? 0;
  return (
    <>
      <PhaseBar times={times} of={total} />
      <div>
        {phasesOf([times]).map(({ key, title, color }) => (
          <div key={key} class="row profile-phase">
            <PhaseKey color={color} />
            <span class="grow clip">
              {title} <span class="muted">{t.phaseHints[key]}</span>
            </span>
            <b>{formatMs(times[key])}</b>
            <span class="muted">{formatShare(total && (times[key] ?? 0) / total)}</span>
          </div>
        ))}
      </div>
    </>
  );
}

export const phaseColumns = <T extends Times>(rows: readonly T[]): Column<T>[] => {
  const longest = greatest(rows, ({ total_ms }) => total_ms);
  return [
    { key: "phases", title: t.phases, cell: (row) => <PhaseBar times={row} of={longest} /> },
    figures<T>(t.total, (row) => row.total_ms, formatMs),
    ...phasesOf(rows).map(({ key, title, color }) => ({
      ...figures<T>(title, (row) => row[key], formatMs),
      width: 52 + 7 * title.length,
      header: (
        <>
          <PhaseKey color={color} /> {title}
        </>
      ),
    })),
  ];
};

export function Properties({ facts }: { facts: readonly (readonly [name: string, value: string])[] }) {
  return (
    <dl class="profile-facts">
      {facts.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

interface RecordingPickerProps {
  label: string;
  profile: Profile;
  onChange(recording: string): void;
}

export function RecordingPicker({
  label,
  profile: { recording, recordings },
  onChange,
}: RecordingPickerProps) {
  if (recording === null) return null;
  const options = recordings.map(({ id, modified, traces, empty }) => ({
    value: id,
    label: t.recordingName(id, formatTime(modified), traces ?? 0, empty),
  }));
  return <Select ofNames label={label} value={recording} options={options} onChange={onChange} />;
}

export function Legend({ curves }: Pick<ChartProps, "curves">) {
  return (
    <div class="profile-legend">
      {curves.map(({ label, style }) => (
        <span key={label} class="row">
          <Swatch style={style} />
          {label}
        </span>
      ))}
    </div>
  );
}

interface SeriesProps extends Omit<ChartProps, "curves"> {
  /** Each by its place, counted from 1. */
  series: Readonly<Record<string, readonly number[]>>;
}

export function SeriesChart({ series, ...more }: SeriesProps) {
  const curves = useMemo(
    () =>
      Object.entries(series).map(([label, last], style) => ({
        label,
        style,
        last,
        x: last.map((_, at) => at + 1),
      })),
    [series],
  );
  return (
    <>
      <Chart curves={curves} {...more} />
      <Legend curves={curves} />
    </>
  );
}
