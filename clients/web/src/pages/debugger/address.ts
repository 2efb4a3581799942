/** Keeps the address and the session in agreement, so that a link outlasts the server. */
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { type Resource, useResource } from "@/core/resource";
import { href, navigate, numberParam, param, route, setParams } from "@/core/router";
import { refreshSessions, type Session, sessions } from "@/core/sessions";
import { openDump } from "./api";
import { act, type Debugged, jumpTo } from "./context";
import { isInUse } from "./welcome";

/** The job that most wants looking at. */
function mostUrgent(all: Session[]): Session | undefined {
  const urgency = ({ source, state, finding_count, hit_count }: Session) =>
    (source === "live" && state !== "pending" ? 4 : 0) +
    (state === "waiting" ? 2 : 0) +
    Math.sign(finding_count + hit_count);
  return all.sort((a, b) => urgency(b) - urgency(a) || Number(b.id) - Number(a.id))[0];
}

/** A restarted server gives its ids out anew, so a name outranks an id. */
function findSession(id: string | undefined, dump: string, job: string): Session | undefined {
  const all = sessions.value?.filter(isInUse) ?? [];
  const jobId = param("id");
  if (jobId)
    return (
      all.find((each) => each.job_id === jobId && each.id === id) ?? all.find((each) => each.job_id === jobId)
    );
  if (dump || job) return all.find(({ source, name }) => name === (source === "dump" ? dump : job));
  return id ? all.find((each) => each.id === id) : mostUrgent(all);
}

interface Addressed {
  session: Session | undefined;
  /** Whether the address asks for one in particular. */
  isNamed: boolean;
  /** Of the address's dump. The server reads again one that has been written to since. */
  opening: Resource<unknown>;
}

export function useAddressedSession(): Addressed {
  const [, id] = route.value.path;
  const [dump, job] = [param("dump"), param("job")];
  const opening = useResource(
    !!dump &&
      (async (abort) => {
        const opened = await openDump(dump, abort);
        await refreshSessions();
        return opened;
      }),
    [dump],
  );
  const session = findSession(id, dump, job);
  useLayoutEffect(() => {
    // The job that the link was made for is over, and the server has let go of it.
    if (!session && sessions.value && param("id")) navigate(href(["jobs", param("id")]), "replace");
    if (!session) return;
    const name = { [session.source === "dump" ? "dump" : "job"]: session.name };
    if (id !== session.id || (session.name && !dump && !job))
      navigate(href(["debug", session.id], name, route.value.query), "replace");
  });
  return { session, isNamed: !!(dump || job || (id && id !== "0")), opening };
}

/** A step that is new in the address moves the dump; else the address follows the dump. */
export function useDumpStep({ session, busy }: Debugged): void {
  const wanted = numberParam("step", -1);
  const agreed = useRef<number>(undefined);
  useEffect(() => {
    if (session.source !== "dump" || busy) return;
    const exists = Number.isInteger(wanted) && wanted >= 0 && wanted <= (session.total_steps ?? 0);
    const moves = exists && wanted !== agreed.current && wanted !== session.step;
    agreed.current = moves ? wanted : session.step;
    if (moves) act(() => jumpTo(session, wanted));
    else setParams({ step: session.step || "" }, "replace");
  }, [wanted, session.step, busy]);
}
