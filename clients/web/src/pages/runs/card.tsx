/** One chart, of one tag or several. */
import type { ReadonlySignal, Signal } from "@preact/signals";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { serverEpoch } from "@/core/api";
import { listParam, param, setParams } from "@/core/router";
import { Badge, Button, Checkbox, classes, SearchField } from "@/ui/controls";
import { useInSight, useSize } from "@/ui/measure";
import { Popover } from "@/ui/overlays";
import { Failure, Progress } from "@/ui/states";
import { Chart, type Mark } from "@/views/chart/chart";
import type { Curve } from "@/views/chart/curve";
import type { AxisKind, Range } from "@/views/chart/scale";
import { CurveCache, type CurveQuery, revisionOf } from "./curves";
import { type Field, hasWords } from "./fields";
import { linesOf } from "./lines";
import { labelOf, nameOf, own, type Run, useGrowing } from "./store";
import { t } from "./strings";
import { axisOf, rangeOf, setChart, setRange, smoothParam } from "./view";

const MOST_BUCKETS = 30_000; // of all the curves in a chart
const MOST_STRANDS = 32; // that the server gives apart
const MOST_OFFERED_TAGS = 200;
const WIDTH_STEP = 100;

/** The chart that the table of values and the downloads are about. */
export interface Chosen {
  label: string;
  tags: readonly string[];
  runs: readonly Run[];
  curves: readonly Curve[];
  axis: AxisKind;
  axisName: string | undefined;
  cursor: Signal<number | undefined>;
  card: HTMLElement | null;
}

export interface ChartsProps {
  runs: readonly Run[];
  styleOf(run: Run): number;
  /** Runs that have the same value of it are drawn as one. */
  group?: Field;
  hovered?: ReadonlySignal<string | undefined>;
}

interface CardProps extends ChartsProps {
  tags: readonly string[];
  allTags: readonly string[];
  isChosen: boolean;
  onChoose(): void;
  chosen: Signal<Chosen | undefined>;
  /** One for the charts that have the axis of the address, and one for the rest. */
  cursors: readonly [Signal<number | undefined>, Signal<number | undefined>];
}

const marksOf = ({ id, job }: Run): Mark[] =>
  (job?.findings ?? []).map(({ step, level, headline }) => ({
    step,
    tone: level === "error" ? "danger" : "warning",
    text: t.mark(nameOf(id), step, headline),
  }));

function TagPicker({ tags, allTags }: Pick<CardProps, "tags" | "allTags">) {
  const [words, setWords] = useState("");
  const offered = allTags.filter((tag) => tag !== tags[0] && hasWords(tag, words));
  return (
    <div class="stack runs-picker">
      <SearchField label={t.filterTags} value={words} onInput={setWords} />
      <div>
        {offered.slice(0, MOST_OFFERED_TAGS).map((tag) => (
          <Checkbox
            key={tag}
            checked={tags.includes(tag)}
            onChange={(checked) => setChart(checked ? [...tags, tag] : tags.filter((each) => each !== tag))}
          >
            <span class="clip grow">{tag}</span>
          </Checkbox>
        ))}
      </div>
    </div>
  );
}

/** A chart that only follows another's zoom stays whole if it has nothing there. */
function useBuckets(
  runs: readonly Run[],
  tags: readonly string[],
  query: Omit<CurveQuery, "tag">,
  wanted: boolean,
) {
  const isFollowing = !!param("zoomed") && !tags.includes(param("zoomed"));
  const ranges = query.range && isFollowing ? [query.range, undefined] : [query.range];
  const tries = useMemo(
    () =>
      ranges.map((range) => ({ range, caches: tags.map((tag) => new CurveCache({ ...query, tag, range })) })),
    [JSON.stringify([query, tags, ranges]), serverEpoch.value],
  );
  async function load(abort: AbortSignal) {
    for (const { range, caches } of tries) {
      const byTag = await Promise.all(caches.map((cache) => cache.load(runs, abort)));
      const found = byTag.flatMap((byRun) => runs.flatMap(({ id }) => byRun.get(id) ?? []));
      const hasPoints = found.some((each) => [each, ...each.others].some(({ total }) => total));
      if (hasPoints || !range || !isFollowing) return { byTag, isWhole: !range };
    }
    return undefined;
  }
  const revision = runs.flatMap((run) => [...tags, query.x_tag].map((tag) => revisionOf(run, tag))).join();
  return useGrowing(load, [tries, runs.map(({ id }) => id).join("\n")], revision, wanted);
}

