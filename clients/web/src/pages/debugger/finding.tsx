import { useCommands } from "@/core/commands";
import { numberParam } from "@/core/router";
import { Badge, CommandButton } from "@/ui/controls";
import { Icon } from "@/ui/icon";
import { lastSegment } from "@/views/graph/source";
import type { Finding } from "./api";
import { useDebugged } from "./context";
import { Evidence } from "./evidence";
import { gravest, openFinding } from "./follow";
import { SourceLine } from "./source";
import { t } from "./strings";

export const shownFinding = (findings: readonly Finding[]): Finding | undefined =>
  findings[numberParam("finding", -1)] ?? gravest(findings);

export function FindingText({ finding }: { finding: Finding }) {
  return (
    <>
      {finding.detail && <p>{finding.detail}</p>}
      {finding.advice && <p>{t.fix(finding.advice)}</p>}
      {finding.related?.map(({ file, line, what }) => (
        <p key={what} class="debug-related" title={file}>
          {t.see(`${lastSegment(file)}:${line}`, what)}
        </p>
      ))}
      <Evidence finding={finding} />
    </>
  );
}

export function FindingCard({ findings, finding }: { findings: readonly Finding[]; finding: Finding }) {
  const { session } = useDebugged();
  const index = findings.indexOf(finding);
  const open = (title: string, key: string, target: number) => ({
    title,
    keys: [key],
    disabled: !findings[target] && t.noMoreFindings,
    run: () => openFinding(session, findings, target),
  });
  const [previous, next] = [open(t.previousFinding, "{", index - 1), open(t.nextFinding, "}", index + 1)];
  const show = { ...open(t.showFinding, "!", index), disabled: !finding.node_name && t.noNodeAtFault };
  useCommands(t.finding, [show, previous, next]);
  const tone = finding.level === "warning" ? "warning" : "danger";
  const circumstances = [
    t.began(finding.step),
    session.ranks.length > 1 && t.onRank(finding.rank),
    (finding.count ?? 1) > 1 && t.times(finding.count ?? 1),
  ];
  return (
    <section class="debug-finding" data-tone={tone} aria-label={t.finding}>
      <header class="row">
        <Icon name="alert" />
        <h2 class="grow">{finding.headline || finding.message}</h2>
        <Badge tone={tone} title={t.explain(finding.kind)}>
          {t.levels[finding.level]}
        </Badge>
        <Badge tone={tone}>{circumstances.filter(Boolean).join(", ")}</Badge>
        <span class="debug-pager">
          {findings.length > 1 && (
            <>
              <CommandButton kind="quiet" icon="left" command={previous} />
              {t.findingOf(index + 1, findings.length)}
              <CommandButton kind="quiet" icon="right" command={next} />
            </>
          )}
          <CommandButton kind="quiet" icon="target" command={show} />
        </span>
      </header>
      <SourceLine frame={finding} />
      <FindingText finding={finding} />
    </section>
  );
}
