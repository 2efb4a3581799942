import "./debugger.css";
import { connection } from "@/core/api";
import { param } from "@/core/router";
import { type Session, sessions } from "@/core/sessions";
import { Banner, Empty, Failure, Progress } from "@/ui/states";
import { useAddressedSession, useDumpStep } from "./address";
import { DebuggedContext, debuggedOf } from "./context";
import { Notices } from "./notices";
import { useWantedRank } from "./ranks/pane";
import { RunBar } from "./runbar";
import { t } from "./strings";
import { WatchOffers } from "./watchform";
import { Welcome } from "./welcome";
import { Workbench } from "./workbench";

function Debugger({ session, error }: { session: Session; error: Error | undefined }) {
  const debugged = debuggedOf(useWantedRank(session));
  useDumpStep(debugged);
  return (
    <DebuggedContext.Provider value={debugged}>
      <RunBar />
      {error && <Banner tone="danger">{t.dumpIsGone(error.message)}</Banner>}
      <Notices />
      <WatchOffers>
        <Workbench />
      </WatchOffers>
    </DebuggedContext.Provider>
  );
}

export default function DebuggerPage() {
  const { session, isNamed, opening } = useAddressedSession();
  if (opening.error && !session) return <Failure error={opening.error} onRetry={opening.reload} />;
  if (!sessions.value && connection.value !== "open") return <Empty icon="graph" title={t.noServer} />;
  if (!sessions.value || opening.loading || (session?.source === "dump" && !param("dump")))
    return <Progress />;
  if (!session) return <Welcome missing={isNamed} />;
  return <Debugger key={session.id} session={session} error={opening.error} />;
}
