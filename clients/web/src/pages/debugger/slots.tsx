/** A row for each tensor of a node, with what is wrong with it. */
import { formatCount, formatNumber, formatShape } from "@/core/format";
import { param, setParams } from "@/core/router";
import { Badge, Button, Name } from "@/ui/controls";
import { lastSegment } from "@/views/graph/source";
import { type Node, nonFinite, type Slot } from "./api";
import { placeFor, select, useDebugged } from "./context";
import { t } from "./strings";

function Health({ slot: { statistics, status } }: { slot: Slot }) {
  if (!statistics) return status === "missing" ? <Badge>{t.noValue}</Badge> : null;
  const { nan, pos_inf, neg_inf } = statistics;
  if (!nonFinite(statistics)) return <Badge tone="good">{t.finite}</Badge>;
  return (
    <>
      {nan > 0 && <Badge tone="danger">{`${formatCount(nan)} NaN`}</Badge>}
      {pos_inf + neg_inf > 0 && <Badge tone="danger">{`${formatCount(pos_inf + neg_inf)} Inf`}</Badge>}
    </>
  );
}

function factsOf({ dtype, shape, statistics }: Slot): string {
  const facts = [dtype && `${dtype} ${formatShape(shape)}`];
  if (statistics && statistics.min !== null)
    facts.push([...new Set([statistics.min, statistics.max])].map((end) => formatNumber(end, 3)).join(" … "));
  if (statistics?.zero) facts.push(t.zeros(statistics.zero));
  return facts.filter(Boolean).join(" · ");
}

/** The name in the address, which leaves out the selected node's first output. */
export const shownTensor = (selected: string): string => param("tensor") || (selected && `${selected}:0`);

/** A row shows its tensor, and its arrow goes to its node. */
export function SlotRows({ node }: { node: Node }) {
  const selected = useDebugged().node;
  const name = lastSegment(node.name);
  const slots: (Slot | undefined)[] = node.slots.length && !node.control ? node.slots : [undefined];
  return slots.map((slot, index) => {
    const tensor = `${node.name}:${index}`;
    const isShown = tensor === shownTensor(selected);
    return (
      <li key={index} class="row">
        <button
          type="button"
          class="debug-row debug-lines grow"
          aria-pressed={isShown}
          onClick={() => (slot ? isShown || setParams({ tensor, ...placeFor(slot) }) : select(node))}
        >
          <span class="row">
            <Name text={slots.length > 1 ? `${name}:${index}` : name} title={tensor} />
            <span class="grow" />
            {slot && <Health slot={slot} />}
          </span>
          <small class="clip muted" title={slot && factsOf(slot)}>
            {slot ? factsOf(slot) : node.control && t.control}
          </small>
        </button>
        {node.name !== selected && (
          <Button kind="quiet" icon="right" title={t.goTo(name)} onClick={() => select(node)} />
        )}
      </li>
    );
  });
}
