import "./runs.css";
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { getInfo } from "@/core/api";
import { useResource, useSettled } from "@/core/resource";
import { Copyable } from "@/ui/controls";
import { Async, Banner, Empty } from "@/ui/states";
import { isLoaded, type Run, type RunList, useRuns } from "./store";
import { t } from "./strings";

const BRIEF_MS = 1000;

function NoRuns() {
  const logdir = useResource(getInfo, []).data?.logdir;
  return (
    <Empty icon="chart" title={t.noRuns}>
      <p>{t.scanned}</p>
      {logdir && <Copyable text={logdir} />}
      <p>{t.expected}</p>
      <p>{t.otherFolder}</p>
    </Empty>
  );
}

/** A live run is often a moment behind, which is not worth a banner. */
function Loading({ list }: { list: RunList }) {
  const isSlow = useSettled(!isLoaded(list), BRIEF_MS);
  if (!isSlow || isLoaded(list)) return null;
  const percent = Math.floor((100 * list.bytes_read) / list.bytes_total);
  return <Banner tone="accent">{list.listed ? t.parsed(percent) : t.searching}</Banner>;
}

/** The norms of a job's parameters are hundreds of curves, which only its own page shows. */
function Listed({ list, children }: { list: RunList; children(runs: readonly Run[]): ComponentChildren }) {
  return <>{children(useMemo(() => list.runs.filter(({ job }) => !job?.norms), [list.runs]))}</>;
}

/** Gives a page the runs, and stands in for it while there are none. */
export function WithRuns({ children }: { children(runs: readonly Run[]): ComponentChildren }) {
  return (
    <Async of={useRuns()}>
      {(list) => (
        <>
          <Loading list={list} />
          {list.runs.length ? <Listed list={list}>{children}</Listed> : list.listed && <NoRuns />}
        </>
      )}
    </Async>
  );
}
