/** Where a dump parts from the one that the address names as `against`. */
import { type Resource, useResource } from "@/core/resource";
import { href, type Params, param, route, setParams } from "@/core/router";
import { Button } from "@/ui/controls";
import { Popover } from "@/ui/overlays";
import { Banner } from "@/ui/states";
import { lastSegment } from "@/views/graph/source";
import { Entry } from "@/views/tensor/axes";
import { type Finding, type Frame, openDump } from "./api";
import { gapsOf, type Progress, SECONDS_A_TURN } from "./check";
import { useDebugged } from "./context";
import { expectFinding } from "./follow";
import { t } from "./strings";
import { useDumps } from "./welcome";

interface Unmatched {
  tensors: number;
  steps: number;
}

/** The operators and parameters that one dump's program has alone. */
interface Edits {
  count: number;
  items: (Frame & { name: string; backward: boolean })[];
}

const TOLERANCES = { rtol: "1e-5", atol: "1e-8" };

/** All but the progress comes once it is done. */
export interface Comparison extends Progress {
  other: string;
  findings?: Finding[];
  steps?: { step: number; compared: number; different: number }[];
  only_in_a?: Unmatched;
  only_in_b?: Unmatched;
  removed?: Edits;
  added?: Edits;
}

export function useComparison(): Resource<Comparison> | undefined {
  const { session, get } = useDebugged();
  const against = session.source === "dump" && param("against");
  const [rtol, atol] = [param("rtol"), param("atol")];
  const comparison = useResource<Comparison>(
    !!against &&
      (async (abort, previous) => {
        const other = previous?.other ?? (await openDump(against, abort));
        return {
          ...(await get<Progress>("diff", { other, rtol, atol, wait: SECONDS_A_TURN }, abort)),
          other,
        };
      }),
    [against, rtol, atol],
    ({ done }) => (done ? 0 : 1),
  );
  if (!against) return undefined;
  return comparison.loading ? { ...comparison, data: undefined } : comparison;
}

export function CompareButton() {
  const { session } = useDebugged();
  const others = useDumps().filter((folder) => folder !== session.name);
  function compare(against: string) {
    if (against === param("against")) return;
    expectFinding();
    setParams({ against, finding: "" });
  }
  return (
    <Popover
      button={{ children: t.compare, title: t.compareWith, disabled: !others.length && t.noOtherDump }}
    >
      {(close) => (
        <div class="debug-dumps" role="group" aria-label={t.compare}>
          <span class="muted">{t.partsFrom}</span>
          {others.map((folder) => (
            <Button
              key={folder}
              kind="quiet"
              onClick={() => {
                close();
                compare(folder);
              }}
            >
              {t.folder(folder)}
            </Button>
          ))}
        </div>
      )}
    </Popover>
  );
}

function summaryOf({ done, progress, tensors, steps, only_in_a, only_in_b }: Comparison, other: string) {
  if (!done) return t.comparing(other, Math.floor(100 * progress));
  const [first] = steps ?? [];
  const unmatched = (side: Unmatched | undefined, where: string) =>
    side && side.tensors + side.steps > 0 ? t.onlyIn(side.tensors, side.steps, where) : "";
  return [
    first ? t.differs(other, first.step, first.different, first.compared) : t.agrees(other, tensors),
    unmatched(only_in_a, t.thisDump),
    unmatched(only_in_b, t.thatDump),
  ].join(" ");
}

function Tolerance({ name }: { name: keyof typeof TOLERANCES }) {
  function enter(text: string) {
    if (!(Number.isFinite(Number(text)) && Number(text) >= 0)) throw new Error(t.badTolerance);
    const value = text.trim() && `${Number(text)}`;
    if (value === param(name)) return;
    expectFinding();
    setParams({ [name]: value, finding: "" });
  }
  const value = param(name) || TOLERANCES[name];
  return <Entry label={name} hint={t.toleranceHint} value={value} onEnter={enter} onDone={() => {}} />;
}

/** The backward operators follow from the forward ones, so they are only counted. */
function EditList({ edits: { count, items }, dump }: { edits: Edits; dump: string }) {
  const listed = items.filter(({ backward }) => !backward);
  if (!count) return null;
  return (
    <section>
      <h3>{t.operatorsOf(dump)}</h3>
      <ul aria-label={t.operatorsOf(dump)}>
        {listed.map(({ name, file, line, code }) => (
          <li key={name} title={code ?? undefined}>
            {name} {file && <span class="muted">{`${lastSegment(file)}:${line}`}</span>}
          </li>
        ))}
      </ul>
      {count > listed.length && (
        <p class="muted">{(count > items.length ? t.more : t.inBackward)(count - listed.length)}</p>
      )}
    </section>
  );
}

function EditsButton({ comparison: { removed, added }, other }: { comparison: Comparison; other: string }) {
  if (!removed || !added || !(removed.count + added.count)) return null;
  return (
    <Popover button={{ children: t.edits(removed.count + added.count) }}>
      {() => (
        <div class="debug-dumps">
          <EditList edits={removed} dump={t.here} />
          <EditList edits={added} dump={other} />
        </div>
      )}
    </Popover>
  );
}

/** After an edit the same name may mean another operator there, so only a difference's node goes along. */
function nodeOverThere(comparison: Comparison | undefined): Params {
  const node = param("node");
  const name = comparison?.findings?.find(({ node_name }) => node_name === node)?.other_name;
  const isEdited = comparison?.removed?.count || comparison?.added?.count;
  if (!name) return isEdited ? { node: "", tensor: "" } : {};
  const tensor = param("tensor");
  return { node: name, tensor: tensor.startsWith(`${node}:`) && name + tensor.slice(node.length) };
}

export function ComparisonBanner({ of: { data, error, reload } }: { of: Resource<Comparison> }) {
  const against = param("against");
  const other = t.folder(against);
  const close = () => setParams({ against: "", finding: "", rtol: "", atol: "" });
  if (error) {
    return (
      <Banner tone="danger" actions={<Button onClick={reload}>{t.compareAgain}</Button>} onClose={close}>
        {error.message}
      </Banner>
    );
  }
  const reversed = href(
    ["debug"],
    { dump: against, against: param("dump"), ...nodeOverThere(data) },
    route.value.query,
  );
  const isClean = data?.done && data.tensors > 0 && !data.steps?.length;
  return (
    <Banner
      tone={data && gapsOf(data) ? "warning" : isClean ? "good" : "accent"}
      actions={
        <span class="row debug-comparison">
          {data && <EditsButton comparison={data} other={other} />}
          <Tolerance name="rtol" />
          <Tolerance name="atol" />
          <a href={reversed}>{t.otherSide}</a>
        </span>
      }
      onClose={close}
    >
      {data ? summaryOf(data, other) : t.comparing(other, 0)} {data && gapsOf(data)}
    </Banner>
  );
}
