import { useEffect, useState } from "preact/hooks";
import { announce } from "@/core/announce";
import { deleteAt } from "@/core/api";
import { type Command, perform, useCommands } from "@/core/commands";
import { href, navigate, setParams } from "@/core/router";
import { refreshSessions, type Session } from "@/core/sessions";
import { CommandButton, Select } from "@/ui/controls";
import { Confirm } from "@/ui/overlays";
import { lastSegment } from "@/views/graph/source";
import { CompareButton } from "./compare";
import { act, change, type Debugged, leave, useDebugged } from "./context";
import { expectHit } from "./follow";
import { RanksButton } from "./ranks/pane";
import { StepSlider } from "./slider";
import { t } from "./strings";
import { watchUntilNaN } from "./watching";
import { SessionPicker, savedStepOf } from "./welcome";

const MOST_STEPS = 2 ** 31 - 1;

/** A count as people type it: 1000, 1,000, 1 000 or 1e3. Anything else gives undefined. */
function readSteps(text: string): number | undefined {
  const isGrouped = /^\d{1,3}([,.'_\s]\d{3})+$/.test(text.trim());
  const steps = Number(isGrouped ? text.replace(/\D/g, "") : text.trim() || 1);
  return Number.isInteger(steps) && steps > 0 ? Math.min(steps, MOST_STEPS) : undefined;
}

function statusOf({ session, busy }: Debugged): { text: string; state: string } {
  const { step, total_steps, node_name, hit_count } = session;
  if (session.state === "pending") {
    if (session.ended) return { text: t.endedAt(step), state: "gone" };
    return { text: session.source === "dump" ? t.opening : t.starting, state: "gone" };
  }
  if (t.refusals[session.state]) return { text: t.starting, state: "gone" };
  if (busy) return { text: t.runningAt(step), state: "running" };
  const parts = [
    total_steps === null ? t.pausedAt(step) : t.dumpAt(step, total_steps),
    node_name && t.after(lastSegment(node_name)),
    hit_count && t.hitCount(hit_count),
  ];
  return { text: parts.filter(Boolean).join(", "), state: "paused" };
}

export function ConfirmStop({ session, onClose }: { session: Session; onClose(): void }) {
  return (
    <Confirm
      title={t.stopTitle(session.name)}
      action={t.stopJob}
      onClose={onClose}
      onConfirm={() => act(() => change(session, "end"))}
    >
      {t.stopWarning}
    </Confirm>
  );
}

async function remove(session: Session): Promise<void> {
  await deleteAt(`api/v1/sessions/${session.id}?watchpoints=true`);
  await refreshSessions();
  navigate(href(["debug"]), "replace");
}

function ConfirmForget({ session, onClose }: { session: Session; onClose(): void }) {
  return (
    <Confirm
      title={t.forgetTitle(session.name ?? "")}
      action={t.forgetJob}
      onClose={onClose}
      onConfirm={() => act(() => remove(session))}
    >
      {t.forgetWarning}
    </Confirm>
  );
}

export function RunBar() {
  const debugged = useDebugged();
  const { session, busy } = debugged;
  const [typed, setTyped] = useState("1");
  const steps = readSteps(typed);
  const [confirming, setConfirming] = useState(false);
  const isDump = session.source === "dump";
  const status = statusOf(debugged);
  useEffect(() => {
    if (status.state !== "running") announce(status.text);
  }, [status.text]);

  const disabled = busy || (session.step === session.total_steps && t.isLastStep);
  function runOn() {
    expectHit();
    return leave(session, "run");
  }
  const resume = { title: t.continue, keys: ["c", "F8"], disabled, run: () => act(runOn) };
  const pause = {
    title: t.pause,
    keys: resume.keys,
    disabled: session.state !== "running" && t.isNotRunning,
    run: () => act(() => change(session, "pause")),
  };
  const step = {
    title: t.step,
    keys: ["n", "F10"],
    disabled: disabled || (!steps && t.badStepCount),
    run: () => act(() => leave(session, "run", { steps })),
  };
  const nextNode = {
    title: t.nextNode,
    keys: ["Shift+N"],
    disabled,
    run: () => act(() => leave(session, "next")),
  };
  const untilNaN = {
    title: t.untilNaN,
    disabled,
    run: () => act(() => watchUntilNaN(debugged).then(runOn)),
  };
  const isAbsent = session.state === "pending" && !session.hang;
  const removable = isDump || (session.name !== null && isAbsent);
  const end: Command = removable
    ? {
        title: isDump ? t.closeDump : t.forget,
        run: () => (isDump ? act(() => remove(session)) : setConfirming(true)),
      }
    : { title: t.stop, disabled: isAbsent && busy, run: () => setConfirming(true) };
  const Confirmation = removable ? ConfirmForget : ConfirmStop;
  const jobId = session.job_id ?? (isDump ? savedStepOf(session.name) : undefined);
  useCommands(t.runControls, [resume, pause, step, ...(isDump ? [] : [nextNode]), untilNaN, end]);

  return (
    <section class="toolbar debug-runbar" aria-label={t.runControls}>
      <SessionPicker id={session.id} />
      <span class="segmented">
        <CommandButton kind="primary" icon="play" command={resume}>
          {t.continue}
        </CommandButton>
        <CommandButton icon="pause" command={pause} />
      </span>
      <span class="segmented">
        <CommandButton icon="step" command={step}>
          {t.step}
        </CommandButton>
        <input
          inputMode="numeric"
          aria-label={t.stepCount}
          title={steps ? t.stepCount : t.badStepCount}
          value={typed}
          onInput={({ currentTarget }) => setTyped(currentTarget.value)}
          aria-invalid={!steps}
          onBlur={() => steps && setTyped(`${steps}`)}
          onKeyDown={({ key, currentTarget }) => {
            if (key !== "Enter") return;
            currentTarget.blur();
            perform(step);
          }}
        />
      </span>
      {!isDump && (
        <CommandButton icon="next" command={nextNode}>
          {t.nextNode}
        </CommandButton>
      )}
      <CommandButton command={untilNaN}>{t.untilNaN}</CommandButton>
      {isDump && <CompareButton />}
      <RanksButton session={session} />
      <CommandButton icon={removable ? "close" : "stop"} command={end}>
        {removable ? undefined : t.stop}
      </CommandButton>
      {isDump && <StepSlider />}
      <span class="debug-status clip" data-state={status.state} title={status.text}>
        {status.text}
      </span>
      {jobId && <a href={href(["jobs", jobId])}>{t.jobPage}</a>}
      {session.ranks.length > 1 && (
        <Select
          label={t.rank}
          value={debugged.rank}
          options={session.ranks.map(({ rank, hit_count }) => ({
            value: rank,
            label: t.rankNamed(rank, hit_count),
          }))}
          onChange={(rank) => setParams({ rank })}
        />
      )}
      {confirming && <Confirmation session={session} onClose={() => setConfirming(false)} />}
    </section>
  );
}
