/** All that a tag has logged other than scalars, and the slider that chooses among it. */
import type { ComponentType } from "preact";
import { useRef } from "preact/hooks";
import { getJson } from "@/core/api";
import type { Resource } from "@/core/resource";
import { listParam, type Params, param, setParams } from "@/core/router";
import { Cards, matchingTags, TagFilter } from "@/pages/runs/cards";
import { type Run, type TagKind, useGrowing } from "@/pages/runs/store";
import { t as runsWords } from "@/pages/runs/strings";
import { Badge, Name } from "@/ui/controls";
import { useInSight } from "@/ui/measure";
import { Async } from "@/ui/states";
import { t } from "./strings";

export interface Sample {
  id: number;
  step: number;
  time: number;
  strand: number;
  superseded: boolean;
  /** Its place in the server's list, where the leading strand comes last. */
  number: number;
  /** As the address names it: its step, and then `~1` for the one before the last at that step, and so on. */
  key: string;
}

export interface Samples {
  tag: string;
  /** By step, and then as they were written. */
  list: Sample[];
}

interface Listing {
  steps: number[];
  times: number[];
  samples: number[];
  strands: number[];
  superseded: number;
}

function listOf({ steps, times, samples, strands, superseded }: Listing): Sample[] {
  const list = steps.map((step, number) => {
    const [id = 0, time = 0, strand = 0] = [samples[number], times[number], strands[number]];
    return { id, step, time, strand, superseded: number < superseded, number, key: `${step}` };
  });
  list.sort((a, b) => b.step - a.step || b.time - a.time || b.id - a.id);
  let later = 0;
  for (const [at, sample] of list.entries()) {
    later = sample.step === list[at - 1]?.step ? later + 1 : 0;
    if (later) sample.key += `~${later}`;
  }
  return list.reverse();
}

export function useSamples(
  run: Run,
  kind: TagKind,
  tag: string,
  wanted = true,
): Resource<Samples | undefined> {
  const load = async (abort: AbortSignal) => ({
    tag,
    list: listOf(await getJson("api/v1/runs/samples", { run: run.id, kind, tag }, abort)),
  });
  return useGrowing(load, [tag], run.revision, wanted);
}

/** With no such key it is the newest, and stays so as more come. */
export const sampleAt = (list: readonly Sample[], key: string): Sample | undefined =>
  list.find((each) => each.key === key) ?? list.find(({ number }) => number === list.length - 1);

/** The time tells it from one of the same id that a rewritten file had. */
export const queryOf = (run: Run, tag: string, { id, time }: Sample): Params => ({
  run: run.id,
  tag,
  sample: id,
  time,
});

export function StrandBadge({ sample: { strand, superseded } }: { sample: Sample }) {
  return strand ? <Badge>{runsWords.strand(strand, 1, superseded)}</Badge> : null;
}

export interface Choice {
  run: Run;
  tag: string;
  list: readonly Sample[];
  sample: Sample;
  /** "" is the newest. */
  onKey(key: string): void;
}

export function StepSlider({ tag, list, sample, onKey }: Choice) {
  return (
    <div class="row grow run-steps">
      <span class="muted">{t.step}</span>
      <b>{sample.step}</b>
      <input
        type="range"
        hidden={list.length < 2}
        aria-label={t.stepOf(tag)}
        aria-valuetext={`${sample.step}`}
        max={list.length - 1}
        value={list.indexOf(sample)}
        onInput={({ currentTarget }) => {
          const wanted = list[currentTarget.valueAsNumber];
          onKey(wanted && wanted.number < list.length - 1 ? wanted.key : "");
        }}
      />
      <StrandBadge sample={sample} />
    </div>
  );
}

const tagOf = (place: string) => place.slice(place.indexOf(":") + 1);

interface CardsProps {
  run: Run;
  kind: TagKind;
  View: ComponentType<Choice>;
}

/** Its choice is in the address, as `at=KEY:TAG`. `step=` is for the cards that have none. */
function SampleCard({ run, kind, tag, View }: CardsProps & { tag: string }) {
  const card = useRef<HTMLElement>(null);
  const places = listParam("at");
  const key = places.find((place) => tagOf(place) === tag)?.split(":")[0] ?? param("step");
  function onKey(wanted: string) {
    const others = places.filter((place) => tagOf(place) !== tag);
    setParams({ at: wanted || param("step") ? [...others, `${wanted}:${tag}`] : others }, "replace");
  }
  return (
    <section ref={card} class="card runs-card" aria-label={tag}>
      <h2>
        <Name text={tag} />
      </h2>
      <Async of={useSamples(run, kind, tag, useInSight(card))}>
        {(samples) => {
          const sample = samples && sampleAt(samples.list, key);
          return sample && <View {...{ run, tag, sample, onKey }} list={samples.list} />;
        }}
      </Async>
    </section>
  );
}

/** A card for each of the run's tags of a kind. */
export function SampleCards(props: CardsProps) {
  return (
    <div class="fill run-cards">
      <div class="toolbar">
        <TagFilter primary />
      </div>
      <Cards tags={matchingTags(props.run.tags[props.kind])}>
        {(tag) => <SampleCard key={tag} {...props} tag={tag} />}
      </Cards>
    </div>
  );
}
