/** The lines of a chart: each run's strands, or each group's mean. */
import type { Curve } from "@/views/chart/curve";
import { meanOf } from "@/views/chart/mean";
import type { Buckets } from "./curves";
import { type Field, formatValue } from "./fields";
import { labelOf, nameOf, type Run } from "./store";
import { t } from "./strings";

const SUPERSEDED_STRENGTH = 0.3;
const FELLOW_STRENGTH = 0.65;

export interface Drawing {
  runs: readonly Run[];
  tags: readonly string[];
  styleOf(run: Run): number;
  group?: Field;
  width: number;
}

/** The leading strand first. */
function strandsOf(run: Run, buckets: Buckets, style: number): Curve[] {
  const [label, owners] = [labelOf(run.id), [nameOf(run.id)]];
  const others = buckets.others.map((other) => ({
    ...other,
    label: `${label}, ${t.strand(other.strand, other.strands, other.superseded)}`,
    strength: other.superseded ? SUPERSEDED_STRENGTH : FELLOW_STRENGTH,
  }));
  return [{ ...buckets, label }, ...others].map((curve) => ({ ...curve, style, owners }));
}

function linesOfTag({ runs, styleOf, group, width }: Drawing, loaded: Map<string, Buckets>): Curve[] {
  const groups = new Map<unknown, Curve[][]>();
  for (const run of runs) {
    const buckets = loaded.get(run.id);
    const key = group ? group.of(run) : run;
    if (buckets) groups.set(key, [...(groups.get(key) ?? []), strandsOf(run, buckets, styleOf(run))]);
  }
  return [...groups].flatMap(([key, members]): Curve[] => {
    if (!group || members.length < 2) return members.flat();
    const leading = members.flatMap((strands) => strands.slice(0, 1));
    const label = t.mean(group.title, formatValue(key as string | number | undefined), members.length);
    const owners = leading.flatMap((curve) => curve.owners ?? []);
    const mean = meanOf(
      leading,
      members.flatMap((strands) => strands.slice(1)),
      width,
    );
    return [{ ...mean, label, owners, style: leading[0]?.style ?? 0 }];
  });
}

/** `loaded` is by tag, and then by run. Tags differ in their dashes, and in colour too if there is one run. */
export function linesOf(drawing: Drawing, loaded: readonly Map<string, Buckets>[]): Curve[] {
  const { runs, tags } = drawing;
  return tags.flatMap((tag, pattern) =>
    linesOfTag(drawing, loaded[pattern] ?? new Map()).map((curve) =>
      tags.length > 1
        ? {
            ...curve,
            label: `${curve.label}: ${tag}`,
            pattern,
            style: curve.style + (runs.length > 1 ? 0 : pattern),
          }
        : curve,
    ),
  );
}
