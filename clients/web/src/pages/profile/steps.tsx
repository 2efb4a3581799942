import { useMemo } from "preact/hooks";
import { numberParam, setParams } from "@/core/router";
import { Button } from "@/ui/controls";
import { Async, Empty } from "@/ui/states";
import { Table } from "@/ui/table";
import { Chart } from "@/views/chart/chart";
import { type Step, type Subject, useRoute, useView } from "./api";
import { Card, figures, formatMs, Grid, Legend, PHASES, PhaseList, phaseColumns, phasesOf } from "./parts";
import { t } from "./strings";

type Bar = { name?: string; start?: number; duration?: number };

const PHASE_OF: Record<string, (typeof PHASES)[number] | undefined> = {
  iteration_interval: PHASES[0],
  fp_and_bp: PHASES[1],
  fp: PHASES[1],
  tail: PHASES[2],
};

/** A line for each phase and each collective operation, placed where it falls in the step. */
function Gantt({ subject, place }: { subject: Subject; place: number }) {
  const graph = useRoute<{ training_trace_graph?: Bar[][] }>(subject, "training-trace/graph", {
    type: place,
  });
  return (
    <Async of={graph}>
      {({ training_trace_graph: lines = [] }) => {
        const whole = lines[0]?.[0]?.duration;
        if (!whole) return <Empty title={t.noGantt}>{t.noGanttHint}</Empty>;
        return (
          <div class="scroll padded profile-gantt" tabIndex={0}>
            {lines.flat().flatMap(({ name, start = 0, duration = 0 }) => {
              if (!name) return [];
              const { title = name.replace(/^stream_\d+_\d+_/, ""), color = "series-4" } =
                PHASE_OF[name] ?? {};
              const style = {
                marginLeft: `${(100 * start) / whole}%`,
                width: `${(100 * duration) / whole}%`,
                background: `var(--${color})`,
              };
              return (
                <div key={name}>
                  <span class="clip" title={name}>
                    {title}
                  </span>
                  <span class="meter-track" role="img" aria-label={t.startsAt(formatMs(start))}>
                    <span style={style} />
                  </span>
                  <span>{formatMs(duration)}</span>
                </div>
              );
            })}
          </div>
        );
      }}
    </Async>
  );
}

function Loaded({ subject, steps }: { subject: Subject; steps: Step[] }) {
  const place = steps.findIndex(({ step }) => step === numberParam("step", NaN)) + 1;
  const chosen = steps[place - 1];
  const curves = useMemo(() => {
    const x = steps.map(({ step }) => step);
    const phases = phasesOf(steps).map(({ key, title, color }) => ({
      label: title,
      style: Number(color.at(-1)),
      key,
    }));
    return [...phases, { label: t.total, style: 6, key: "total_ms" as const }].map(({ key, ...look }) => ({
      ...look,
      x,
      last: steps.map((step) => step[key]),
    }));
  }, [steps]);
  const columns = useMemo(
    () => [{ ...figures<Step>(t.step, ({ step }) => step, String), width: 70 }, ...phaseColumns(steps)],
    [steps],
  );
  const from = chosen?.start_us;
  const toTimeline = subject.profile.kind === "torch" && (
    <Button
      disabled={from == null && t.pickStep}
      onClick={() => setParams({ tab: "timeline", from, to: (from ?? 0) + 1e3 * (chosen?.total_ms ?? 0) })}
    >
      {t.showInTimeline}
    </Button>
  );
  return (
    <Grid>
      <div class="card fill profile-card">
        <Chart label={t.stepTimes} curves={curves} marker={chosen?.step} />
        <Legend curves={curves} />
      </div>
      <Card label={chosen ? t.oneStep(chosen.step) : t.meanStep} actions={toTimeline}>
        {subject.profile.kind === "torch" ? (
          // A trace's phases come in many pieces, which only the timeline can place.
          <div class="scroll padded stack" tabIndex={0}>
            <PhaseList times={chosen ?? subject.device} />
          </div>
        ) : (
          <Gantt subject={subject} place={place} />
        )}
      </Card>
      <Card label={t.everyStep} wide>
        <Table
          label={t.stepTable}
          columns={columns}
          rows={steps}
          rowKey={({ step }) => step}
          isSelected={(step) => step === chosen}
          onPick={(step) => setParams({ step: step !== chosen && step.step })}
        />
      </Card>
    </Grid>
  );
}

export function Steps(subject: Subject) {
  const list = useView<{ steps: Step[] }>(subject, "steps");
  return <Async of={list}>{({ steps }) => <Loaded subject={subject} steps={steps} />}</Async>;
}
