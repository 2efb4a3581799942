import { useEffect, useState } from "preact/hooks";
import { useResource } from "@/core/resource";
import { refreshSessions } from "@/core/sessions";
import { Button } from "@/ui/controls";
import { Banner } from "@/ui/states";
import { useDebugged } from "./context";
import { t } from "./strings";

export interface Progress {
  done: boolean;
  progress: number;
  tensors: number;
  unreadable: number;
  missing: number;
  faults: string[];
}

/** What had to be left out, or "". */
export function gapsOf({ unreadable, missing, faults }: Progress): string {
  const counts = [unreadable && t.unreadable(unreadable), missing && t.notDumped(missing)];
  return [...counts, faults[0]].filter(Boolean).join(" ");
}

export const SECONDS_A_TURN = 0.5;

/** Looks through a dump that came with no findings. The server works only for as long as it is asked. */
export function DumpCheck() {
  const { session, get } = useDebugged();
  const [dismissed, setDismissed] = useState(false);
  const [wanted, setWanted] = useState(false);
  useEffect(() => {
    if (session.state === "waiting" && !session.finding_count) setWanted(true);
  }, [session.state]);
  const { data, error, reload } = useResource(
    wanted &&
      !dismissed &&
      (async (abort) => {
        const check = await get<Progress>("check", { wait: SECONDS_A_TURN }, abort);
        if (check.done) await refreshSessions();
        return check;
      }),
    [],
    ({ done }) => (done ? 0 : 1),
  );
  const close = () => setDismissed(true);
  if (dismissed) return null;
  if (error) {
    return (
      <Banner tone="danger" actions={<Button onClick={reload}>{t.checkAgain}</Button>} onClose={close}>
        {error.message}
      </Banner>
    );
  }
  if (!data || (data.done && session.finding_count && !gapsOf(data))) return null;
  return (
    <Banner tone={gapsOf(data) ? "warning" : data.done ? "good" : "accent"} onClose={close}>
      {!data.done
        ? t.checking(Math.floor(100 * data.progress))
        : !session.finding_count && t.checked(data.tensors)}{" "}
      {gapsOf(data)}
    </Banner>
  );
}
