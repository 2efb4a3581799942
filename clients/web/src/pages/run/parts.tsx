/** What several of a run's tabs use. */
import { Fragment } from "preact";
import { formatExact } from "@/core/format";

const show = (value: unknown): string =>
  typeof value === "string" ? value : typeof value === "number" ? formatExact(value) : JSON.stringify(value);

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
