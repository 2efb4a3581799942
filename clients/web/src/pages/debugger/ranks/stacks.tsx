/** Where each rank is. */
import { useState } from "preact/hooks";
import { useResource } from "@/core/resource";
import { Badge, Button, Checkbox } from "@/ui/controls";
import { Async, Empty } from "@/ui/states";
import { lastSegment } from "@/views/graph/source";
import { useDebugged } from "../context";
import type { RankGroup, StackFrame, Stacks } from "./api";
import { t } from "./strings";

/** Outermost first, as in a traceback. */
function Frames({ frames = [], showsAll }: { frames: StackFrame[] | undefined; showsAll: boolean }) {
  const shown = frames.filter(({ own }, depth) => own || showsAll || !depth).reverse();
  return (
    <ol class="ranks-frames">
      {shown.map(({ file, line, function: name, code, own }, depth) => (
        <li key={depth} class={own ? undefined : "muted"}>
          <span title={`${file}:${line}`}>{`${lastSegment(file)}:${line} in ${name}`}</span>{" "}
          <code>{code}</code>
        </li>
      ))}
    </ol>
  );
}

function Group({ group, showsAll }: { group: RankGroup; showsAll: boolean }) {
  const { ranks, count, activity, culprit, step, seconds, host, stack } = group;
  const parts = [
    ...(stack?.begun_at?.length ? [{ title: t.begunAt, frames: stack.begun_at }] : []),
    ...(stack?.workers ?? []).map(({ worker, frames }) => ({
      title: t.worker(worker, !!frames.length),
      frames,
    })),
    ...(stack?.threads ?? []).map(({ name, frames }) => ({ title: t.thread(name), frames })),
  ];
  return (
    <article class="card padded ranks-group" aria-label={t.group(ranks, count)}>
      <header>
        <h3>{t.group(ranks, count)}</h3>
        <Badge tone={culprit ? "danger" : undefined}>{t.activity(activity, stack?.doing, seconds)}</Badge>
        {activity !== "absent" && <span class="muted">{t.after(step, host)}</span>}
      </header>
      <Frames frames={stack?.frames} showsAll={showsAll} />
      {parts.map(({ title, frames }) => (
        <div key={title}>
          <h4>{title}</h4>
          <Frames frames={frames} showsAll={showsAll} />
        </div>
      ))}
    </article>
  );
}

export function StackGroups() {
  const { session, get } = useDebugged();
  const [showsAll, setShowsAll] = useState(false);
  const stacks = useResource(!session.ended && ((abort) => get<Stacks>("stacks", {}, abort)), [
    session.hang,
    session.stops,
  ]);
  return (
    <section class="fill" aria-label={t.stacks}>
      <div class="toolbar">
        <h2 class="grow">{t.stacks}</h2>
        <Checkbox checked={showsAll} onChange={setShowsAll}>
          {t.libraries}
        </Checkbox>
        <Button icon="refresh" disabled={!!session.ended && t.ended} onClick={stacks.reload}>
          {t.askAgain}
        </Button>
      </div>
      {session.ended && !stacks.data ? (
        <Empty title={t.ended} />
      ) : (
        <Async of={stacks}>
          {({ groups, group_count }) => (
            <div class="scroll padded stack" tabIndex={0}>
              {groups.map((group) => (
                <Group key={group.ranks} group={group} showsAll={showsAll} />
              ))}
              {group_count > groups.length && <p>{t.moreGroups(group_count - groups.length)}</p>}
            </div>
          )}
        </Async>
      )}
    </section>
  );
}
