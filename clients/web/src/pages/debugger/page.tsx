import "./debugger.css";
import { useEffect } from "preact/hooks";
import { connection, postJson } from "@/core/api";
import { useResource } from "@/core/resource";
import { href, navigate, param, route } from "@/core/router";
import { refreshSessions, type Session, sessions } from "@/core/sessions";
import { Async, Empty, Progress } from "@/ui/states";
import { PEER_SESSIONS } from "./api";
import { DebuggedContext, debuggedOf } from "./context";
import { Notices } from "./notices";
import { RunBar } from "./runbar";
import { t } from "./strings";
import { WatchOffers } from "./watchform";
import { isInUse, Welcome } from "./welcome";
import { Workbench } from "./workbench";

/** The job that most wants looking at. */
function pickSession(all: readonly Session[]): Session | undefined {
  const urgency = ({ source, state, finding_count, hit_count }: Session) =>
    (source === "live" && state !== "pending" ? 4 : 0) +
    (state === "waiting" ? 2 : 0) +
    Math.sign(finding_count + hit_count);
  return all.filter(isInUse).sort((a, b) => urgency(b) - urgency(a) || Number(b.id) - Number(a.id))[0];
}

/** `#/debug?dump=FOLDER` opens the dump, and gives way to its session's address. */
function OpenDump({ folder }: { folder: string }) {
  const opening = useResource(
    async (abort) => {
      const id = await postJson<string>(PEER_SESSIONS, { session_type: "OFFLINE", dump_dir: folder }, abort);
      await refreshSessions();
      if (!abort.aborted) navigate(href(["debug", id], { dump: "" }, route.value.query), "replace");
    },
    [folder],
  );
  return <Async of={opening}>{() => null}</Async>;
}

export default function DebuggerPage() {
  const [, id] = route.value.path;
  const all = sessions.value;
  const dump = param("dump");
  const session = id ? all?.find((each) => each.id === id && isInUse(each)) : undefined;
  const chosen = !id && !dump && all && pickSession(all)?.id;
  useEffect(() => {
    if (chosen) navigate(href(["debug", chosen], {}, route.value.query), "replace");
  }, [chosen]);

  if (dump) return <OpenDump folder={dump} />;
  if (!all && connection.value !== "open") return <Empty icon="graph" title={t.noServer} />;
  if (!all || chosen) return <Progress />;
  if (!session) return <Welcome missing={!!id && id !== "0"} />;
  return (
    <DebuggedContext.Provider key={session.id} value={debuggedOf(session)}>
      <RunBar />
      <Notices />
      <WatchOffers>
        <Workbench />
      </WatchOffers>
    </DebuggedContext.Provider>
  );
}
