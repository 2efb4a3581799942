/** Logged text, as it was written: markup in it is shown and never obeyed. */
import { useRef, useState } from "preact/hooks";
import { getJson } from "@/core/api";
import { type Run, useGrowing } from "@/pages/runs/store";
import { Name } from "@/ui/controls";
import { useInSight } from "@/ui/measure";
import { Async } from "@/ui/states";
import { indexOfStep, StepSlider, TagCards, useSteps } from "./parts";
import { t } from "./strings";

interface Text {
  step: number;
  shape: number[];
  strings: string[];
}

const STEPS_SHOWN = 30;

function Strings({ text: { shape, strings } }: { text: Text }) {
  const width = (shape.length > 1 && shape.at(-1)) || 1;
  return (
    <div class="run-text" style={{ "--columns": Math.min(width, strings.length) }}>
      {strings.map((string, index) => (
        <pre key={index}>{string}</pre>
      ))}
    </div>
  );
}

function TextCard({ run, tag }: { run: Run; tag: string }) {
  const card = useRef<HTMLElement>(null);
  const [chosen, choose] = useState<number>();
  const inSight = useInSight(card);
  const steps = useSteps(run, "text", tag, inSight).data?.steps ?? [];
  const index = indexOfStep(steps, chosen);
  const query = { run: run.id, tag, offset: steps.length - 1 - index, limit: STEPS_SHOWN };
  const load = (abort: AbortSignal) => getJson<{ texts: Text[] }>("api/v1/runs/texts", query, abort);
  return (
    <section ref={card} class="card runs-card" aria-label={tag}>
      <h2>
        <Name text={tag} />
      </h2>
      <Async of={useGrowing(load, [query.offset], steps.length, inSight)}>
        {(reply) => (
          <div
            key={query.offset}
            class="canvas scroll run-scroll"
            tabIndex={0}
            role="group"
            aria-label={t.textsOf(tag)}
          >
            {reply?.texts.map((text) => (
              <div key={text.step} class="run-entry" role="group" aria-label={t.atStep(tag, text.step)}>
                <span class="muted" title={t.step}>
                  {text.step}
                </span>
                <Strings text={text} />
              </div>
            ))}
          </div>
        )}
      </Async>
      {steps.length > STEPS_SHOWN && (
        <footer class="row">
          <StepSlider tag={tag} steps={steps} index={index} onStep={choose} />
        </footer>
      )}
    </section>
  );
}

export function Texts({ run }: { run: Run }) {
  return <TagCards tags={run.tags.text}>{(tag) => <TextCard key={tag} run={run} tag={tag} />}</TagCards>;
}
