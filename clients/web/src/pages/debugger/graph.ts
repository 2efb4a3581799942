/** A session's graph, as the graph views want it. */
import { formatShape } from "@/core/format";
import type { GraphNode, GraphSource, Kind, Scope } from "@/views/graph/source";
import type { Node, NodeDetail } from "./api";
import type { Debugged } from "./context";
import { t } from "./strings";

export interface ScopeReply {
  children: {
    name: string[];
    type: string[];
    kind: Kind[];
    leaves: number[];
    hits: number[];
    position: (number | null)[];
    shape: (number[] | null)[];
  };
  edges: number[];
  control_edges: number[];
}

const MOST_CHILDREN = 1_000_000;
const MOST_LINKS = 40;

const noteOf = (shape: number[] | null | undefined) => (shape ? formatShape(shape) : "");

function scopeOf(path: string, { children, edges, control_edges }: ScopeReply): Scope {
  return {
    children: children.name.map((name, index) => {
      const kind = children.kind[index] ?? "operator";
      return {
        path: path ? `${path}/${name}` : name,
        type: children.type[index] ?? "",
        kind,
        note: kind === "scope" ? t.matchCount(children.leaves[index] ?? 0) : noteOf(children.shape[index]),
        hits: children.hits[index] ?? 0,
        position: children.position[index],
      };
    }),
    edges,
    controlEdges: control_edges,
  };
}

const nodeOf = ({ name, type, kind, hits, slots }: Node): GraphNode => ({
  path: name,
  type,
  kind,
  hits,
  note: noteOf(slots[0]?.shape),
});

export function sessionGraph({ get }: Debugged): GraphSource {
  return {
    scope: async (node, abort) =>
      scopeOf(node, await get<ScopeReply>("scope", { node, limit: MOST_CHILDREN }, abort)),
    async links(node, abort) {
      const detail = await get<NodeDetail>("node", { node, limit: MOST_LINKS }, abort);
      return { node: nodeOf(detail), inputs: detail.inputs.map(nodeOf), outputs: detail.outputs.map(nodeOf) };
    },
  };
}
