/** The user's frames at the stop, with a summary of each variable. */
import "./variables.css";
import { useState } from "preact/hooks";
import { useResource } from "@/core/resource";
import { param, setParams } from "@/core/router";
import { Badge, Button } from "@/ui/controls";
import { Async, Empty } from "@/ui/states";
import { useDebugged } from "../context";
import { t } from "./strings";

/** See docs/api/jobs.md. */
interface Frame {
  file: string;
  line: number;
  function: string;
  code: string;
  replayed: boolean;
  variables: { name: string; value: string }[];
  left_out: number;
}

const NOT_FINITE = /\d (NaN|Inf)\b|^-?(nan|inf)$/;

export const showsVariables = (): boolean => param("pane") === "variables";

/** MindSpore's jobs, which have no name, send no frames. */
export function VariablesButton() {
  const { session } = useDebugged();
  const pressed = showsVariables();
  return session.name !== null || pressed ? (
    <Button
      title={t.variablesHint}
      pressed={pressed}
      onClick={() => setParams({ pane: pressed ? "" : "variables" })}
    >
      {t.variables}
    </Button>
  ) : null;
}

function FrameCard({ frame }: { frame: Frame }) {
  const place = t.place(frame.file, frame.line, frame.function);
  return (
    <article class="card padded variables-frame" aria-label={place}>
      <header>
        <h3>{place}</h3>
        {frame.replayed && (
          <span title={t.replayedHint}>
            <Badge>{t.replayed}</Badge>
          </span>
        )}
        <code class="muted">{frame.code}</code>
      </header>
      {frame.left_out > 0 && <p class="muted">{t.leftOut(frame.left_out)}</p>}
      <dl>
        {frame.variables.map(({ name, value }) => (
          <div key={name} data-nonfinite={NOT_FINITE.test(value) || undefined}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
    </article>
  );
}

function Frames({ frames, filter }: { frames: Frame[]; filter: string }) {
  const shown = frames
    .map((frame) => ({
      ...frame,
      variables: frame.variables.filter(({ name }) => name.toLowerCase().includes(filter)),
    }))
    .filter(({ variables }) => variables.length || !filter);
  if (!shown.length) return <Empty title={filter ? t.noMatch : t.noFrames} />;
  return (
    <div class="scroll padded stack" tabIndex={0}>
      {shown.map((frame, depth) => (
        <FrameCard key={depth} frame={frame} />
      ))}
    </div>
  );
}

export function VariablesPane() {
  const { get, busy, moment, rank } = useDebugged();
  const [typed, setTyped] = useState("");
  const loaded = useResource(!busy && ((abort) => get<{ frames: Frame[] }>("variables", {}, abort)), [
    moment,
    rank,
  ]);
  return (
    <section class="fill" aria-label={t.variables}>
      <div class="toolbar">
        <h2 class="grow">{t.variables}</h2>
        <input
          type="search"
          aria-label={t.filter}
          placeholder={t.filter}
          value={typed}
          onInput={({ currentTarget }) => setTyped(currentTarget.value)}
        />
      </div>
      {busy ? (
        <Empty title={t.unavailable}>{busy}</Empty>
      ) : (
        <Async of={loaded}>
          {({ frames }) => <Frames frames={frames} filter={typed.trim().toLowerCase()} />}
        </Async>
      )}
    </section>
  );
}
