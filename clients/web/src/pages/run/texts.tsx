/** Logged text, as it was written. Markdown's tables are laid out; other markup is shown and never obeyed. */
import { getJson } from "@/core/api";
import { type Run, useGrowing } from "@/pages/runs/store";
import { Async } from "@/ui/states";
import { type Block, blocksOf } from "./markdown";
import { type Choice, SampleCards, StepSlider, StrandBadge } from "./samples";
import { t } from "./strings";

interface Text {
  sample: number;
  step: number;
  shape: number[];
  strings: string[];
}

const SHOWN = 30;

function TextBlock({ block }: { block: Block }) {
  if (typeof block === "string") return <pre>{block}</pre>;
  const [heading = [], ...rows] = block;
  return (
    <table class="run-table">
      <thead>
        <tr>{heading.map((cell, at) => (cell ? <th key={at}>{cell}</th> : <td key={at} />))}</tr>
      </thead>
      <tbody>
        {rows.map((row, index) => (
          <tr key={index}>
            {row.map((cell, at) => (
              <td key={at}>{cell}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Strings({ text: { shape, strings } }: { text: Text }) {
  const width = (shape.length > 1 && shape.at(-1)) || 1;
  return (
    <div class="run-text" style={{ "--columns": Math.min(width, strings.length) }}>
      {strings.map((string, index) => (
        <div key={index}>
          {blocksOf(string).map((block, at) => (
            <TextBlock key={at} block={block} />
          ))}
        </div>
      ))}
    </div>
  );
}

/** The chosen text, and those that come before it. */
function TextList(choice: Choice) {
  const { run, tag, list, sample } = choice;
  const query = { run: run.id, tag, offset: list.length - 1 - sample.number, limit: SHOWN };
  const load = (abort: AbortSignal) => getJson<{ texts: Text[] }>("api/v1/runs/texts", query, abort);
  const byId = new Map(list.map((each) => [each.id, each]));
  return (
    <>
      <Async of={useGrowing(load, [query.offset], list)}>
        {(reply) => (
          <div
            key={query.offset}
            class="canvas scroll run-scroll"
            tabIndex={0}
            role="group"
            aria-label={t.textsOf(tag)}
          >
            {reply?.texts.map((text) => {
              const listed = byId.get(text.sample);
              return (
                <div key={text.sample} class="run-entry" role="group" aria-label={t.atStep(tag, text.step)}>
                  <span class="muted" title={t.step}>
                    {text.step} {listed && <StrandBadge sample={listed} />}
                  </span>
                  <Strings text={text} />
                </div>
              );
            })}
          </div>
        )}
      </Async>
      {(list.length > SHOWN || query.offset > 0) && (
        <footer class="row">
          <StepSlider {...choice} />
        </footer>
      )}
    </>
  );
}

export const Texts = ({ run }: { run: Run }) => <SampleCards run={run} kind="text" View={TextList} />;
