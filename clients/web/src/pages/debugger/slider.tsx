import { useMemo, useState } from "preact/hooks";
import { useCommands } from "@/core/commands";
import { useResource } from "@/core/resource";
import { CommandButton } from "@/ui/controls";
import { act, jumpTo, useDebugged } from "./context";
import { t } from "./strings";

const TRACK_UNITS = 1000;

/** A dump's steps, with a mark under each that has data. */
export function StepSlider() {
  const { session, rank, busy, get } = useDebugged();
  const total = session.total_steps ?? 0;
  const [dragged, setDragged] = useState<number>();
  const listing = useResource(total > 0 && ((abort) => get<{ steps: number[] }>("steps", {}, abort)), [
    rank,
    total,
  ]);
  const dumped = listing.data?.steps ?? [];
  const marks = useMemo(
    () => [...new Set(dumped.map((step) => `M${Math.round((TRACK_UNITS * step) / total)} 0v1`))].join(""),
    [listing.data, total],
  );
  const jump = (title: string, key: string, step: number | undefined) => ({
    title,
    keys: [key],
    disabled: busy || (step === undefined && t.noMoreData),
    run: () => act(() => jumpTo(session, step ?? 0)),
  });
  const back = jump(
    t.previousData,
    ",",
    dumped.findLast((step) => step < session.step),
  );
  const on = jump(
    t.nextData,
    ".",
    dumped.find((step) => step > session.step),
  );
  useCommands(t.runControls, [back, on]);
  return (
    <span class="debug-slider">
      <CommandButton kind="quiet" icon="left" command={back} />
      <span class="grow">
        <input
          type="range"
          aria-label={t.dumpStep}
          max={total}
          value={dragged ?? session.step}
          onInput={({ currentTarget }) => setDragged(currentTarget.valueAsNumber)}
          onChange={({ currentTarget }) =>
            act(() => jumpTo(session, currentTarget.valueAsNumber)).then(() => setDragged(undefined))
          }
        />
        <svg viewBox={`0 0 ${TRACK_UNITS} 1`} preserveAspectRatio="none" aria-hidden="true">
          <path d={marks} />
        </svg>
        {dragged !== undefined && <span class="tooltip">{dragged}</span>}
      </span>
      <CommandButton kind="quiet" icon="right" command={on} />
    </span>
  );
}
