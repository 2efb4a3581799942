/** Long runs of like siblings, such as a transformer's blocks, are drawn as one. */
import { byName } from "@/core/format";
import { type GraphNode, lastSegment, type Scope } from "./source";
import { t } from "./strings";

export interface Item extends GraphNode {
  /** For a fold: the paths that it stands for. */
  folded?: string[];
}

const LEAST_RUN = 4;

/** Runs of scopes whose names differ only in numbers. The first and last of a kind stay out. */
function findRuns(children: readonly GraphNode[], staysOut: (path: string) => boolean): GraphNode[][] {
  const kinds = new Map<string, GraphNode[]>();
  for (const child of children) {
    if (child.kind !== "scope") continue;
    const key = `${lastSegment(child.path).replace(/\d+/g, "#")} ${child.note}`;
    if (!kinds.get(key)?.push(child)) kinds.set(key, [child]);
  }
  const runs: GraphNode[][] = [];
  for (const alike of kinds.values()) {
    runs.push([]);
    for (const child of alike.sort((a, b) => byName(a.path, b.path)).slice(1, -1)) {
      if (staysOut(child.path)) runs.push([]);
      else runs.at(-1)?.push(child);
    }
  }
  return runs.filter(({ length }) => length >= LEAST_RUN);
}

export function fold(scope: Scope, staysOut: (path: string) => boolean): Scope & { children: Item[] } {
  const folds = new Map<GraphNode, Item>();
  for (const run of findRuns(scope.children, staysOut)) {
    const folded = run.map(({ path }) => path);
    const item: Item = {
      path: `${folded[0]} … ${lastSegment(folded.at(-1) ?? "")}`,
      type: "",
      kind: "scope",
      note: t.alike(run.length),
      hits: run.reduce((sum, { hits }) => sum + hits, 0),
      folded,
    };
    for (const child of run) folds.set(child, item);
  }
  if (!folds.size) return scope;

  const indices = new Map<Item, number>();
  const moved = scope.children.map((child) => {
    const item = folds.get(child) ?? child;
    if (!indices.has(item)) indices.set(item, indices.size);
    return indices.get(item) ?? 0;
  });
  function reconnect(edges: number[]): number[] {
    const pairs = new Map<string, number[]>();
    for (let edge = 0; edge < edges.length; edge += 2) {
      const pair = edges.slice(edge, edge + 2).map((end) => moved[end] ?? 0);
      if (pair[0] !== pair[1]) pairs.set(`${pair}`, pair);
    }
    return [...pairs.values()].flat();
  }
  return {
    children: [...indices.keys()],
    edges: reconnect(scope.edges),
    controlEdges: reconnect(scope.controlEdges),
  };
}
