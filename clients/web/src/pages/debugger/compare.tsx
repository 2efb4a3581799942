/** Where a dump parts from the one that the address names as `against`. */
import { type Resource, useResource } from "@/core/resource";
import { href, param, route, setParams } from "@/core/router";
import { Button } from "@/ui/controls";
import { Popover } from "@/ui/overlays";
import { Banner } from "@/ui/states";
import { type Finding, openDump } from "./api";
import { type Progress, SECONDS_A_TURN } from "./check";
import { useDebugged } from "./context";
import { expectFinding } from "./follow";
import { t } from "./strings";
import { useDumps } from "./welcome";

interface Unmatched {
  tensors: number;
  steps: number;
}

/** All but the progress comes once it is done. */
export interface Comparison extends Progress {
  other: string;
  findings?: Finding[];
  steps?: { step: number; compared: number; different: number }[];
  only_in_a?: Unmatched;
  only_in_b?: Unmatched;
}

export function useComparison(): Resource<Comparison> | undefined {
  const { session, get } = useDebugged();
  const against = session.source === "dump" && param("against");
  const comparison = useResource<Comparison>(
    !!against &&
      (async (abort, previous) => {
        const other = previous?.other ?? (await openDump(against, abort));
        return { ...(await get<Progress>("diff", { other, wait: SECONDS_A_TURN }, abort)), other };
      }),
    [against],
    ({ done }) => (done ? 0 : 1),
  );
  if (!against) return undefined;
  return comparison.loading ? { ...comparison, data: undefined } : comparison;
}

export function CompareButton() {
  const { session } = useDebugged();
  const others = useDumps().filter((folder) => folder !== session.name);
  function compare(against: string) {
    if (against === param("against")) return;
    expectFinding();
    setParams({ against, finding: "" });
  }
  return (
    <Popover
      button={{ children: t.compare, title: t.compareWith, disabled: !others.length && t.noOtherDump }}
    >
      {(close) => (
        <div class="debug-dumps" role="group" aria-label={t.compare}>
          <span class="muted">{t.partsFrom}</span>
          {others.map((folder) => (
            <Button
              key={folder}
              kind="quiet"
              onClick={() => {
                close();
                compare(folder);
              }}
            >
              {t.folder(folder)}
            </Button>
          ))}
        </div>
      )}
    </Popover>
  );
}

function summaryOf({ done, progress, tensors, steps, only_in_a, only_in_b }: Comparison, other: string) {
  if (!done) return t.comparing(other, Math.floor(100 * progress));
  const [first] = steps ?? [];
  const unmatched = (side: Unmatched | undefined, where: string) =>
    side && side.tensors + side.steps > 0 ? t.onlyIn(side.tensors, side.steps, where) : "";
  return [
    first ? t.differs(other, first.step, first.different, first.compared) : t.agrees(other, tensors),
    unmatched(only_in_a, t.thisDump),
    unmatched(only_in_b, t.thatDump),
  ].join(" ");
}

export function ComparisonBanner({ of: { data, error, reload } }: { of: Resource<Comparison> }) {
  const against = param("against");
  const other = t.folder(against);
  const close = () => setParams({ against: "", finding: "" });
  if (error) {
    return (
      <Banner tone="danger" actions={<Button onClick={reload}>{t.compareAgain}</Button>} onClose={close}>
        {error.message}
      </Banner>
    );
  }
  const reversed = href(["debug"], { dump: against, against: param("dump") }, route.value.query);
  const isClean = data?.done && data.tensors > 0 && !data.steps?.length;
  return (
    <Banner
      tone={data?.unreadable ? "warning" : isClean ? "good" : "accent"}
      actions={<a href={reversed}>{t.otherSide}</a>}
      onClose={close}
    >
      {data ? summaryOf(data, other) : t.comparing(other, 0)}{" "}
      {!!data?.unreadable && `${t.unreadable(data.unreadable)} ${data.faults[0] ?? ""}`}
    </Banner>
  );
}
