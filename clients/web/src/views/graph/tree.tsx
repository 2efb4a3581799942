import "./graph.css";
import { useMemo } from "preact/hooks";
import { formatCount } from "@/core/format";
import { Badge, Name } from "@/ui/controls";
import { Icon } from "@/ui/icon";
import { VirtualList } from "@/ui/list";
import { type GraphNode, lastSegment, parentOf, type Scope } from "./source";
import { t } from "./strings";
import type { GraphProps } from "./view";

interface Row {
  node: GraphNode;
  level: number;
}

const LAST = Number.MAX_SAFE_INTEGER;
const byPosition = (a: GraphNode, b: GraphNode) => (a.position ?? LAST) - (b.position ?? LAST);

function flatten(open: ReadonlyMap<string, Scope>, path: string, level: number, rows: Row[]): Row[] {
  for (const node of open.get(path)?.children.toSorted(byPosition) ?? []) {
    rows.push({ node, level });
    if (node.kind === "scope" && node.path !== path) flatten(open, node.path, level + 1, rows);
  }
  return rows;
}

export function HitsBadge({ hits }: { hits: number }) {
  return hits ? <Badge tone="danger" title={t.hits(hits)}>{`! ${formatCount(hits)}`}</Badge> : null;
}

/** The picture's twin for the keyboard. */
export function GraphTree({ model, selected, onSelect }: GraphProps) {
  const open = model.open.value;
  const rows = useMemo(() => flatten(open, "", 1, []), [open]);
  const indexOf = (path: string) => rows.findIndex(({ node }) => node.path === path);

  function onKey(key: string, { node }: Row, index: number): number | undefined {
    const isOpen = open.has(node.path);
    if (key === "ArrowRight" && isOpen) return index + 1;
    if (key === "ArrowLeft" && !isOpen) return Math.max(0, indexOf(parentOf(node.path)));
    if (node.kind !== "scope" || (key !== "ArrowRight" && key !== "ArrowLeft")) return undefined;
    model.toggle(node.path);
    return index;
  }

  if (!rows.length) return null;
  return (
    <VirtualList
      tree
      label={t.tree}
      items={rows}
      selected={indexOf(selected)}
      rowAttributes={({ node, level }) => ({
        "aria-level": level,
        "aria-expanded": node.kind === "scope" ? open.has(node.path) : undefined,
      })}
      onPick={({ node }) => {
        if (node.kind === "scope") model.toggle(node.path);
        onSelect(node.path);
      }}
      onKey={onKey}
    >
      {({ node, level }) => (
        <>
          <span
            class="graph-twisty"
            data-kind={node.kind}
            style={{ marginLeft: `${10 * Math.min(level, 9) - 14}px` }}
          >
            {node.kind === "scope" && <Icon name={open.has(node.path) ? "down" : "right"} />}
          </span>
          <Name text={lastSegment(node.path)} title={node.path} />
          <span class="grow" />
          <HitsBadge hits={open.has(node.path) ? 0 : node.hits} />
        </>
      )}
    </VirtualList>
  );
}
