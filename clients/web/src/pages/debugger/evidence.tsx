/** A finding's figures: lists of numbers as small bar charts, and the rest as text. */
import { formatNumber } from "@/core/format";
import type { Finding } from "./api";
import { t } from "./strings";

const FEWEST_BARS = 3;
const WIDE_RANGE = 1000;

const labelOf = (key: string) => key.replaceAll("_", " ");

const isSeries = (value: unknown): value is number[] =>
  Array.isArray(value) && value.length >= FEWEST_BARS && value.every((each) => typeof each === "number");

function textOf(value: unknown): string {
  if (typeof value === "number") return formatNumber(value);
  if (Array.isArray(value)) return `[${value.map(textOf).join(", ")}]`;
  if (typeof value !== "object" || !value) return String(value);
  return Object.entries(value)
    .map(([key, item]) => `${key}: ${textOf(item)}`)
    .join(", ");
}

/** `isDue` is for a list of what an output depends on: it tells the entries on which it may. */
function Bars({
  label,
  values,
  isDue,
}: {
  label: string;
  values: readonly number[];
  isDue?: ((at: number) => boolean) | undefined;
}) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const isLogarithmic = low > 0 && high > WIDE_RANGE * low;
  const floor = isLogarithmic ? Math.log(low / 2) : Math.min(low, 0);
  const lift = (value: number) => (isLogarithmic ? Math.log(value) : value) - floor;
  const caption = isDue
    ? t.dependence(label, values.filter((each, at) => each && !isDue(at)).length)
    : t.bars(label, values.length, formatNumber(low), formatNumber(high), isLogarithmic);
  return (
    <figure class="debug-bars">
      <svg viewBox={`0 0 ${values.length} 1`} preserveAspectRatio="none" role="img" aria-label={caption}>
        {values.map((value, at) => {
          const height = lift(value) / (lift(high) || 1);
          return (
            <rect
              x={at + 0.08}
              y={1 - height}
              width={0.84}
              height={height}
              class={isDue?.(at) ? "muted" : ""}
            >
              <title>{`${at}: ${formatNumber(value)}`}</title>
            </rect>
          );
        })}
      </svg>
      <figcaption aria-hidden="true">{caption}</figcaption>
    </figure>
  );
}

export function Evidence({ finding }: { finding: Finding }) {
  const entries = Object.entries(finding.evidence ?? {});
  const isDrawn = ([key, value]: [string, unknown]) => key !== "shape" && isSeries(value);
  const { sample, label_position } = finding.evidence ?? {};
  const isDue = (at: number) => at === sample || at < Number(label_position);
  const figures = entries.filter((entry) => !isDrawn(entry));
  return (
    <>
      {entries.filter(isDrawn).map(([key, values]) => (
        <Bars
          key={key}
          label={labelOf(key)}
          values={values as number[]}
          isDue={key.startsWith("depends_on") ? isDue : undefined}
        />
      ))}
      {figures.length > 0 && (
        <details class="debug-figures">
          <summary>{t.evidence}</summary>
          <dl>
            {figures.map(([key, value]) => (
              <div key={key}>
                <dt>{labelOf(key)}</dt>
                <dd>{textOf(value)}</dd>
              </div>
            ))}
          </dl>
        </details>
      )}
    </>
  );
}
