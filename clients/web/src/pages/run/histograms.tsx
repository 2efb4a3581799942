/** Each tag's histograms: some of them as ridges, and below those any one as bars. */
import { getJson } from "@/core/api";
import { formatCount, formatResult } from "@/core/format";
import { useResource } from "@/core/resource";
import { type Run, useGrowing } from "@/pages/runs/store";
import { useCanvas } from "@/ui/measure";
import { Popover } from "@/ui/overlays";
import { Async } from "@/ui/states";
import { type Column, Table } from "@/ui/table";
import { pointOf } from "@/ui/viewer";
import { type Bin, drawBars, drawRidges, type Histogram, ridgeFrame } from "./ridges";
import { type Choice, queryOf, SampleCards, StepSlider } from "./samples";
import { t } from "./strings";

const ROUTE = "api/v1/runs/histograms";
const FINEST = 1000;

type Reply = { histograms: Histogram[] };

const COLUMNS: Column<Bin>[] = [
  { key: "from", title: t.from, numeric: true, width: 110, cell: ([left]) => formatResult(left) },
  { key: "to", title: t.to, numeric: true, width: 110, cell: ([left, width]) => formatResult(left + width) },
  { key: "count", title: t.count, numeric: true, width: 90, cell: ([, , count]) => formatCount(count) },
];

function Ridges({
  choice,
  all,
  chosen,
}: {
  choice: Choice;
  all: Histogram[];
  chosen: Histogram | undefined;
}) {
  const [canvas, size] = useCanvas(
    (context, own) => drawRidges(context, ridgeFrame(own, all), all, chosen),
    [all, chosen],
  );
  function pick(event: MouseEvent) {
    const wanted = ridgeFrame(size, all).y.fromPixel(pointOf(event).y);
    const distance = ({ step }: Histogram) => Math.abs(step - wanted);
    choice.onKey(`${all.reduce((best, each) => (distance(each) < distance(best) ? each : best)).step}`);
  }
  return (
    <canvas ref={canvas} class="canvas" role="img" aria-label={t.ridges(choice.tag)} onPointerDown={pick} />
  );
}

function Bars({ tag, histogram }: { tag: string; histogram: Histogram }) {
  const [canvas] = useCanvas((context, size) => drawBars(context, size, histogram), [histogram]);
  return <canvas ref={canvas} class="canvas" role="img" aria-label={t.atStep(tag, histogram.step)} />;
}

function Bins({ choice: { run, tag, sample } }: { choice: Choice }) {
  const query = { ...queryOf(run, tag, sample), width: FINEST };
  const found = useResource((abort) => getJson<Reply>(ROUTE, query, abort), [sample.id, sample.time]);
  return (
    <div class="fill run-bins">
      <Async of={found}>
        {({ histograms }) => (
          <Table
            label={t.bins(tag)}
            columns={COLUMNS}
            rows={histograms[0]?.buckets ?? []}
            rowKey={([left, width]) => `${left} ${width}`}
          />
        )}
      </Async>
    </div>
  );
}

function HistogramCard(choice: Choice) {
  const { run, tag, list, sample } = choice;
  const some = useGrowing(
    (abort) => getJson<Reply>(ROUTE, { run: run.id, tag }, abort),
    [],
    list,
    list.length > 1,
  );
  const one = useResource(
    (abort) => getJson<Reply>(ROUTE, queryOf(run, tag, sample), abort),
    [sample.id, sample.time],
  );
  const chosen = one.data?.histograms[0];
  const total = chosen?.buckets.reduce((sum, [, , count]) => sum + count, 0);
  return (
    <>
      {list.length > 1 && (
        <div class="fill run-ridges">
          <Async of={some}>
            {(reply) => reply && <Ridges choice={choice} all={reply.histograms} chosen={chosen} />}
          </Async>
        </div>
      )}
      <Async of={one}>{() => chosen && <Bars tag={tag} histogram={chosen} />}</Async>
      <footer class="row">
        <StepSlider {...choice} />
        {total !== undefined && <span class="muted">{t.values(formatCount(total))}</span>}
        <Popover button={{ kind: "quiet", icon: "grid", title: t.bins(tag) }}>
          {() => <Bins choice={choice} />}
        </Popover>
      </footer>
    </>
  );
}

export const Histograms = ({ run }: { run: Run }) => (
  <SampleCards run={run} kind="histogram" View={HistogramCard} />
);
