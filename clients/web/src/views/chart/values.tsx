/** A chart's numbers as text: its twin for the keyboard and for screen readers. */
import type { ReadonlySignal } from "@preact/signals";
import { formatExact, formatResult } from "@/core/format";
import { Name } from "@/ui/controls";
import { type Column, Table } from "@/ui/table";
import { type Curve, hasBand, type Look, numberAt, type Reading, readingsAt } from "./curve";
import { strokeOf } from "./draw";
import { type AxisKind, formatAxisValue } from "./scale";
import { t } from "./strings";

const DIGIT_WIDTH = 8;
const CELL_PADDING = 20;

/** A sample of the line that curves of this look have. */
export function Swatch(look: Look) {
  const { variable, dash } = strokeOf(look);
  return (
    <svg class="chart-swatch" viewBox="0 0 20 4" aria-hidden="true">
      <path
        d="M0 2h20"
        stroke={`var(--${variable})`}
        stroke-dasharray={dash.join(" ")}
        stroke-opacity={look.strength}
      />
    </svg>
  );
}

/** Wide enough for any of the numbers, so that the columns stand still under a moving cursor. */
function widthFor(curves: readonly Curve[], textOf: (reading: Reading) => string): number {
  const ends = [-Infinity, Infinity].flatMap((x) => readingsAt(curves, x));
  return CELL_PADDING + DIGIT_WIDTH * Math.max(8, ...ends.map((reading) => textOf(reading).length + 2));
}

interface ValuesProps {
  label: string;
  curves: readonly Curve[];
  axis?: AxisKind;
  axisName?: string;
  /** With no value, the table shows each curve's end. */
  cursor: ReadonlySignal<number | undefined>;
}

export function ChartValues({ label, curves, axis = "step", axisName = t.axes[axis], cursor }: ValuesProps) {
  const xText = ({ x }: Reading) => formatAxisValue(x, axis);
  const valueText = ({ value }: Reading) => formatExact(value);
  const list = (key: "smoothed" | "min" | "max"): Column<Reading> => ({
    key,
    title: t[key],
    numeric: true,
    width: 104,
    value: ({ curve, index }) => numberAt(curve[key], index),
    cell: ({ curve, index }) => formatResult(curve[key]?.[index]),
  });
  const columns: Column<Reading>[] = [
    {
      key: "curve",
      title: t.curve,
      value: ({ curve }) => curve.label,
      cell: ({ curve }) => (
        <span class="row">
          <Swatch {...curve} />
          <Name text={curve.label} />
        </span>
      ),
    },
    {
      key: "x",
      title: axisName,
      numeric: true,
      width: widthFor(curves, xText),
      value: ({ x }) => x,
      cell: xText,
    },
    {
      key: "value",
      title: t.value,
      numeric: true,
      width: widthFor(curves, valueText),
      value: ({ value }) => value,
      cell: valueText,
    },
    ...(curves.some(({ smoothed }) => smoothed) ? [list("smoothed")] : []),
    ...(curves.some(hasBand) ? [list("min"), list("max")] : []),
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
