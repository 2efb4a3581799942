import "./runs.css";
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { useSettled } from "@/core/resource";
import { Copyable } from "@/ui/controls";
import { Popover } from "@/ui/overlays";
import { Async, Banner, Empty } from "@/ui/states";
import { isLoaded, type Run, type RunList, useRuns } from "./store";
import { t } from "./strings";

const BRIEF_MS = 1000;

function NoRuns({ list }: { list: RunList }) {
  return (
    <Empty icon="chart" title={t.noRuns}>
      <p>{t.scanned}</p>
      {list.folders.map(({ path }) => (
        <Copyable key={path} text={path} />
      ))}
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

/** The folders below `within` that have something which is not read. */
function LeftOut({ list, within }: { list: RunList; within: string }) {
  const [isClosed, close] = useState(false);
  const folders = list.left_out.filter(({ id }) => `${id}/`.startsWith(within.replace(/\/?$/, "/")));
  if (isClosed || !folders.length) return null;
  const which = (
    <Popover button={{ children: t.which }}>
      {() => folders.map(({ id, reason }) => <p key={id}>{`${id}: ${reason}`}</p>)}
    </Popover>
  );
  return (
    <Banner tone="accent" actions={which} onClose={() => close(true)}>
      {t.leftOut(folders.length)}
    </Banner>
  );
}

/** The norms of a job's parameters are hundreds of curves, which only its own page shows. */
function Listed({ list, children }: { list: RunList; children(runs: readonly Run[]): ComponentChildren }) {
  return <>{children(useMemo(() => list.runs.filter(({ job }) => !job?.norms), [list.runs]))}</>;
}

/** Gives a page the runs, and stands in for it while there are none. */
export function WithRuns({
  within = "./",
  children,
}: {
  within?: string;
  children(runs: readonly Run[]): ComponentChildren;
}) {
  return (
    <Async of={useRuns()}>
      {(list) => (
        <>
          <Loading list={list} />
          <LeftOut list={list} within={within} />
          {list.runs.length ? <Listed list={list}>{children}</Listed> : list.listed && <NoRuns list={list} />}
        </>
      )}
    </Async>
  );
}
