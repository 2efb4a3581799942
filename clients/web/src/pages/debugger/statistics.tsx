import { formatCount, formatNumber } from "@/core/format";
import { Button } from "@/ui/controls";
import type { TensorSummary } from "./api";
import { t } from "./strings";

export type Find = (kind: string, direction: "next" | "previous") => void;

/** A bucket that holds anything is at least this share of the tallest, so that no outlier is lost. */
const LEAST_BAR = 0.05;

function Histogram({ counts }: { counts: number[] }) {
  const most = Math.max(...counts);
  const bars = counts.map((count, index) =>
    count ? `M${index} 1v${-Math.max(LEAST_BAR, count / most)}h.85V1z` : "",
  );
  return (
    <svg viewBox={`0 0 ${counts.length} 1`} preserveAspectRatio="none" role="img" aria-label={t.histogram}>
      <path d={bars.join("")} />
    </svg>
  );
}

export function StatisticsPanel({
  summary,
  busy,
  onFind,
}: {
  summary: TensorSummary;
  busy: string | false;
  onFind: Find;
}) {
  const { statistics, std, histogram } = summary;
  const figures = { ...statistics, std };
  const kinds = (["nan", "pos_inf", "neg_inf", "zero"] as const).filter((kind) => statistics[kind]);
  return (
    <section class="debug-statistics" aria-label={t.statistics} tabIndex={0}>
      {histogram.length > 0 && <Histogram counts={histogram} />}
      <dl class="facts">
        {kinds.map((kind) => (
          <>
            <dt class={kind === "zero" ? "" : "danger"}>{t.kinds[kind]}</dt>
            <dd>
              {formatCount(statistics[kind])}
              <Button
                kind="quiet"
                icon="left"
                title={t.previousOf(t.kinds[kind])}
                disabled={busy}
                onClick={() => onFind(kind, "previous")}
              />
              <Button
                kind="quiet"
                icon="right"
                title={t.nextOf(t.kinds[kind])}
                disabled={busy}
                onClick={() => onFind(kind, "next")}
              />
            </dd>
          </>
        ))}
        {(["min", "max", "mean", "std"] as const).map((figure) => (
          <>
            <dt>{t.figures[figure]}</dt>
            <dd title={`${figures[figure] ?? ""}`}>{formatNumber(figures[figure])}</dd>
          </>
        ))}
      </dl>
    </section>
  );
}
