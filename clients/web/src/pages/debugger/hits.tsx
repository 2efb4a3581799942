import { useState } from "preact/hooks";
import { useCommands } from "@/core/commands";
import { formatCount } from "@/core/format";
import { useResource } from "@/core/resource";
import { numberParam, param } from "@/core/router";
import { Badge, CommandButton, Name } from "@/ui/controls";
import { VirtualList } from "@/ui/list";
import { Pane } from "@/ui/panes";
import { Async } from "@/ui/states";
import type { Hit, Hits } from "./api";
import { useDebugged } from "./context";
import { selectHit } from "./follow";
import { t } from "./strings";
import { describe } from "./watching";

const PAGE = 200;

function reasonOf({ watchpoint: { watch_condition, error_list } }: Hit): string {
  return [describe(watch_condition), ...error_list.map((error) => t.hitErrors[error] ?? error)].join(", ");
}

/** The hits of every rank, in the order in which the job met them. */
export function HitList() {
  const { session, rank, graph, node, moment, get } = useDebugged();
  const [pages, setPages] = useState(1);
  const [picked, setPicked] = useState(0);
  const watchpoint = session.watchpoints.find(({ id }) => id === numberParam("watchpoint", 0))?.id;
  const found = useResource(
    async (abort) => {
      const page = (_: unknown, index: number) =>
        get<Hits>("hits", { rank: "", watchpoint, offset: PAGE * index, limit: PAGE }, abort);
      const replies = await Promise.all(Array.from({ length: pages }, page));
      return { total: 0, outdated: false, ...replies[0], hits: replies.flatMap(({ hits }) => hits) };
    },
    [moment, session.hit_count, session.enable_recheck, watchpoint, pages],
  );
  const { hits = [], total = 0, outdated = false } = found.data ?? {};

  const slot = param("tensor").startsWith(`${node}:`) ? param("tensor").slice(node.length + 1) : "0";
  const isShown = (hit?: Hit) =>
    hit?.rank === rank && hit.graph_name === graph && hit.node_name === node && `${hit.slot}` === slot;
  const selected = isShown(hits[picked]) ? picked : hits.findIndex(isShown);
  function pick(hit: Hit) {
    setPicked(hits.indexOf(hit));
    selectHit(hit);
  }
  const move = (title: string, key: string, hit: Hit | undefined) => ({
    title,
    keys: [key],
    disabled: !hit && t.noMoreHits,
    run: () => hit && pick(hit),
  });
  const previous = move(t.previousHit, "[", hits[selected - 1]);
  const next = move(t.nextHit, "]", hits[selected + 1]);
  useCommands(t.checks, [previous, next]);

  return (
    <Pane
      label={t.hits}
      heading={
        <>
          {t.hits}
          {total > 0 && <Badge tone="danger">{formatCount(total)}</Badge>}
          {total > 0 && outdated && <Badge title={t.outdatedHint}>{t.outdated}</Badge>}
        </>
      }
      actions={
        <>
          <CommandButton kind="quiet" icon="up" command={previous} />
          <CommandButton kind="quiet" icon="down" command={next} />
        </>
      }
    >
      <Async of={found}>
        {() =>
          hits.length ? (
            <VirtualList
              label={t.hits}
              items={hits}
              rowHeight={40}
              selected={selected}
              onPick={pick}
              onEnd={() => hits.length < total && setPages(Math.floor(hits.length / PAGE) + 1)}
            >
              {(hit) => (
                <span class="grow debug-lines">
                  <Name text={`${hit.node_name}:${hit.slot}`} />
                  <small class="clip muted" title={reasonOf(hit)}>
                    {session.ranks.length > 1 && `${t.onRank(hit.rank)}, `}
                    {reasonOf(hit)}
                  </small>
                </span>
              )}
            </VirtualList>
          ) : (
            <p class="debug-hint">{t.noHits}</p>
          )
        }
      </Async>
    </Pane>
  );
}
