/** What several of a run's tabs use. */
import { type ComponentChildren, Fragment } from "preact";
import { getJson } from "@/core/api";
import { formatNumber } from "@/core/format";
import type { Resource } from "@/core/resource";
import { Cards, matchingTags, TagFilter } from "@/pages/runs/cards";
import { type Run, type TagKind, useGrowing } from "@/pages/runs/store";
import { t } from "./strings";

const show = (value: unknown): string =>
  typeof value === "string"
    ? value
    : typeof value === "number"
      ? formatNumber(value, 6)
      : JSON.stringify(value);

/** Names and values. Those that are not set are left out. */
export function Properties({ of }: { of: object }) {
  const entries = Object.entries(of).filter(([, value]) => value != null);
  return entries.length ? (
    <dl class="facts">
      {entries.map(([name, value]) => (
        <Fragment key={name}>
          <dt>{name}</dt>
          <dd>{show(value)}</dd>
        </Fragment>
      ))}
    </dl>
  ) : null;
}

export function TagCards({
  tags,
  children,
}: {
  tags: readonly string[];
  children(tag: string): ComponentChildren;
}) {
  return (
    <div class="fill run-cards">
      <div class="toolbar">
        <TagFilter primary />
      </div>
      <Cards tags={matchingTags(tags)}>{children}</Cards>
    </div>
  );
}

interface Steps {
  tag: string;
  steps: number[];
}

export function useSteps(run: Run, kind: TagKind, tag: string, wanted = true): Resource<Steps | undefined> {
  const load = async (abort: AbortSignal) => ({
    ...(await getJson<Steps>("api/v1/runs/samples", { run: run.id, kind, tag }, abort)),
    tag,
  });
  return useGrowing(load, [tag], run.revision, wanted);
}

/** The index of the step, or of the last one if there is no such step. */
export const indexOfStep = (steps: readonly number[], step: number | undefined): number =>
  step !== undefined && steps.includes(step) ? steps.indexOf(step) : steps.length - 1;

interface SliderProps {
  tag: string;
  steps: readonly number[];
  index: number;
  /** Undefined is the last step, and stays so as more come. */
  onStep(step: number | undefined): void;
}

export function StepSlider({ tag, steps, index, onStep }: SliderProps) {
  return (
    <div class="row grow run-steps">
      <span class="muted">{t.step}</span>
      <b>{steps[index]}</b>
      <input
        type="range"
        hidden={steps.length < 2}
        aria-label={t.stepOf(tag)}
        aria-valuetext={`${steps[index]}`}
        max={steps.length - 1}
        value={index}
        onInput={({ currentTarget: { valueAsNumber: at } }) =>
          onStep(at < steps.length - 1 ? steps[at] : undefined)
        }
      />
    </div>
  );
}