function widthFor(runs: readonly Run[], tags: readonly string[], pixels: number): number {
  const strands = runs.flatMap((run) => tags.map((tag) => own(run.scalars, tag)?.strands ?? 0));
  const lines = strands.reduce((sum, count) => sum + Math.min(count, MOST_STRANDS), 0);
  return Math.min(WIDTH_STEP * Math.ceil(pixels / WIDTH_STEP), Math.ceil(MOST_BUCKETS / lines));
}

export function CurveCard({ tags, styleOf, group, isChosen, chosen, ...props }: CardProps) {
  const card = useRef<HTMLDivElement>(null);
  const [first = "", label] = [tags[0], tags.join(", ")];
  const runs = props.runs.filter((run) => tags.some((tag) => own(run.scalars, tag)));
  const width = widthFor(runs, tags, useSize(card).width);
  const { x, x_tag, isOwn } = axisOf(runs, tags);
  const asked = rangeOf(props.runs, tags);
  const query = { x, x_tag, range: asked, smooth: smoothParam(), width };
  const loaded = useBuckets(runs, tags, query, useInSight(card) && width > 0);
  const range: Range | undefined =
    loaded.data?.isWhole && !tags.includes(param("zoomed")) ? undefined : asked;
  const curves = useMemo(
    () => linesOf({ runs, tags, styleOf, group, width }, loaded.data?.byTag ?? []),
    [loaded.data, group?.key, runs.map((run) => labelOf(run.id) + styleOf(run)).join("\n")],
  );
  const axis = x_tag ? "number" : x;
  const axisName = x_tag ?? (x === "index" ? t.point : undefined);
  const cursor = props.cursors[isOwn ? 1 : 0];
  useEffect(() => {
    if (isChosen) chosen.value = { label, tags, runs, curves, axis, axisName, cursor, card: card.current };
  }, [isChosen, curves, axis, axisName]);

  const pins = listParam("pins");
  const isPinned = tags.some((tag) => pins.includes(tag));
  const togglePin = () =>
    setParams({ pins: isPinned ? pins.filter((pin) => !tags.includes(pin)) : [...pins, first] });
  const actions = (
    <>
      {isOwn && <Badge title={t.atOneStepHint}>{t.atOneStep}</Badge>}
      {props.allTags.length > 1 && (
        <Popover button={{ kind: "quiet", icon: "chart", title: t.share(first) }}>
          {() => <TagPicker tags={tags} allTags={props.allTags} />}
        </Popover>
      )}
      <Button kind="quiet" icon="pin" title={t.pin(label)} pressed={isPinned} onClick={togglePin} />
    </>
  );
  return (
    <div
      ref={card}
      class={classes("card runs-card", isChosen && "runs-chosen")}
      aria-busy={loaded.loading}
      onPointerDown={props.onChoose}
      onFocusIn={props.onChoose}
    >
      {loaded.error ? (
        <Failure error={loaded.error} onRetry={loaded.reload} />
      ) : (
        <Chart
          {...{ label, curves, axis, axisName, range, cursor, actions }}
          log={!!param("log")}
          onRange={(zoom) => setRange(first, zoom)}
          outliers={{ shown: !!param("outliers"), onShow: (outliers) => setParams({ outliers }) }}
          marks={runs.flatMap(marksOf)}
          highlight={props.hovered?.value}
        />
      )}
      {loaded.loading && <Progress />}
    </div>
  );
}
