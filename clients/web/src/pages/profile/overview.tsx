import { formatBytes } from "@/core/format";
import { Async, Empty } from "@/ui/states";
import { type Subject, useView } from "./api";
import { Operators } from "./operators";
import { Card, formatMs, PhaseList, Properties } from "./parts";
import { t } from "./strings";

function MeanStep({ profile, device }: Subject) {
  const total = device.total_ms;
  if (total === null) return <Empty title={t.noSteps}>{t.tabs.steps[profile.kind]}</Empty>;
  return (
    <div class="scroll padded stack" tabIndex={0}>
      <Properties
        facts={[
          [t.meanOf(device.steps), formatMs(total)],
          ...(device.communication_ms === null
            ? []
            : [[t.communication, formatMs(device.communication_ms)] as const]),
          ...(device.peak_bytes === null ? [] : [[t.peakMemory, formatBytes(device.peak_bytes)] as const]),
          ...(profile.slowest === null ? [] : [[t.slowestOfAll, profile.slowest] as const]),
        ]}
      />
      <PhaseList times={device} />
    </div>
  );
}

interface Piece {
  kind: string;
  finding: string;
  remedy: string;
}

function Advice(subject: Subject) {
  const pieces = useView<{ advice: Piece[] }>(subject, "advice");
  return (
    <Async of={pieces}>
      {({ advice }) =>
        advice.length ? (
          <ol class="scroll profile-advice" tabIndex={0}>
            {advice.map(({ kind, finding, remedy }) => (
              <li key={kind}>
                <b>{finding}</b>
                <p class="muted">{remedy}</p>
              </li>
            ))}
          </ol>
        ) : (
          <Empty icon="check" title={t.noAdvice}>
            {t.noAdviceHint}
          </Empty>
        )
      }
    </Async>
  );
}

export function Overview(subject: Subject) {
  return (
    <div class="profile-grid profile-overview">
      <Card label={t.stepTime}>
        <MeanStep {...subject} />
      </Card>
      <Card label={t.advice}>
        <Advice {...subject} />
      </Card>
      <Operators {...subject} />
    </div>
  );
}
