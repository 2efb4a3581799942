/** Logged curves of precision against recall. */
import { useMemo } from "preact/hooks";
import { getJson } from "@/core/api";
import { formatNumber, type WireNumber } from "@/core/format";
import { useResource } from "@/core/resource";
import type { Run } from "@/pages/runs/store";
import { Popover } from "@/ui/overlays";
import { Async } from "@/ui/states";
import { type Column, Table } from "@/ui/table";
import { Chart } from "@/views/chart/chart";
import { type Choice, queryOf, SampleCards, StepSlider } from "./samples";
import { t } from "./strings";

const LISTS = ["precision", "recall", "tp", "fp", "tn", "fn"] as const;

type PrCurve = Record<(typeof LISTS)[number], WireNumber[]>;

/** A threshold that nothing passes has no precision, although its writer logs 0. */
function Plot({ found }: { found: PrCurve }) {
  const curves = useMemo(() => {
    const points = [...found.tp.keys()]
      .filter((at) => Number(found.tp[at]) + Number(found.fp[at]) > 0)
      .reverse();
    const [x = [], last = []] = [found.recall, found.precision].map((list) =>
      points.map((at) => Number(list[at])),
    );
    return [{ label: t.pr.precision, style: 0, x, last }];
  }, [found]);
  return <Chart label={t.precisionByRecall} curves={curves} axis="number" axisName={t.pr.recall} />;
}

function Thresholds({ tag, found }: { tag: string; found: PrCurve }) {
  const column = (key: string, title: string, value: (at: number) => number): Column<number> => ({
    key,
    title,
    numeric: true,
    width: 84,
    value,
    cell: (at) => formatNumber(value(at)),
  });
  const columns = [
    column("threshold", t.threshold, (at) => at / Math.max(1, found.tp.length - 1)),
    ...LISTS.map((key) => column(key, t.pr[key], (at) => Number(found[key][at]))),
  ];
  return (
    <div class="fill run-thresholds">
      <Table label={t.thresholds(tag)} columns={columns} rows={[...found.tp.keys()]} rowKey={(at) => at} />
    </div>
  );
}

function PrCard(choice: Choice) {
  const { run, tag, sample } = choice;
  const curve = useResource(
    (abort) => getJson<PrCurve>("api/v1/runs/pr-curve", queryOf(run, tag, sample), abort),
    [sample.id, sample.time],
  );
  return (
    <>
      <Async of={curve}>{(found) => <Plot found={found} />}</Async>
      <footer class="row">
        <StepSlider {...choice} />
        <Popover button={{ kind: "quiet", icon: "grid", title: t.thresholds(tag) }}>
          {() => curve.data && <Thresholds tag={tag} found={curve.data} />}
        </Popover>
      </footer>
    </>
  );
}

export const PrCurves = ({ run }: { run: Run }) => <SampleCards run={run} kind="pr_curve" View={PrCard} />;
