/** With dynamic shapes an operator's time differs from step to step, so each type gets a curve. */
import { useMemo } from "preact/hooks";
import { numberParam, setParams } from "@/core/router";
import { Select } from "@/ui/controls";
import { Async, Empty } from "@/ui/states";
import { Table } from "@/ui/table";
import { type Cell, type Subject, useRoute } from "./api";
import { columnsOf } from "./operators";
import { Card, Grid, SeriesChart } from "./parts";
import { t } from "./strings";

const MOST_CURVES = 8;

/** Ascend writes the first member, and a GPU the others, by step. */
interface ShapeFile {
  op_type?: Record<string, number[]>;
  operator_type?: Record<string, Record<string, [total: number, count: number, mean: number]>>;
  operator?: Record<string, Record<string, Cell>[]>;
}

function heaviestTypes({ op_type, operator_type = {} }: ShapeFile): Record<string, number[]> {
  const steps = Object.values(operator_type);
  const types = [...new Set(steps.flatMap(Object.keys))];
  const all = op_type
    ? Object.entries(op_type)
    : types.map((type): [string, number[]] => [type, steps.map((step) => step[type]?.[2] ?? 0)]);
  const sum = (values: number[]) => values.reduce((a, b) => a + b, 0);
  return Object.fromEntries(all.sort((a, b) => sum(b[1]) - sum(a[1])).slice(0, MOST_CURVES));
}

function Loaded({ file }: { file: ShapeFile }) {
  const series = useMemo(() => heaviestTypes(file), [file]);
  const steps = Object.keys(file.operator ?? {});
  const step = steps.find((name) => Number(name) === numberParam("step", NaN)) ?? steps[0];
  const rows = useMemo(
    () => file.operator?.[step ?? ""]?.map((row) => Object.values(row).slice(2)) ?? [],
    [file, step],
  );
  const places = new Map(rows.map((row, at) => [row, at]));
  if (!Object.keys(series).length) return <Empty title={t.notRecorded}>{t.tabs.shapes.mindspore}</Empty>;
  return (
    <Grid>
      <div class="card fill profile-card wide">
        <SeriesChart label={t.typeTimes} series={series} marker={step ? Number(step) : undefined} />
      </div>
      {step && (
        <Card
          label={t.operators}
          wide
          actions={
            <Select
              label={t.step}
              value={step}
              options={steps.map((value) => ({ value, label: value }))}
              onChange={(value) => setParams({ step: value })}
            />
          }
        >
          <Table
            label={t.operatorTable}
            columns={columnsOf(["op_type", "op_name", "duration", "op_shape"], rows, "", "duration")}
            rows={rows}
            rowKey={(row) => places.get(row) ?? 0}
            sort={{ key: "duration", descending: true }}
          />
        </Card>
      )}
    </Grid>
  );
}

export function Shapes(subject: Subject) {
  const file = useRoute<ShapeFile>(subject, "dynamic-shape-detail", {}, {});
  return <Async of={file}>{(data) => <Loaded file={data} />}</Async>;
}
