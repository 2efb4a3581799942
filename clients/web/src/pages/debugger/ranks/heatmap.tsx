/** Ranks by steps. */
import { useEffect, useRef, useState } from "preact/hooks";
import { formatBytes, formatDuration } from "@/core/format";
import { useResource } from "@/core/resource";
import { numberParam, param, setParams } from "@/core/router";
import { Button, Select } from "@/ui/controls";
import { Meter } from "@/ui/meter";
import { Async, Empty } from "@/ui/states";
import { useDebugged } from "../context";
import type { TimingRow, Timings } from "./api";
import { t } from "./strings";

const ROWS = 16;
const REFRESH_MS = 2000;
/** So that a step that was timed differs from one that was not. */
const FAINTEST = 0.06;

interface Cell {
  row: TimingRow;
  column: number;
  value: number;
}

const cellsOf = (rows: TimingRow[]): Cell[] =>
  rows.flatMap((row) =>
    row.values.flatMap((value, column) => (value === null ? [] : [{ row, column, value }])),
  );

/** One step that validates would otherwise leave all the others pale. */
function fullColourAt(cells: Cell[], rows: TimingRow[]): number {
  const middle = (row: TimingRow) => {
    const values = row.values.filter((value) => value !== null).sort((a, b) => a - b);
    return values[Math.floor(values.length * 0.9)] ?? 0;
  };
  return Math.max(...rows.map(middle)) || Math.max(...cells.map(({ value }) => value)) || 1;
}

function Grid({ timings, format }: { timings: Timings; format(value: number): string }) {
  const { rows, steps_per_column: width, last_step } = timings;
  const canvas = useRef<HTMLCanvasElement>(null);
  const [pointed, setPointed] = useState<[row: number, column: number]>();
  const cells = cellsOf(rows);
  const columns = rows[0]?.values.length ?? 0;
  const full = fullColourAt(cells, rows);
  useEffect(() => {
    const pen = canvas.current?.getContext("2d");
    if (!pen) return;
    pen.clearRect(0, 0, columns, rows.length);
    pen.fillStyle = getComputedStyle(pen.canvas).color;
    for (const { row, column, value } of cells) {
      pen.globalAlpha = Math.min(1, FAINTEST + (1 - FAINTEST) * (value / full));
      pen.fillRect(column, rows.indexOf(row), 1, 1);
    }
  }, [timings]);

  function point({ offsetX, offsetY, currentTarget }: PointerEvent) {
    const { clientWidth, clientHeight } = currentTarget as HTMLElement;
    setPointed([
      Math.floor((offsetY / clientHeight) * rows.length),
      Math.floor((offsetX / clientWidth) * columns),
    ]);
  }
  function open({ first, last }: TimingRow) {
    setParams(first === last ? { rank: first || "", pane: "" } : { first, last });
  }
  const under = pointed && cells.find(({ row, column }) => row === rows[pointed[0]] && column === pointed[1]);
  const { row, column, value } = under ?? cells.reduce((a, b) => (b.value > a.value ? b : a));
  const steps = t.steps(Math.max(column * width, 1), Math.min((column + 1) * width - 1, last_step));
  return (
    <div class="ranks-grid">
      <div class="ranks-labels">
        {rows.map((each) => (
          <button
            key={each.first}
            type="button"
            title={t.rowHint(each.first === each.last)}
            onClick={() => open(each)}
          >
            {t.rowNamed(each.first, each.last)}
          </button>
        ))}
      </div>
      <canvas
        ref={canvas}
        role="img"
        aria-label={t.heatMap}
        width={columns}
        height={rows.length}
        onPointerMove={point}
        onPointerLeave={() => setPointed(undefined)}
      />
      <p class="ranks-axis muted">
        <span>{t.steps(0, last_step)}</span>
        <span>
          0 <span class="ranks-scale" /> {format(full)}
        </span>
      </p>
      <output>{`${under ? "" : `${t.largest}: `}${t.rowNamed(row.first, row.last)}, ${steps}: ${format(value)}`}</output>
    </div>
  );
}

function Phases({ phases }: Timings) {
  const whole = Object.values(phases).reduce((a, b) => a + b, 0);
  return (
    <table class="ranks-phases">
      <caption>{t.phases}</caption>
      <tbody>
        {Object.entries(phases)
          .filter(([, seconds]) => seconds)
          .map(([phase, seconds]) => (
            <tr key={phase}>
              <th scope="row">{t.measures[phase]}</th>
              <td>
                <Meter value={seconds} of={whole} text={formatDuration(seconds)} />
              </td>
            </tr>
          ))}
      </tbody>
    </table>
  );
}

export function HeatMap() {
  const { session, get } = useDebugged();
  const measure = param("measure") in t.measures ? param("measure") : "work";
  const range = param("last") ? { first: numberParam("first", 0), last: numberParam("last", 0) } : undefined;
  const timings = useResource(
    async (abort) => ({
      measure,
      ...(await get<Timings>("timings", { measure, rows: ROWS, ...range }, abort)),
    }),
    [measure, range?.first, range?.last, !session.ended],
    () => (session.ended ? 0 : REFRESH_MS),
  );
  return (
    <section class="fill" aria-label={t.time}>
      <div class="toolbar">
        <h2 class="grow">{t.time}</h2>
        {range && <Button onClick={() => setParams({ first: "", last: "" })}>{t.allRanks}</Button>}
        <Select
          label={t.measure}
          value={measure}
          options={Object.entries(t.measures).map(([value, label]) => ({ value, label }))}
          onChange={(chosen) => setParams({ measure: chosen })}
        />
      </div>
      <Async of={timings}>
        {(data) =>
          cellsOf(data.rows).length ? (
            <div class="scroll padded stack">
              <Grid
                timings={data}
                format={(value) =>
                  data.measure.endsWith("memory") ? formatBytes(value * 2 ** 20) : formatDuration(value)
                }
              />
              <Phases {...data} />
            </div>
          ) : (
            <Empty icon="chart" title={t.noTimes} />
          )
        }
      </Async>
    </section>
  );
}
