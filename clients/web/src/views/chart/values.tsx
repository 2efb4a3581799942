/** A chart's numbers as text: its twin for the keyboard and for screen readers. */
import type { ReadonlySignal } from "@preact/signals";
import { formatNumber } from "@/core/format";
import { seriesStyle } from "@/core/theme";
import { Name } from "@/ui/controls";
import { type Column, Table } from "@/ui/table";
import { type Curve, faultAt, nearestIndex, numberAt } from "./curve";
import { type AxisKind, formatAxisValue } from "./scale";
import { t } from "./strings";

/** A sample of the line that curves of this style have. */
export function Swatch({ style }: { style: number }) {
  const { variable, dash } = seriesStyle(style);
  return (
    <svg class="chart-swatch" viewBox="0 0 20 4" aria-hidden="true">
      <path d="M0 2h20" stroke={`var(--${variable})`} stroke-dasharray={dash.join(" ")} />
    </svg>
  );
}

export interface Reading {
  curve: Curve;
  index: number;
  value: number;
}

/** Each curve's bucket nearest to `x`. One that holds a NaN or an infinity reads as that. */
export const readingsAt = (curves: readonly Curve[], x: number): Reading[] =>
  curves
    .filter((curve) => curve.x.length)
    .map((curve) => {
      const index = nearestIndex(curve, x);
      return { curve, index, value: faultAt(curve, index) ?? numberAt(curve.last, index) };
    });

interface ValuesProps {
  label: string;
  curves: readonly Curve[];
  axis?: AxisKind;
  /** With no value, the table shows each curve's end. */
  cursor: ReadonlySignal<number | undefined>;
}

export function ChartValues({ label, curves, axis = "step", cursor }: ValuesProps) {
  const list = (key: "smoothed" | "min" | "max"): Column<Reading> => ({
    key,
    title: t[key],
    numeric: true,
    width: 92,
    value: ({ curve, index }) => numberAt(curve[key], index),
    cell: ({ curve, index }) => formatNumber(curve[key]?.[index]),
  });
  const columns: Column<Reading>[] = [
    {
      key: "curve",
      title: t.curve,
      value: ({ curve }) => curve.label,
      cell: ({ curve }) => (
        <span class="row">
          <Swatch style={curve.style} />
          <Name text={curve.label} />
        </span>
      ),
    },
    {
      key: "x",
      title: t.axes[axis],
      numeric: true,
      width: axis === "time" ? 170 : 84,
      value: ({ curve, index }) => numberAt(curve.x_last ?? curve.x, index),
      cell: ({ curve, index }) => formatAxisValue(numberAt(curve.x_last ?? curve.x, index), axis),
    },
    {
      key: "value",
      title: t.value,
      numeric: true,
      width: 84,
      value: ({ value }) => value,
      cell: ({ value }) => formatNumber(value),
    },
    ...(["smoothed", "min", "max"] as const).filter((key) => curves.some((curve) => curve[key])).map(list),
  ];
  return (
    <Table
      label={t.values(label)}
      columns={columns}
      rows={readingsAt(curves, cursor.value ?? Infinity)}
      rowKey={({ curve }) => curve.label}
    />
  );
}
