/** The pane about all of a live job's ranks, and the ways to it. */
import "./ranks.css";
import { getJson } from "@/core/api";
import { useResource, useSettled } from "@/core/resource";
import { numberParam, param, setParams } from "@/core/router";
import type { Rank, Session } from "@/core/sessions";
import { Button } from "@/ui/controls";
import { Banner } from "@/ui/states";
import { sessionPath } from "../api";
import { HeatMap } from "./heatmap";
import { StackGroups } from "./stacks";
import { t } from "./strings";

/** A pause takes this long to reach every rank without anything being wrong. */
const OVERDUE_MS = 3000;

const hasRanks = ({ source, name }: Session) => source === "live" && name !== null;

export const showsRanks = (session: Session): boolean => hasRanks(session) && param("pane") === "ranks";

export function RanksButton({ session }: { session: Session }) {
  const pressed = showsRanks(session);
  return hasRanks(session) ? (
    <Button title={t.ranksHint} pressed={pressed} onClick={() => setParams({ pane: pressed ? "" : "ranks" })}>
      {t.ranks}
    </Button>
  ) : null;
}

export const RanksPane = () => (
  <div class="ranks-pane">
    <HeatMap />
    <StackGroups />
  </div>
);

export function RanksNotice({ session }: { session: Session }) {
  const { awaited_count, hang, state } = session;
  const isOverdue = useSettled(awaited_count > 0, OVERDUE_MS) && awaited_count > 0;
  if (!hang && !isOverdue) return null;
  const parts = [
    isOverdue && t.awaited(awaited_count),
    hang ? t.stuck : state === "waiting" && t.timeoutRuns,
  ];
  return (
    <Banner
      tone="warning"
      actions={
        !showsRanks(session) && <Button onClick={() => setParams({ pane: "ranks" })}>{t.showStacks}</Button>
      }
    >
      {parts.filter(Boolean).join(" ")}
    </Banner>
  );
}

/** The poll lists only the first ranks of a large job. This adds the one that the address names. */
export function useWantedRank(session: Session): Session {
  const offset = numberParam("rank", 0);
  const isUnlisted =
    session.rank_count > session.ranks.length && !session.ranks.some(({ rank }) => rank === offset);
  const page = useResource(
    isUnlisted &&
      Number.isInteger(offset) &&
      offset > 0 &&
      ((abort) => getJson<{ ranks: Rank[] }>(sessionPath(session.id, "ranks"), { offset, limit: 1 }, abort)),
    [offset, session.graph_revision, session.stops],
  );
  const wanted = isUnlisted && page.data?.ranks.find(({ rank }) => rank === offset);
  return wanted ? { ...session, ranks: [...session.ranks, wanted] } : session;
}
