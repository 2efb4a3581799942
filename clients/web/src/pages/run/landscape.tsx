import { ApiError, getJson } from "@/core/api";
import { formatNumber } from "@/core/format";
import { param, setParams } from "@/core/router";
import { DASHBOARD, type Run, useGrowing } from "@/pages/runs/store";
import { Select } from "@/ui/controls";
import { useCanvas } from "@/ui/measure";
import { Pane, Split } from "@/ui/panes";
import { Async } from "@/ui/states";
import { type Column, Table } from "@/ui/table";
import { drawLandscape, lossRange, type Surface } from "./contours";
import { Properties } from "./parts";
import { t } from "./strings";

interface Found extends Surface {
  metadata: Record<string, unknown>;
  error_code?: string;
}

const FINAL = "final";

async function loadLandscape({ id, tags }: Run, wanted: string, abort: AbortSignal) {
  type Intervals = { intervals: { id: string; value: [number, number] }[] };
  const { intervals } = await getJson<Intervals>(`${DASHBOARD}/landscape/intervals`, { train_id: id }, abort);
  const options = intervals.map(({ id: value, value: ends }) => ({ value, label: t.epochs(...ends) }));
  if (tags.loss_landscape.length > options.length) options.push({ value: FINAL, label: t.final });
  const chosen = (options.find(({ value }) => value === wanted) ?? options[0])?.value ?? FINAL;
  const query = { train_id: id, ...(chosen === FINAL ? { type: FINAL } : { interval_id: chosen }) };
  const [found] = (await getJson<{ landscapes: Found[] }>(`${DASHBOARD}/landscape/landscapes`, query, abort))
    .landscapes;
  if (!found || found.error_code) throw new ApiError(t.nothingLogged, found?.error_code);
  return { options, chosen, found };
}

function Contours({ surface }: { surface: Surface }) {
  const [canvas] = useCanvas((context, size) => drawLandscape(context, size, surface), [surface]);
  return (
    <div class="fill run-contours">
      <canvas ref={canvas} class="canvas" role="img" aria-label={t.contours} />
    </div>
  );
}

function Path({ found: { path, metadata, convergence_point } }: { found: Found }) {
  const { metric, ...rest } = metadata;
  for (const key of ["loss", "learning_rate"]) rest[key] &&= Number(rest[key]);
  const columns: Column<number>[] = (
    [
      [`${metadata.unit || t.epoch}`, path?.intervals],
      ["x", path?.x],
      ["y", path?.y],
      [t.loss, path?.z],
    ] as const
  ).map(([title, list]) => ({
    key: title,
    title,
    numeric: true,
    width: 64,
    cell: (at) => formatNumber(list?.[at]),
  }));
  const converged = convergence_point.map((value) => formatNumber(value)).join(", ");
  return (
    <Pane label={t.path} collapsible>
      <div class="padded">
        <Properties of={{ [t.converged]: converged, ...rest, ...(metric as object) }} />
      </div>
      {path && <Table label={t.path} columns={columns} rows={[...path.x.keys()]} rowKey={(at) => at} />}
    </Pane>
  );
}

export function Landscape({ run }: { run: Run }) {
  const wanted = param("interval");
  const loaded = useGrowing(
    (abort) => loadLandscape(run, wanted, abort),
    [wanted],
    run.tags.loss_landscape.length,
  );
  return (
    <Async of={loaded}>
      {(data) =>
        data && (
          <Split id="run.path" side="right" label={t.path} percent={28}>
            <div class="pane">
              <div class="toolbar">
                <Select
                  label={t.landscape}
                  value={data.chosen}
                  options={data.options}
                  onChange={(interval) => setParams({ interval })}
                />
                <span class="grow" />
                <span class="muted">{t.loss}</span>
                {formatNumber(lossRange(data.found)[0])}
                <span class="run-scale" />
                {formatNumber(lossRange(data.found)[1])}
              </div>
              <Contours surface={data.found} />
            </div>
            <Path found={data.found} />
          </Split>
        )
      }
    </Async>
  );
}
