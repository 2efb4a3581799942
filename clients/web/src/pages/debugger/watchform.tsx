import { type ComponentChildren, createContext, type RefObject } from "preact";
import { useContext, useState } from "preact/hooks";
import { getJson } from "@/core/api";
import { formatNumber } from "@/core/format";
import { type Resource, useResource } from "@/core/resource";
import type { Params } from "@/core/router";
import { type ButtonProps, Select } from "@/ui/controls";
import { Popover } from "@/ui/overlays";
import { Failure } from "@/ui/states";
import { type Node, sessionPath, type TensorSummary } from "./api";
import { useDebugged } from "./context";
import { t } from "./strings";
import { conditionName, createWatchpoint, leavesFor, splitParameter, targetOf } from "./watching";

interface Offer {
  id: string;
  parameters: { name: string; role: "threshold" | "share_of_range" | "range_end"; default?: number }[];
}

/** What to watch: a node, the leaves that pass some tests of the nodes route, or with neither, everything. */
interface Subject {
  title: string;
  node?: Node;
  tests?: Params;
}

/** Each measure of the tensor `x`, as an expression for the server. */
const MEASURES: Record<string, string> = {
  max: "x.max()",
  min: "x.min()",
  mean: "x.mean()",
  abs_mean: "abs(x).mean()",
  max_min: "x.max() - x.min()",
  zero_percentage: "100 * (x == 0).mean()",
  abs_mean_update_ratio: "abs(x - prev(x)).mean() / (abs(prev(x)).mean() + 1e-9)",
};

function useMeasure(node: Node | undefined, parameter: string | undefined): string | undefined {
  const { get, session, moment } = useDebugged();
  const formula = MEASURES[splitParameter(parameter ?? "").measure];
  return useResource(
    async (abort) => {
      if (!formula || node?.slots[0]?.status !== "ok" || (formula.includes("prev") && session.step < 2))
        return undefined;
      const expr = formula.replace(/\bx\b/g, () => `\`${node.name}\``);
      return formatNumber(
        (await get<TensorSummary & { values: number }>("tensor", { expr, values: "true" }, abort)).values,
      );
    },
    [node?.name, formula, moment],
  ).data;
}

function suits({ node }: Subject, condition: string): boolean {
  if (!node || node.kind === "scope" || ["tensor", "operator"].includes(targetOf(condition))) return true;
  if (node.type === "Gradient") return targetOf(condition) === "gradient";
  return node.kind === "parameter" && /^weight_(change|not|init)/.test(condition);
}

const Line = ({ label, children }: { label: string; children: ComponentChildren }) => (
  <>
    <span class="muted">{label}</span>
    <span class="row">{children}</span>
  </>
);

function WatchForm({ subject, offers, onDone }: { subject: Subject; offers: Offer[]; onDone(): void }) {
  const debugged = useDebugged();
  const [choice, setChoice] = useState<{ id?: string; threshold?: string }>({});
  const [typed, setTyped] = useState<Record<string, string>>({});
  const [fault, setFault] = useState("");
  const [sending, setSending] = useState(false);
  const offer = offers.find(({ id }) => id === choice.id) ?? offers[0];
  const thresholds = offer?.parameters.filter(({ role }) => role !== "range_end") ?? [];
  const threshold = thresholds.find(({ name }) => name === choice.threshold) ?? thresholds[0];
  const ends = offer?.parameters.filter(({ role }) => role === "range_end") ?? [];
  const rangeEnds = threshold?.role === "share_of_range" ? ends.map(({ name }) => name) : [];
  const now = useMeasure(subject.node, threshold?.name);
  if (!offer) return <p>{t.noConditions}</p>;
  const textOf = (name: string) =>
    typed[name] ?? `${offer.parameters.find((each) => each.name === name)?.default ?? ""}`;

  async function create(id: string) {
    const names = threshold ? [threshold.name, ...rangeEnds] : [];
    const { node, tests = node && { scope: node.name } } = subject;
    const only = node && targetOf(id) === "tensor" ? [node] : tests && (await leavesFor(debugged, id, tests));
    await createWatchpoint(
      debugged,
      { id, params: names.map((name) => ({ name, value: Number(textOf(name)) })) },
      only,
    );
  }
  function submit(event: Event) {
    event.preventDefault();
    if (!offer || sending) return;
    setSending(true);
    create(offer.id).then(onDone, (error: Error) => {
      setFault(error.message);
      setSending(false);
    });
  }
  const field = (name: string, label: string) => (
    <input
      required
      type="number"
      step="any"
      aria-label={label}
      value={textOf(name)}
      onInput={({ currentTarget }) => setTyped({ ...typed, [name]: currentTarget.value })}
    />
  );

  return (
    <form class="debug-form" aria-label={t.watching(subject.title)} onSubmit={submit}>
      <h3 class="clip">{t.watching(subject.title)}</h3>
      <Line label={t.condition}>
        <Select
          hideLabel
          label={t.condition}
          value={offer.id}
          options={offers.map(({ id }) => ({ value: id, label: conditionName(id) }))}
          onChange={(id) => setChoice({ id })}
        />
      </Line>
      {threshold && (
        <Line label={t.threshold}>
          <Select
            hideLabel
            label={t.measure}
            value={threshold.name}
            options={thresholds.map(({ name }) => ({ value: name, label: splitParameter(name).label }))}
            onChange={(name) => setChoice({ id: offer.id, threshold: name })}
          />
          {field(threshold.name, t.threshold)}
          {now && <output class="muted">{t.now(now)}</output>}
        </Line>
      )}
      {rangeEnds.map((name) => (
        <Line key={name} label={splitParameter(name).label}>
          {field(name, splitParameter(name).label)}
        </Line>
      ))}
      <footer class="row">
        <span class="grow danger" role="alert">
          {fault}
        </span>
        <button data-focus type="submit" class="button primary">
          {t.watch}
        </button>
      </footer>
    </form>
  );
}

const Offers = createContext<Resource<Offer[]> | undefined>(undefined);

/** Loads the conditions that the session can watch for, once for all the buttons inside. */
export function WatchOffers({ children }: { children: ComponentChildren }) {
  const { session, busy } = useDebugged();
  const offers = useResource(
    !busy &&
      (async (abort) => {
        const path = sessionPath(session.id, "conditions");
        const { conditions } = await getJson<{ conditions: Offer[] }>(path, {}, abort);
        const order = Object.keys(t.conditions);
        return conditions.sort((a, b) => order.indexOf(a.id) - order.indexOf(b.id));
      }),
    [session.backend, session.step === 0],
  );
  return <Offers.Provider value={offers}>{children}</Offers.Provider>;
}

/** A button whose panel makes a watchpoint in place. */
export function WatchButton({
  subject,
  button,
  opener,
}: {
  subject: Subject;
  button: ButtonProps;
  opener?: RefObject<(() => void) | undefined>;
}) {
  const { busy } = useDebugged();
  const offers = useContext(Offers);
  return (
    <Popover button={{ ...button, disabled: busy || button.disabled }} opener={opener}>
      {(close) =>
        offers?.error ? (
          <Failure error={offers.error} onRetry={offers.reload} />
        ) : (
          offers?.data && (
            <WatchForm
              subject={subject}
              offers={offers.data.filter(({ id }) => suits(subject, id))}
              onDone={close}
            />
          )
        )
      }
    </Popover>
  );
}
